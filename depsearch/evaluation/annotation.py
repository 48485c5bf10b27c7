"""A whole file as arrays of a few numbers a word."""

import os
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from depsearch.evaluation.columns import BLANK, Columns, columns_of, numberings_for
from depsearch.evaluation.scanner import Scanner
from depsearch.evaluation.sources import names_of
from depsearch.runtime.arrays import Bools, Ints, offsets, spans
from depsearch.runtime.errors import TreeError
from depsearch.runtime.files import check_intact
from depsearch.treebank import DEPREL, ROOT, Sentence, blocks
from depsearch.treebank.placeholders import CAUSE, placeholders
from depsearch.treebank.reader import passages
from depsearch.treebank.sources import Trees, sentences_of

_RUN = 4_000  # lines


class Tokens(NamedTuple):
    firsts: Ints  # each token's first word, and then the number of words
    forms: Ints
    multiword: Bools


@dataclass(frozen=True)
class Annotation:
    """Words are counted through the file, from 0. Files read together share their `values`."""

    name: str
    values: dict[int, list[str]]  # for each column, what its numbers stand for
    cells: dict[int, Ints]
    heads: Ints  # as the file has them, within each sentence
    tokens: Tokens
    lengths: Ints  # of the sentences
    lines: Ints  # of the words; 0 where there is no file
    names: NDArray[np.object_]  # [2, sentence]: its source and its sent_id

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
        number = np.searchsorted(self.starts, word, "right") - 1
        source, sent_id = self.names[:, number]
        if not (line := int(self.lines[word])):
            return Sentence(source, 0).locate(int(word - self.starts[number]) + 1)
        comments = [(1, f"# sent_id = {sent_id or ''}")]  # after the word, so as not to move it
        return Sentence(source, line - bool(multiword), [], comments).locate()


def read_annotations(gold: Trees, systems: Sequence[Trees], subtypes: bool) -> list[Annotation]:
    """They are read in turns, so that one may be made from another as it comes."""
    numberings = numberings_for(subtypes)
    scanner = Scanner(numberings)

    def runs(trees: Trees) -> Iterator[Columns]:
        yield columns_of([], numberings)  # so that even an empty file has arrays
        if isinstance(trees, str | os.PathLike):
            check_intact(trees)
            for passage in passages(trees, _RUN):
                yield scanner.scan(passage) or columns_of(list(sentences_of(passage)), numberings)
        else:
            yield from (columns_of(run, numberings) for run in blocks(sentences_of(trees), _RUN))

    files = zip(*zip_longest(*map(runs, (gold, *systems))), strict=True)
    joined = [_join(filter(None, file)) for file in files]
    values = {column: list(numbering.numbers) for column, numbering in numberings.items()}
    annotations = [
        Annotation(
            name, values, dict(zip(values, cells, strict=True)), heads,
            _tokens(cells[0], *ranges), lengths, lines, names,
        )
        for name, (cells, heads, lines, ranges, lengths, names)
        in zip(names_of(gold, *systems), joined, strict=True)
    ]  # fmt: skip
    for each in annotations:
        fake = placeholders(each.heads, each.cells[DEPREL] != BLANK, each.lengths)
        if fake.any():
            raise TreeError(f"{each.locate(each.starts[fake.argmax()])}: {CAUSE}")
    return annotations


def _join(runs: Iterator[Columns]) -> Columns:
    return Columns(*(np.concatenate(parts, axis=-1) for parts in zip(*runs, strict=True)))


def _tokens(forms: Ints, range_lengths: Ints, range_forms: Ints) -> Tokens:
    ranges, is_first = np.flatnonzero(range_lengths), np.ones(len(forms) + 1, bool)
    is_first[spans(ranges + 1, range_lengths[ranges] - 1)] = False
    firsts = np.flatnonzero(is_first)
    multiword = range_lengths > 0
    return Tokens(
        firsts, np.where(multiword, range_forms, forms)[firsts[:-1]], multiword[firsts[:-1]]
    )
