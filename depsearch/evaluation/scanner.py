"""A short cut from flawless CoNLL-U to columns, a few thousand lines at a time.

Making a string of every cell would take most of `eval`'s time. The scanner repairs and reports
nothing: a passage with anything unusual in it is left to the reader.
"""

import re
from collections.abc import Iterable
from dataclasses import replace
from itertools import pairwise
from struct import Struct

import numpy as np

from depsearch.evaluation.columns import Columns, Numbering
from depsearch.runtime.arrays import Ints, offsets
from depsearch.runtime.errors import DepsearchError
from depsearch.treebank import DEPREL, FEATS, FORM, HEAD, ROOT
from depsearch.treebank.reader import MAX_OTHER_LINES, Passage
from depsearch.treebank.sentence import COLUMNS, ID

_DIGITS = 3  # so a sentence of a thousand words is unusual
_CACHED = 1 << 16
_TAB, _LF, _HASH, _ZERO = b"\t\n#0"
_PROBE = ["1", '"form"', *COLUMNS[FORM + 1 :]]
_NOT_A_WORD = re.compile(rb"(0|[1-9][0-9]{0,2})([-.])([1-9][0-9]{0,2})\t([^\t]*)")
_SENT_ID = re.compile(rb"\n#+ *sent_id *=(.*)")


class _Unusual(Exception):
    pass


class _Memo(dict[bytes, bytes]):
    """From cells to their packed numbers. It is quicker than `lru_cache`, and as bounded."""

    def __init__(self, numberings: list[Numbering]) -> None:
        self.numberings, self.pack = numberings, Struct(f"{len(numberings)}i").pack

    def __missing__(self, cells: bytes) -> bytes:
        if len(self) == _CACHED:
            self.clear()
        numbers = map(Numbering.__getitem__, self.numberings, cells.decode().split("\t"))
        self[cells] = packed = self.pack(*numbers)
        return packed

    def columns(self, rows: list[bytes]) -> Ints:
        packed = b"".join(map(self.__getitem__, rows))
        return np.frombuffer(packed, np.int32).reshape(len(rows), -1).T


class Scanner:
    def __init__(self, numberings: dict[int, Numbering]) -> None:
        # A form, a lemma and tags recur together, so one look-up serves for all five.
        self.entries = _Memo([numberings[column] for column in range(FORM, FEATS + 1)])
        self.labels, self.forms = _Memo([numberings[DEPREL]]), numberings[FORM]

    def scan(self, passage: Passage) -> Columns | None:
        try:
            return self._scan(passage)
        except _Unusual:
            return None

    def _scan(self, passage: Passage) -> Columns:
        _expect(_takes_cells_as_they_are(passage))
        text = f"\n{passage.text}".encode()
        _expect(b"global.columns" not in text)
        data = np.frombuffer(text, np.uint8)
        lines, groups, edges = _rows(data)
        ids = _numbers(data, edges[ID], edges[ID + 1])
        is_word = ids > 0
        _expect(is_word.any())
        words = edges[:, is_word]
        sizes = np.bincount(groups[is_word], minlength=groups[-1] + 1)
        lengths = sizes[sizes > 0].astype(np.int32)

        # For each row, the words before it: in the passage, and of the `size` in its sentence.
        counts = offsets(is_word)
        before, size = counts[:-1] - (first := offsets(sizes)[groups]), sizes[groups]
        _expect((ids == before + 1)[is_word].all() and size.all())
        heads = _numbers(data, words[HEAD], words[HEAD + 1])
        _expect(((heads >= ROOT) & (heads <= size[is_word])).all())
        _expect(_reach_root(np.where(heads > ROOT, heads + first[is_word], ROOT)))

        others = (each[~is_word].tolist() for each in (edges[ID] + 1, counts[:-1], before, size))
        ranges = self._ranges(text, zip(*others, strict=True), len(heads))
        names = np.full((2, len(lengths)), None)
        names[0], names[1] = passage.source, _sent_ids(text, words[ID, lengths.cumsum() - 1])
        word_lines = (passage.line + lines[is_word]).astype(np.int32)
        return Columns(self._cells(data, words), heads, word_lines, ranges, lengths, names)

    def _cells(self, data: Ints, edges: Ints) -> Ints:
        cut = data.copy()
        cut[edges[[FORM, FEATS + 1, DEPREL, DEPREL + 1]]] = 0  # which the reader lets into no text
        pieces = cut.tobytes().split(b"\0")
        return np.vstack([self.entries.columns(pieces[1::4]), self.labels.columns(pieces[3::4])])

    def _ranges(self, text: bytes, rows: Iterable[tuple[int, ...]], words: int) -> Ints:
        ranges, covered = np.zeros((2, words), np.int32), 0
        for position, word, before, size in rows:
            if not (match := _NOT_A_WORD.match(text, position)):
                raise _Unusual
            first, last = int(match[1]), int(match[3])
            if match[2] == b".":
                _expect(first == before)
            else:
                _expect(before + 1 == first <= last <= size and covered <= word)
                ranges[0, word], ranges[1, word] = last - before, self.forms[match[4].decode()]
                covered = word + last - before
        return ranges


def _expect(condition: object) -> None:
    if not condition:
        raise _Unusual


def _takes_cells_as_they_are(passage: Passage) -> bool:
    """The start of a file may have told the reader of quotes, or of other columns."""
    try:
        (sentence,) = replace(passage, text="\t".join(_PROBE) + "\n")
    except DepsearchError:
        return False
    return sentence.words == [_PROBE]


def _rows(data: Ints) -> tuple[Ints, Ints, Ints]:
    """For each row: its line, the count of blank lines before it, and its cells' edges."""
    separators = np.flatnonzero((data == _TAB) | (data == _LF))
    breaks = np.flatnonzero(data[separators] == _LF)
    openings = data[separators[breaks[:-1]] + 1]
    lines = np.flatnonzero((openings != _LF) & (openings != _HASH))
    _expect(len(breaks) <= MAX_OTHER_LINES and (np.diff(breaks)[lines] == len(COLUMNS)).all())
    edges = separators[breaks[lines] + np.arange(len(COLUMNS) + 1)[:, None]]
    _expect((np.diff(edges, axis=0) > 1).all())
    return lines, np.cumsum(openings == _LF)[lines], edges


def _numbers(data: Ints, before: Ints, after: Ints) -> Ints:
    """The value of each cell that is a short numeral, and otherwise -1."""
    widths, values = after - before - 1, np.zeros(len(before), np.int32)
    valid = (widths <= _DIGITS) & ((widths == 1) | (data[before + 1] != _ZERO))
    for place in range(_DIGITS):
        digits = np.where(place < widths, data[after - 1 - place].astype(np.int32) - _ZERO, 0)
        valid &= (digits >= 0) & (digits <= 9)
        values += digits * 10**place
    return np.where(valid, values, -1)


def _reach_root(heads: Ints) -> bool:
    """Whether there is no cycle. Each round doubles the steps that have been taken."""
    ancestors = np.append(ROOT, heads)
    for _ in range((10**_DIGITS).bit_length()):
        ancestors = ancestors[ancestors]
    return not ancestors.any()


def _sent_ids(text: bytes, last_words: Ints) -> list[str | None]:
    ends: list[int] = last_words.tolist()
    found = [_SENT_ID.findall(text, start, end) for start, end in pairwise([0, *ends])]
    _expect(max(map(len, found)) <= 1)
    return [ids[0].decode().strip() if ids else None for ids in found]
