"""From a scanned passage to columns. Making a string of every cell would take most of the time."""

import re
from itertools import pairwise
from struct import Struct

import numpy as np

from depsearch.evaluation.columns import Columns, Numbering
from depsearch.runtime.arrays import Ints, offsets
from depsearch.treebank import DEPREL, FEATS, FORM, HEAD, ROOT
from depsearch.treebank.reader import Passage
from depsearch.treebank.scanner import DIGITS, Scan, Unusual, expect, numbers, scan
from depsearch.treebank.sentence import ID

_CACHED = 1 << 16
_SENT_ID = re.compile(rb"\n#+ *sent_id *=(.*)")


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
            return self._columns(passage, scan(passage))
        except Unusual:
            return None

    def _columns(self, passage: Passage, found: Scan) -> Columns:
        edges, lengths = found.edges, found.lengths.astype(np.int32)
        heads, starts = numbers(found.data, edges[HEAD], edges[HEAD + 1]), offsets(lengths)
        expect(((heads >= ROOT) & (heads <= np.repeat(lengths, lengths))).all())
        expect(_reach_root(np.where(heads > ROOT, heads + np.repeat(starts[:-1], lengths), ROOT)))
        ranges = np.zeros((2, len(heads)), np.int32)
        for word, length, form in found.ranges:
            ranges[0, word], ranges[1, word] = length, self.forms[form.decode()]
        names = np.full((2, len(lengths)), None)
        names[0], names[1] = passage.source, _sent_ids(found.text, edges[ID, starts[1:] - 1])
        lines = (passage.line + found.lines).astype(np.int32)
        return Columns(self._cells(found.data, edges), heads, lines, ranges, lengths, names)

    def _cells(self, data: Ints, edges: Ints) -> Ints:
        cut = data.copy()
        cut[edges[[FORM, FEATS + 1, DEPREL, DEPREL + 1]]] = 0  # which the reader lets into no text
        pieces = cut.tobytes().split(b"\0")
        return np.vstack([self.entries.columns(pieces[1::4]), self.labels.columns(pieces[3::4])])


def _reach_root(heads: Ints) -> bool:
    """Whether there is no cycle. Each round doubles the steps that have been taken."""
    ancestors = np.append(ROOT, heads)
    for _ in range((10**DIGITS).bit_length()):
        ancestors = ancestors[ancestors]
    return not ancestors.any()


def _sent_ids(text: bytes, last_words: Ints) -> list[str | None]:
    ends: list[int] = last_words.tolist()
    found = [_SENT_ID.findall(text, start, end) for start, end in pairwise([0, *ends])]
    expect(max(map(len, found)) <= 1)
    return [ids[0].decode().strip() if ids else None for ids in found]
