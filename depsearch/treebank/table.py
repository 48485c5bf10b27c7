"""The words of some sentences, a column at a time. Most cells repeat, so each is kept once."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache, cached_property
from itertools import chain, count
from typing import NamedTuple

import numpy as np

from depsearch.runtime.arrays import Bools, Ints, offsets
from depsearch.treebank.sentence import Sentence


class Cells(NamedTuple):
    values: Sequence[str]
    codes: Ints  # for each word, the place of its value

    @staticmethod
    def of(cells: list[str]) -> "Cells":
        if cells[-1:] == ["_"] and cells.count("_") == len(cells):
            return Cells(["_"], np.zeros(len(cells), np.intp))
        firsts: dict[str, int] = {}
        where = np.fromiter(map(firsts.setdefault, cells, count()), np.intp, len(cells))
        return Cells(list(firsts), (np.cumsum(where == np.arange(len(where))) - 1)[where])

    def strings(self) -> list[str]:
        return list(map(self.values.__getitem__, self.codes.tolist()))

    def take(self, words: Ints) -> "Cells":
        """Those of some words, without the values that they do not use."""
        used = np.zeros(len(self.values), np.bool_)
        used[codes := self.codes[words]] = True
        values = list(map(self.values.__getitem__, used.nonzero()[0].tolist()))
        return Cells(values, (used.cumsum() - 1)[codes])

    def where(self, test: Callable[[str], object]) -> Bools:
        passed: Bools = np.fromiter(map(test, self.values), np.bool_, len(self.values))[self.codes]
        return passed


def is_blank(cell: str) -> bool:
    return cell.strip() in ("_", "")


class Table:
    """Reads a column when it is first asked for, and keeps what is written apart from it."""

    def __init__(self, lengths: Ints, read: Callable[[int], Cells]) -> None:
        self.lengths, self.given = lengths, cache(read)
        self.written: dict[int, Cells] = {}

    def __getitem__(self, column: int) -> Cells:
        return self.written.get(column) or self.given(column)

    def write(self, column: int, words: Ints, cells: Cells) -> None:
        values, codes = self[column]
        new, codes = cells.take(np.arange(len(words))), codes.copy()
        codes[words] = len(values) + new.codes
        self.written[column] = Cells([*values, *new.values], codes)

    def by_sentence(self, column: int) -> list[list[str]]:
        cells, starts = self[column].strings(), offsets(self.lengths).tolist()
        return list(map(cells.__getitem__, map(slice, starts, starts[1:])))


class Rows(Table):
    """The table of sentences that are split into rows already."""

    def __init__(self, sentences: Iterable[Sentence]) -> None:
        self.sentences = [sentence for sentence in sentences if sentence.words]
        rows = self.rows
        lengths = np.array([len(sentence.words) for sentence in self.sentences], np.int64)
        super().__init__(lengths, lambda column: Cells.of([row[column] for row in rows]))

    @cached_property
    def rows(self) -> list[list[str]]:
        return list(chain.from_iterable(sentence.words for sentence in self.sentences))

    def store(self) -> None:
        """Put what was written into the sentences."""
        for column, cells in self.written.items():
            for row, cell in zip(self.rows, cells.strings(), strict=True):
                row[column] = cell
