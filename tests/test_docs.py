"""Runs the docs' `sh` and `python` examples. Those marked `bash` need a network or a cluster."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import DEV, PROJECT, TEST, TRAIN

from depsearch.cli import cli

PAGES = [PROJECT / "README.md", PROJECT / "data/README.md", *sorted(PROJECT.glob("docs/*.md"))]
COMMANDS = [*cli.commands.values(), *cli.commands["roles"].commands.values()]
RUNNERS = {"sh": ["bash", "-e", "-o", "pipefail"], "python": [sys.executable]}
EXAMPLES = [
    pytest.param(language, "\n".join(blocks), id=f"{page.stem}-{language}")
    for page in PAGES
    for language in RUNNERS
    if (blocks := re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL))
]


@pytest.mark.parametrize(("language", "code"), EXAMPLES)
def test_examples_run(language, code, tmp_path):
    shutil.copytree(PROJECT / "data", tmp_path / "data")
    (stand_in := tmp_path / "UD_Hungarian-Szeged").mkdir()
    for path in (TRAIN, DEV, TEST):
        shutil.copy(path, stand_in / path.name.replace("en_sample", "hu_szeged"))
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    (tmp_path / "example").write_text(code, "utf-8")
    result = subprocess.run(
        [*RUNNERS[language], "example"],
        cwd=tmp_path,
        env=os.environ | {"PATH": path},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr


def test_every_option_is_documented():
    text = "".join(page.read_text("utf-8") for page in PAGES)
    options = {o for c in COMMANDS for p in c.params for o in p.opts if o[0] == "-"}
    assert not [option for option in options if not re.search(rf"`{option}[` ]", text)]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall("^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
            assert anchor in [
                heading.lower().replace(" ", "-").replace(",", "") for heading in headings
            ]
