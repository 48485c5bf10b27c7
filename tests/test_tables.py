"""The short cut through flawless CoNLL-U must give what the reader's rows do."""

import pytest
from helpers import CLEAN, INPUTS, TEST
from hypothesis import given, settings
from hypothesis import strategies as st

from depsearch import DepsearchError
from depsearch.treebank.layout import layout_of
from depsearch.treebank.reader import Passage
from depsearch.treebank.scanner import scan
from depsearch.treebank.splicing import Spliced
from depsearch.treebank.table import Cells, Rows

TEXT = CLEAN.read_text("utf-8") + (INPUTS / "kept/ranges-and-empty-nodes.conllu").read_text("utf-8")
BITS = [*'\t\n#_ "01-.é語\u2028\ufeff\x0b\x08', "", "\n\n", "\t\t", "Confidence=0.500", "# a\tb\n"]
OPTIONS = [{}, {"tag": True, "confidence": True}]


def passage_of(text):
    return Passage("in", 1, text, layout_of(text, ()))


def test_cells_keep_each_value_once():
    cells = Cells.of([*"abacab"])
    assert cells.values == [*"abc"] and cells.strings() == [*"abacab"]
    assert cells.take([3, 0]).values == [*"ac"] and cells.take([3, 0]).strings() == [*"ca"]


@pytest.mark.parametrize("text", [TEXT, TEST.read_text("utf-8")], ids=["ranges", "sample"])
def test_a_scan_has_the_rows_cells(text):
    assert (found := scan(passage_of(text))).is_tidy
    for column in range(10):
        assert Spliced(found)[column].strings() == Rows(passage_of(text))[column].strings()


@settings(max_examples=600)
@given(
    st.integers(0, len(TEXT) - 1),
    st.integers(0, 2),
    st.sampled_from(BITS),
    st.sampled_from(OPTIONS),
)
def test_any_edit_gives_the_same_output_or_message_either_way(parser, at, cut, new, options):
    def result(sentences):
        try:
            return parser.to_conllu(sentences, options)
        except DepsearchError as error:
            return str(error)

    passage = passage_of((TEXT[:at] + new + TEXT[at + cut :]).removesuffix("\n") + "\n")
    assert result(passage) == result(iter(passage))
