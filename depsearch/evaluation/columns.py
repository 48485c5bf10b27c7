"""Runs of sentences as columns of numbers."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from depsearch.evaluation.schemes import universal, universal_features
from depsearch.evaluation.sources import decomposed
from depsearch.runtime.arrays import Ints
from depsearch.treebank import DEPREL, FEATS, FORM, LEMMA, UPOS, XPOS, Sentence, heads_of, label_of

BLANK = 0  # the number of `_`, in every column

_RANGE = re.compile(r"[0-9]+-([0-9]{1,9})\t([^\t]*)")


class Numbering(dict[str, int]):
    """A number for each cell of a column. Cells that count as the same value share theirs."""

    def __init__(self, value_of: Callable[[str], str]) -> None:
        self.value_of, self.numbers = value_of, {value_of("_"): BLANK}

    def __missing__(self, cell: str) -> int:
        self[cell] = number = self.numbers.setdefault(self.value_of(cell), len(self.numbers))
        return number


def numberings_for(subtypes: bool) -> dict[int, Numbering]:
    """The columns that are compared, in their order."""
    return {
        FORM: Numbering(decomposed),
        LEMMA: Numbering(decomposed),
        UPOS: Numbering(label_of),
        XPOS: Numbering(decomposed),
        FEATS: Numbering(lambda cell: universal_features(decomposed(cell))),
        DEPREL: Numbering(label_of if subtypes else lambda cell: universal(label_of(cell))),
    }


class Columns(NamedTuple):
    """Each field is joined to that of the next run along its last axis."""

    cells: Ints  # [column, word]
    heads: Ints  # as the file has them, within each sentence
    lines: Ints  # of the words; 0 where there is no file
    ranges: Ints  # [2, word]: the length and the form of a multiword token that begins there, or 0
    lengths: Ints  # of the sentences
    names: NDArray[np.object_]  # [2, sentence]: its source and its sent_id


def columns_of(sentences: list[Sentence], numberings: dict[int, Numbering]) -> Columns:
    rows = [row for sentence in sentences for row in sentence.words]
    cells = [[numbering[row[column]] for row in rows] for column, numbering in numberings.items()]
    ranges, start = np.zeros((2, len(rows)), np.int32), 0
    for sentence in sentences:
        for before, length, form in _ranges(sentence):
            ranges[:, start + before] = length, numberings[FORM][form]
        start += len(sentence.words)
    return Columns(
        np.array(cells, np.int32),
        np.array([head for sentence in sentences for head in heads_of(sentence)], np.int32),
        np.array([line for sentence in sentences for line in _lines(sentence)], np.int32),
        ranges,
        np.array([len(sentence.words) for sentence in sentences], np.int32),
        np.array([[s.source for s in sentences], [s.sent_id for s in sentences]], object),
    )


def _ranges(sentence: Sentence) -> Iterator[tuple[int, int, str]]:
    """One that overlaps the last, or leaves the sentence, is no token: its words stand."""
    covered = 0
    for before, line in sentence.others:
        if (match := _RANGE.match(line)) and covered <= before < int(match[1]) <= len(
            sentence.words
        ):
            covered = int(match[1])
            yield before, covered - before, match[2]


def _lines(sentence: Sentence) -> list[int]:
    first, others = sentence.line, [before for before, _ in sentence.others]
    return [first and first + i + bisect_right(others, i) for i in range(len(sentence.words))]
