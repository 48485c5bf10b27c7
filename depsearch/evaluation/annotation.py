"""A whole file as arrays of a few numbers a word."""

import re
import unicodedata
from array import array
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from depsearch.evaluation.schemes import universal, universal_features
from depsearch.evaluation.sources import Trees, decomposed, names_of, side_by_side
from depsearch.runtime.arrays import Bools, Ints, offsets, spans
from depsearch.treebank import (
    DEPREL,
    FEATS,
    FORM,
    LEMMA,
    ROOT,
    UPOS,
    XPOS,
    Sentence,
    heads_of,
    label_of,
)

BLANK = 0  # the number of `_`, in every column

_RANGE = re.compile(r"[0-9]+-([0-9]{1,9})\t([^\t]*)")


class Numbering(dict[str, int]):
    """A number for each cell of a column. Cells that count as the same value share theirs."""

    def __init__(self, value_of: Callable[[str], str]) -> None:
        self.value_of, self.numbers = value_of, {value_of("_"): BLANK}

    def __missing__(self, cell: str) -> int:
        self[cell] = number = self.numbers.setdefault(self.value_of(cell), len(self.numbers))
        return number


class Tokens(NamedTuple):
    firsts: Ints  # each token's first word, and then the number of words
    forms: Ints
    multiword: Bools


class Place(NamedTuple):
    """As much of a sentence as it takes to name one of its lines."""

    source: str
    line: int
    sent_id: str | None
    others: tuple[int, ...]  # the count of words before each line that is not a word


@dataclass(frozen=True)
class Annotation:
    """Words are counted through the file, from 0. Files read together share their `values`."""

    name: str
    values: dict[int, list[str]]  # for each column, what its numbers stand for
    cells: dict[int, Ints]
    heads: Ints  # as the file has them, within each sentence
    tokens: Tokens
    lengths: Ints  # of the sentences
    places: list[Place]

    @cached_property
    def starts(self) -> Ints:
        return offsets(self.lengths)

    @property
    def parents(self) -> Ints:
        """The heads, as if the file were one sentence."""
        shift = np.repeat(self.starts[:-1], self.lengths)
        return np.where(self.heads > ROOT, self.heads + shift, self.heads)

    def text_of(self, column: int, number: int) -> str:
        return unicodedata.normalize("NFC", self.values[column][number])

    def locate(self, word: int, multiword: bool = False) -> str:
        """The line of a word, or of the multiword token that begins there."""
        sentence = np.searchsorted(self.starts, word, "right") - 1
        source, line, sent_id, others = self.places[sentence]
        before = int(word - self.starts[sentence])
        lines = [(count, f"# sent_id = {sent_id or ''}") for count in others]
        if multiword:
            del lines[others.index(before)]
        return Sentence(source, line, [], lines).locate(before + 1)


def read_annotations(gold: Trees, systems: Sequence[Trees], subtypes: bool) -> list[Annotation]:
    numberings = {
        FORM: Numbering(decomposed),
        LEMMA: Numbering(decomposed),
        UPOS: Numbering(label_of),
        XPOS: Numbering(decomposed),
        FEATS: Numbering(lambda cell: universal_features(decomposed(cell))),
        DEPREL: Numbering(label_of if subtypes else lambda cell: universal(label_of(cell))),
    }
    builders = [_Builder(name, numberings) for name in names_of(gold, *systems)]
    for sentences in side_by_side(gold, *systems):
        for builder, sentence in zip(builders, sentences, strict=True):
            if sentence:
                builder.add(sentence)
    values = {column: list(numbering.numbers) for column, numbering in numberings.items()}
    return [builder.finish(values) for builder in builders]


class _Builder:
    def __init__(self, name: str, numberings: dict[int, Numbering]) -> None:
        self.name, self.numberings = name, numberings
        self.cells = {column: array("i") for column in numberings}
        self.heads, self.lengths = array("i"), array("i")
        self.ranges = array("i")  # three numbers each: first word, length and form
        self.places: list[Place] = []

    def add(self, sentence: Sentence) -> None:
        self._add_ranges(sentence)
        rows = sentence.words
        for column, numbering in self.numberings.items():
            self.cells[column].fromlist([numbering[row[column]] for row in rows])
        self.heads.fromlist(heads_of(sentence))
        self.lengths.append(len(rows))
        others = tuple([before for before, _ in sentence.others])
        self.places.append(Place(sentence.source, sentence.line, sentence.sent_id, others))

    def _add_ranges(self, sentence: Sentence) -> None:
        """One that overlaps the last, or leaves the sentence, is no token: its words stand."""
        covered = 0
        for before, line in sentence.others:
            if line[0] != "#" and (match := _RANGE.match(line)):
                last = int(match[1])
                if covered <= before < last <= len(sentence.words):
                    form, covered = self.numberings[FORM][match[2]], last
                    self.ranges.extend((len(self.heads) + before, last - before, form))

    def finish(self, values: dict[int, list[str]]) -> Annotation:
        cells: dict[int, Ints] = {column: np.asarray(each) for column, each in self.cells.items()}
        heads, lengths = np.asarray(self.heads), np.asarray(self.lengths)
        tokens = _tokens(cells[FORM], *np.asarray(self.ranges).reshape(-1, 3).T)
        return Annotation(self.name, values, cells, heads, tokens, lengths, self.places)


def _tokens(words: Ints, range_firsts: Ints, range_lengths: Ints, range_forms: Ints) -> Tokens:
    is_first = np.ones(len(words) + 1, bool)
    is_first[spans(range_firsts + 1, range_lengths - 1)] = False
    firsts = np.flatnonzero(is_first)
    forms, multiword = words[firsts[:-1]], np.isin(firsts[:-1], range_firsts)
    forms[multiword] = range_forms
    return Tokens(firsts, forms, multiword)
