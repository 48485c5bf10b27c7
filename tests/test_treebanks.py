"""On real treebanks, if DEPSEARCH_TREEBANKS names a folder of them."""

import os
from pathlib import Path

import pytest

import depsearch
from depsearch.options import SYSTEMS
from depsearch.tasks.parse.derivations import derivations_of, out_of_reach
from depsearch.treebank import MAX_WORDS, read
from depsearch.treebank.columns import Treebank

FOLDER = os.environ.get("DEPSEARCH_TREEBANKS")
FILES = sorted(Path(FOLDER).glob("*/*.conllu")) if FOLDER else []

pytestmark = pytest.mark.skipif(not FOLDER, reason="DEPSEARCH_TREEBANKS is not set")


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_files_round_trip_and_swap_rebuilds_their_trees(path):
    assert "".join(map(str, read(path))).encode() == path.read_bytes()
    data = Treebank.read([path], MAX_WORDS)
    assert out_of_reach(derivations_of(SYSTEMS["swap"]()), data.starts, data.heads) == 0


@pytest.mark.parametrize("system", SYSTEMS)
def test_a_short_training_reaches_its_floor(system):
    parser = depsearch.train(
        Path(FOLDER, "UD_Hungarian-Szeged"), preset="fast", system=system, epochs=10
    )
    assert parser.model.record["dev"]["las"] > 73
