"""The reader's short cut through flawless CoNLL-U: where the cells are, with no string made.

It repairs and reports nothing. A passage with anything unusual in it is left to the reader.
"""

import re
from functools import cache
from typing import NamedTuple

import numpy as np

from depsearch.runtime.arrays import Ints, offsets
from depsearch.runtime.errors import DepsearchError
from depsearch.treebank.layout import Layout
from depsearch.treebank.reader import MAX_OTHER_LINES, Passage
from depsearch.treebank.sentence import COLUMNS, FORM, ID

DIGITS = 3  # so a sentence of a thousand words is unusual
PADDING = b" " * 8  # lets the text be read eight bytes at a time

_TAB, _LF, _HASH, _ZERO = b"\t\n#0"
_PROBE = ["1", '"form"', *COLUMNS[FORM + 1 :]]
_NOT_A_WORD = re.compile(rb"(0|[1-9][0-9]{0,2})([-.])([1-9][0-9]{0,2})\t([^\t]*)")


class Unusual(Exception):
    pass


class Range(NamedTuple):
    word: int  # its first, in the passage
    length: int
    form: bytes


class Scan(NamedTuple):
    text: bytes  # the passage's, between a line break and PADDING
    edges: Ints  # [columns + 1, words]: the places of the separators around the cells
    lengths: Ints  # of the sentences
    lines: Ints  # of the words, from 0
    ranges: list[Range]
    is_tidy: bool  # whether the reader would write it back just so

    @property
    def data(self) -> Ints:
        return np.frombuffer(self.text, np.uint8)


def scan(passage: Passage) -> Scan:
    """Raises `Unusual`."""
    expect(_takes_cells_as_they_are(passage.layout))
    text = b"".join([b"\n", passage.text.encode(), PADDING])
    expect(b"global.columns" not in text)
    data = np.frombuffer(text, np.uint8)
    separators = np.flatnonzero(data - np.uint8(_TAB) <= _LF - _TAB)
    breaks = np.flatnonzero(data[separators] == _LF)
    openings, widths = data[separators[breaks[:-1]] + 1], np.diff(breaks)
    lines = np.flatnonzero((openings != _LF) & (openings != _HASH))
    expect(len(breaks) <= MAX_OTHER_LINES and (widths[lines] == len(COLUMNS)).all())
    edges = separators[breaks[lines] + np.arange(len(COLUMNS) + 1)[:, None]]
    expect((np.diff(edges, axis=0) > 1).all())
    ids = numbers(data, edges[ID], edges[ID + 1])
    expect((is_word := ids > 0).any())

    # For each row, the words before it: in the passage, and of the `size` in its sentence.
    blanks = np.cumsum(openings == _LF)
    groups, counts = blanks[lines], offsets(is_word)[:-1]
    sizes = np.bincount(groups[is_word], minlength=groups[-1] + 1)
    before, size = counts - offsets(sizes)[groups], sizes[groups]
    expect((ids == before + 1)[is_word].all() and size.all())
    others = np.stack([each[~is_word] for each in (edges[ID] + 1, counts, before, size)], axis=1)
    is_tidy = (
        passage.layout.written is None
        and passage.text.endswith("\n\n")
        and np.count_nonzero(sizes) == blanks[-1]
        and (widths[openings == _HASH] == 1).all()
    )
    words = edges[:, is_word] if len(others) else edges
    return Scan(text, words, sizes[sizes > 0], lines[is_word], _ranges(text, others), bool(is_tidy))


def expect(condition: object) -> None:
    if not condition:
        raise Unusual


def numbers(data: Ints, before: Ints, after: Ints) -> Ints:
    """The value of each cell that is a short numeral, and otherwise -1."""
    widths, values = after - before - 1, np.zeros(len(before), np.int32)
    valid = (widths <= DIGITS) & ((widths == 1) | (data[before + 1] != _ZERO))
    for place in range(DIGITS):
        digits = np.where(place < widths, data[after - 1 - place].astype(np.int32) - _ZERO, 0)
        valid &= (digits >= 0) & (digits <= 9)
        values += digits * 10**place
    return np.where(valid, values, -1)


def _ranges(text: bytes, rows: Ints) -> list[Range]:
    """Each of the rows must be a range or an empty node, and in its right place."""
    ranges, covered = [], 0
    for position, word, before, size in rows.tolist():
        if not (match := _NOT_A_WORD.match(text, position)):
            raise Unusual
        first, last = int(match[1]), int(match[3])
        if match[2] == b".":
            expect(first == before)
        else:
            expect(before + 1 == first <= last <= size and covered <= word)
            ranges.append(Range(word, last - before, match[4]))
            covered = word + last - before
    return ranges


@cache
def _takes_cells_as_they_are(layout: Layout) -> bool:
    """The start of a file may have told the reader of quotes, or of other columns."""
    try:
        (sentence,) = Passage("", 1, "\t".join(_PROBE) + "\n", layout)
    except DepsearchError:
        return False
    return sentence.words == [_PROBE]
