"""Signals that arrive where Python would drop their exception."""

import ctypes
import signal
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numba
import pytest
from helpers import CLEAN, PROJECT, call
from numba.core import event
from numba.core.registry import cpu_target

import depsearch.runtime.jit  # noqa: F401 (guards the compiler)
from depsearch.pipeline.parser import Parser
from depsearch.runtime.signals import Stopped, stoppable

MODEL = PROJECT / "tests/models/format-1.model"
SIGNALS = [signal.SIGINT, signal.SIGTERM, signal.SIGHUP]

pytestmark = pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")


@pytest.fixture(autouse=True)
def handlers_are_put_back():
    """They start as Python's own for Ctrl-C, since a shell may have had some ignored."""
    before = {number: signal.signal(number, signal.default_int_handler) for number in SIGNALS}
    hooks = sys.unraisablehook, sys.getprofile()
    yield
    left = {signal.signal(number, handler) for number, handler in before.items()}
    assert left == {signal.default_int_handler}
    assert (sys.unraisablehook, sys.getprofile()) == hooks


def in_a_call_from_c(send):
    ctypes.CFUNCTYPE(None)(send)()


def in_a_finaliser(send):
    type("Doomed", (), {"__del__": lambda _: send()})()


def in_a_weakref_callback(send):
    weakref.finalize(set(), send)


def under_a_bare_except(send):
    with suppress(BaseException):
        send()


def turned_into_another_error(send):
    try:
        send()
    except KeyboardInterrupt as error:
        raise ImportError from error


def in_llvm(send):
    """Compile a function, and send from inside LLVM's call back into Python."""
    engine = cpu_target.target_context.codegen()._engine._ee
    notify, sends = engine._object_cache_notify, [send]

    def notify_and_send(*arguments):
        while sends:
            sends.pop()()
        notify(*arguments)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(engine, "_object_cache_notify", notify_and_send)
        numba.njit(lambda x: x + 1)(1)


@pytest.mark.parametrize("number", SIGNALS)
@pytest.mark.parametrize(
    "place",
    [
        in_a_call_from_c,
        in_a_finaliser,
        in_a_weakref_callback,
        under_a_bare_except,
        turned_into_another_error,
        in_llvm,
    ],
)
def test_a_command_stops_at_once_and_keeps_its_output(place, number, tmp_path, monkeypatch):
    went_on = []

    def annotate(*arguments, **options):
        place(lambda: signal.raise_signal(number))
        went_on.append(True)

    monkeypatch.setattr(Parser, "to_conllu", annotate)
    (output := tmp_path / "out").write_text("earlier")
    result = call("parse", MODEL, CLEAN, "-o", output, "--threads", 1)
    assert result.exit_code == 128 + number and not went_on
    assert result.stderr == ("Interrupted.\n" if number == signal.SIGINT else "")
    assert output.read_text() == "earlier" and list(tmp_path.iterdir()) == [output]


def test_ctrl_c_while_compiling_reaches_a_program_and_spoils_nothing():
    with pytest.raises(KeyboardInterrupt):
        in_llvm(lambda: signal.raise_signal(signal.SIGINT))
    with ThreadPoolExecutor(1) as pool:  # no lock is left held
        assert pool.submit(numba.njit(lambda x: x + 2), 1).result(60) == 3


class AfterEachPass(event.Listener):
    def __init__(self, action):
        self.action, self.passes = action, 0

    def on_start(self, _):
        pass

    def on_end(self, _):
        self.passes += 1
        self.action()


def test_compiling_stops_at_its_next_pass_and_can_be_repeated():
    function = numba.njit(lambda x: x + 3)
    listener = AfterEachPass(lambda: signal.raise_signal(signal.SIGINT))
    with event.install_listener("numba:run_pass", listener), pytest.raises(KeyboardInterrupt):
        function(1)
    assert listener.passes <= 2 and function(1) == 4


def test_a_stopped_command_does_not_wait_for_a_thread_to_compile():
    stopping = threading.Event()
    with pytest.raises(Stopped), stoppable(), ThreadPoolExecutor(1) as pool:
        pool.submit(stopping.wait)
        compiling = pool.submit(numba.njit(lambda x: x + 4), 1)
        try:
            signal.raise_signal(signal.SIGTERM)
        finally:
            stopping.set()
    assert isinstance(compiling.exception(), KeyboardInterrupt)


def test_an_ignored_signal_stays_ignored():
    handler = signal.signal(signal.SIGHUP, signal.SIG_IGN)
    with stoppable():
        in_llvm(lambda: signal.raise_signal(signal.SIGHUP))
    assert signal.signal(signal.SIGHUP, handler) == signal.SIG_IGN
