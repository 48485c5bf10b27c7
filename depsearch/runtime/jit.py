"""Compiling with numba, which only this folder imports.

A `kernel` is what Python calls: compiled, cached on disk and free of the GIL. A `helper` is
compiled into the kernels that call it, and is plain Python when called from Python.
"""

import functools
import inspect
import logging
import time
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import overload_method, register_jitable

from depsearch.runtime import signals
from depsearch.runtime.cache import Cache

Function = TypeVar("Function", bound=Callable[..., Any])
Class = TypeVar("Class", bound=type)

# Enough licence for LLVM to vectorise sums, but infinities and NaNs keep their meaning.
MATH = {"fastmath": {"reassoc", "contract", "nsz", "arcp"}, "error_model": "numpy"}
# Counting references to a tuple of arrays costs more than a parser step. Without it, a helper
# can neither allocate an array nor return one.
_HELPER = {**MATH, "_nrt": False, "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile an entry point on its first call."""
    compiled = numba.njit(nogil=True, no_cfunc_wrapper=True, **MATH)(function)
    if not numba.config.DISABLE_JIT:
        compiled._cache = Cache(function, [MATH, _HELPER])
    return cast(Function, compiled)


def helper(function: Function) -> Function:
    """Let compiled code call a function."""
    return cast(Function, register_jitable(**_HELPER)(function))


def inline(function: Function) -> Function:
    """A helper that runs inside a vector loop or once a parser step, or that rounds floats.

    A kernel that was just compiled calls a helper's own copy, and a cached one calls a copy that
    was optimised again, whose floats may round otherwise.
    """
    return cast(Function, register_jitable(forceinline=True, **_HELPER)(function))


_METHODS: dict[str, dict[type, Callable[..., Any]]] = {}


def methods(cls: Class) -> Class:
    """Let compiled code call a NamedTuple's methods.

    A kernel that takes such a tuple is compiled and cached once for each class, whereas one that
    takes a function silently misses the cache. No NamedTuple may have a field named as a method is.
    """
    for name, method in vars(cls).items():
        if inspect.isfunction(method) and not name.startswith("_"):
            if name not in _METHODS:
                _dispatch_by_class(method, _METHODS.setdefault(name, {}))
            _METHODS[name][cls] = method
    return cls


def _dispatch_by_class(like: Callable[..., Any], by_class: dict[type, Callable[..., Any]]) -> None:
    @functools.wraps(like)  # numba reads the signature
    def select(self: Any, *args: Any) -> Callable[..., Any] | None:
        return by_class.get(self.instance_class)

    overload_method(numba.types.BaseNamedTuple, like.__name__, strict=False, jit_options=_HELPER)(
        select
    )


class _Announcer(event.Listener):  # type: ignore[misc]
    """Explains the first run's silence."""

    announced = False

    def on_start(self, compilation: Any) -> None:
        ours = compilation.data["dispatcher"].py_func.__module__.startswith("depsearch")
        if ours and not self.announced:
            self.announced = True
            logging.getLogger(__name__).info(
                "Compiling for this machine. This takes some seconds, and is kept for later runs."
            )

    def on_end(self, compilation: Any) -> None:
        pass


class _SignalGuard(event.Listener):  # type: ignore[misc]
    """LLVM calls back into Python, where Ctrl-C would be lost, and would spoil the code."""

    def on_start(self, locking: Any) -> None:
        signals.hold()

    def on_end(self, locking: Any) -> None:
        if not global_compiler_lock.is_locked():  # it is taken again for each helper
            signals.release()


class _SafePoints(event.Listener):  # type: ignore[misc]
    """Compiling can stop between any two of its passes."""

    def on_start(self, compiler_pass: Any) -> None:
        signals.safe_point()

    def on_end(self, compiler_pass: Any) -> None:
        pass


event.register("numba:compile", _Announcer())
_TIMER = event.TimingListener()
event.register("numba:compiler_lock", _TIMER)
event.register("numba:compiler_lock", _SignalGuard())  # after the timer, since it may raise
event.register("numba:run_pass", _SafePoints())


def clock() -> float:
    """Seconds, not counting those spent compiling or loading compiled code."""
    return time.perf_counter() - (float(_TIMER.duration) if _TIMER.done else 0.0)
