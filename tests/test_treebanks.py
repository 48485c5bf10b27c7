"""On real treebanks, if DEPSEARCH_TREEBANKS names a folder of them."""

import os
from pathlib import Path

import pytest

import depsearch
from depsearch.learning.corpus import Treebank
from depsearch.learning.diagnostics import out_of_reach
from depsearch.network.blueprint import Blueprint
from depsearch.options import PRESETS
from depsearch.tasks.parse.systems import SYSTEMS
from depsearch.treebank import MAX_WORDS, read

FOLDER = os.environ.get("DEPSEARCH_TREEBANKS")
FILES = sorted(Path(FOLDER).glob("*/*.conllu")) if FOLDER else []

pytestmark = pytest.mark.skipif(not FOLDER, reason="DEPSEARCH_TREEBANKS is not set")


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_files_round_trip_and_swap_rebuilds_their_trees(path):
    assert "".join(map(str, read(path))).encode() == path.read_bytes()
    data = Treebank([path], MAX_WORDS, skip_invalid=False)
    corpus = data.as_corpus(data.extend(Blueprint(PRESETS["fast"].sizes)), None, 1, False)
    assert out_of_reach(SYSTEMS["swap"], corpus) == 0


@pytest.mark.parametrize("system", SYSTEMS)
def test_a_short_training_reaches_its_floor(system):
    parser = depsearch.train(
        Path(FOLDER, "UD_Hungarian-Szeged"), preset="fast", system=system, epochs=10
    )
    assert parser.model.record["dev"]["las"] > 73
