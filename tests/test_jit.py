import os
import subprocess
import sys

import pytest
from helpers import CLEAN, output_of, run

SOURCES = {
    "callee.py": """
from typing import NamedTuple
from depsearch.runtime.jit import helper, methods
HUNDREDS = 100
@helper
def answer(): return 1
@methods
class Own(NamedTuple):
    unused: int = 0
    def tens(self): return 10
""",
    "caller.py": """
import callee
from depsearch.runtime.jit import kernel
@kernel
def ask(own): return callee.HUNDREDS + own.tens() + callee.answer()
print(ask(callee.Own()), len(ask.stats.cache_hits))
""",
}
COMPILED, LOADED = "0", "1"


@pytest.fixture
def ask(tmp_path):
    for name, source in SOURCES.items():
        (tmp_path / name).write_text(source)

    def ask(prelude=""):
        command = [sys.executable, "-B", "-c", f"{prelude}\nimport caller"]
        env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        return subprocess.check_output(command, cwd=tmp_path, text=True, env=env).split()

    assert ask() == ["111", COMPILED]
    return ask


def test_the_cache_is_used_until_a_users_helper_method_or_constant_changes(ask, tmp_path):
    assert ask() == ["111", LOADED]
    source = tmp_path / "callee.py"
    for old, new, answer in [("1\n", "2\n", "112"), ("10\n", "20\n", "122"), ("100", "200", "222")]:
        source.write_text(source.read_text().replace(old, new))
        assert ask() == [answer, COMPILED]
    source.write_text("# a comment\n" + source.read_text())
    assert ask() == ["222", LOADED]


def test_a_damaged_cache_is_compiled_anew(ask, tmp_path):
    (path,) = (tmp_path / "cache").iterdir()
    whole = path.read_bytes()
    for damaged in (whole[:-100], whole[:2000] + bytes(50) + whole[2050:]):
        path.write_bytes(damaged)
        assert ask() == ["111", COMPILED]
    assert ask() == ["111", LOADED]


def test_a_cache_that_cannot_be_written_to_is_still_read(ask, tmp_path):
    # Root writes anywhere, so permissions would not do.
    read_only = (
        "import os, sys\n"
        "def refuse(event, details):\n"
        "    if event == 'open' and details[2] & (os.O_WRONLY | os.O_RDWR): raise PermissionError\n"
        "sys.addaudithook(refuse)"
    )
    assert ask(read_only) == ["111", LOADED]
    next((tmp_path / "cache").iterdir()).unlink()
    assert ask(read_only) == ask() == ["111", COMPILED]


def test_the_kernels_are_plain_python_too(model):
    plain = run("parse", model, CLEAN, env={"NUMBA_DISABLE_JIT": "1"})
    assert plain.stdout.decode() == output_of("parse", model, CLEAN)
