import shutil
import subprocess
import sys

from helpers import CLEAN, PROJECT, output_of, run

SOURCES = {
    "callee.py": "from depsearch.jit import helper\n@helper\ndef answer(): return 1\n",
    "caller.py": "from depsearch.jit import kernel\nfrom depsearch.callee import answer\n"
    "@kernel\ndef ask(): return answer()\n",
}
ASK = "from depsearch.caller import ask; print(ask(), len(ask.stats.cache_hits))"


def test_the_cache_is_used_until_a_helper_in_another_file_changes(tmp_path):
    package = tmp_path / "depsearch"
    shutil.copytree(PROJECT / "depsearch", package, ignore=shutil.ignore_patterns("__pycache__"))
    for name, source in SOURCES.items():
        (package / name).write_text(source)

    def ask(prelude=""):
        command = [sys.executable, "-B", "-c", prelude + ASK]
        return subprocess.check_output(command, cwd=tmp_path, text=True).split()

    assert [ask(), ask()] == [["1", "0"], ["1", "1"]]
    (package / "callee.py").write_text(SOURCES["callee.py"].replace("1", "2"))
    assert ask() == ["2", "0"]
    nowhere_to_write = "import numba.core.caching as c; c.CacheImpl._locator_classes = []; "
    assert ask(nowhere_to_write) == ["2", "0"]


def test_the_kernels_are_plain_python_too(model):
    plain = run("parse", model, CLEAN, env={"NUMBA_DISABLE_JIT": "1"})
    assert plain.stdout.decode() == output_of("parse", model, CLEAN)
