"""Ctrl-C and its kin, which must never be lost.

A signal's handler raises its exception wherever the main thread happens to be. In a `__del__`, a
weakref callback or a call back from C, Python prints that exception and carries on.
"""

import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

_SIGNALS = [each for each in signal.Signals if each.name in {"SIGINT", "SIGTERM", "SIGHUP"}]

_stops: list[int] = []  # the signals that the running command has received
_held: list[int] = []  # those that wait for a safe point
_suspended: dict[int, Any] = {}  # and the handlers that they wait for


class Stopped(KeyboardInterrupt):
    """A command was ended by a signal."""

    def __init__(self, number: int) -> None:
        self.number = number


class _Unwinding(KeyboardInterrupt):
    """If it is dropped before the command has ended, the next call raises another."""

    def __del__(self) -> None:
        if _stops:
            sys.setprofile(_raise_again)  # raising from here would be lost as well


def _raise_again(frame: FrameType, event: str, argument: object) -> None:
    if event.endswith("call"):
        raise _Unwinding  # which also unsets this function


def _stop(number: int, frame: FrameType | None) -> None:
    _stops.append(number)
    raise _Unwinding


@contextmanager
def stoppable() -> Iterator[None]:
    """A signal unwinds the block, which removes its drafts, and ends it with `Stopped`."""
    report = sys.unraisablehook
    sys.unraisablehook = lambda lost: None if lost.exc_type is _Unwinding else report(lost)
    # An ignored signal stays so, as under nohup.
    handlers = _install(_stop, instead_of=lambda old: old not in (signal.SIG_IGN, None))
    try:
        yield
    finally:
        _restore(handlers)
        sys.unraisablehook = report
        if _stops:  # whatever a library has turned the exception into
            number, _stops[:] = _stops[0], []
            raise Stopped(number) from None


def hold() -> None:
    """Keep signals from their handlers until a `safe_point`, or `release`."""
    if _is_main_thread() and not _suspended:
        _suspended.update(_install(lambda number, _: _held.append(number), instead_of=callable))


def safe_point() -> None:
    """Act on signals here, where an exception does no harm and is not lost."""
    if _is_main_thread():
        _deliver(_suspended)
    elif _stops:
        raise KeyboardInterrupt  # the command is only waiting for this thread


def release() -> None:
    if _is_main_thread():
        handlers = _suspended.copy()
        _suspended.clear()
        _restore(handlers)
        _deliver(handlers)


def leave_to_parent() -> None:
    """A terminal signals every process of a command, but only the first should act on it."""
    _stops.clear()
    for number in _SIGNALS:  # SIGTERM is how a pool ends its workers
        signal.signal(number, signal.SIG_DFL if number == signal.SIGTERM else signal.SIG_IGN)


def _deliver(handlers: dict[int, Any]) -> None:
    while _held:
        number = _held.pop(0)
        handlers[number](number, sys._getframe())


def _install(handler: Any, instead_of: Callable[[Any], bool]) -> dict[int, Any]:
    """Replace some handlers, where Python allows it, and return them."""
    numbers = _SIGNALS if _is_main_thread() else []
    return {n: signal.signal(n, handler) for n in numbers if instead_of(signal.getsignal(n))}


def _restore(handlers: dict[int, Any]) -> None:
    for number, handler in handlers.items():
        signal.signal(number, handler)


def _is_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()
