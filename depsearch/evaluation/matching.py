"""Which system word stands for which gold word, by the rules of CoNLL 2018.

Plain tokens match if they cover the same characters. The words of multiword tokens have no
characters of their own, so around these the longest common subsequence of the forms decides.
"""

from collections.abc import Iterator

import numpy as np

from depsearch.evaluation.text import Text
from depsearch.runtime.arrays import Bools, Ints, offsets, spans
from depsearch.treebank import FORM

UNMATCHED = -2  # neither a word, nor ROOT or UNKNOWN


def match_words(gold: Text, system: Text) -> Ints:
    """For each gold word, its system word or UNMATCHED."""
    partners = np.full(len(gold.annotation.heads), UNMATCHED, np.int32)
    ours, theirs = _Cursor(gold), _Cursor(system)
    twins, others = _twins(gold, system)
    firsts, sizes = gold.tokens.firsts[twins], np.diff(gold.tokens.firsts)[twins]
    partners[spans(firsts, sizes)] = spans(system.tokens.firsts[others], sizes)
    # In a gap between twins, only a multiword token can give a match.
    gaps = np.vstack([_gaps(gold, twins), _gaps(system, others)])
    for row in gaps.T[(gaps[2] | gaps[5]) > 0]:
        ours.token, ours.stop, _, theirs.token, theirs.stop, _ = row.tolist()
        while ours.token < ours.stop and theirs.token < theirs.stop:
            if not (ours.is_multiword() or theirs.is_multiword()):
                _earlier(ours, theirs).token += 1
                continue
            first, other = _pass_multiword_span(ours, theirs)
            g, s = ours.firsts[first], theirs.firsts[other]
            for i, j in _common_subsequence(ours.forms_since(first), theirs.forms_since(other)):
                partners[g + i] = s + j
    return partners


def same_spans(gold: Ints, system: Ints) -> tuple[Bools, Ints]:
    """Given two sets of bounds in one text: whether the system has each gold span, and where."""
    found = np.searchsorted(system, gold)
    shared = system[found] == gold
    return shared[:-1] & shared[1:] & (np.diff(found) == 1), found[:-1]


def _twins(gold: Text, system: Text) -> tuple[Ints, Ints]:
    """The tokens of each that the other has in the same place, and whose words match one by one."""
    twins, found = same_spans(gold.bounds, system.bounds)
    ours, theirs = gold.tokens, system.tokens
    sizes = np.diff(ours.firsts)
    for mine, other in ((ours.multiword, theirs.multiword), (sizes, np.diff(theirs.firsts))):
        twins &= mine == other.take(found, mode="clip")
    split = np.flatnonzero(twins & ours.multiword)
    forms = gold.annotation.cells[FORM][spans(ours.firsts[split], sizes[split])]
    others = system.annotation.cells[FORM][spans(theirs.firsts[found[split]], sizes[split])]
    twins[np.repeat(split, sizes[split])[forms != others]] = False
    # A multiword token's span can reach back into a gap just before it.
    twins[1:] &= twins[:-1] | ~ours.multiword[1:]
    return np.flatnonzero(twins), found[twins]


def _gaps(text: Text, twins: Ints) -> Ints:
    """[3, gap]: where the tokens between twins start and stop, and how many are multiword."""
    starts, stops = np.append(0, twins + 1), np.append(twins, len(text.tokens.forms))
    multiword = offsets(text.tokens.multiword)
    return np.array([starts, stops, multiword[stops] - multiword[starts]], np.int32)


class _Cursor:
    """A place in a run of tokens. It reads through memory views, which are quick at one item."""

    def __init__(self, text: Text) -> None:
        self.token = self.stop = 0
        self.bounds, self.firsts = text.bounds.data, text.tokens.firsts.data
        self.multiword, self.forms = text.tokens.multiword.data, text.annotation.cells[FORM].data
        self.names = text.spellings, text.annotation.values[FORM]

    def start(self) -> int:
        return self.bounds[self.token]

    def end(self) -> int:
        return self.bounds[self.token + 1]

    def is_multiword(self) -> bool:
        return bool(self.multiword[self.token])

    def belongs_before(self, end: int) -> bool:
        """A multiword token need only begin before `end`."""
        return self.token < self.stop and (
            self.start() < end if self.is_multiword() else self.end() <= end
        )

    def forms_since(self, first: int) -> list[str]:
        """In lower case. As in the official scorer, only a multiword token's words keep spaces."""
        return [
            self.names[self.multiword[token]][form].lower()
            for token in range(first, self.token)
            for form in self.forms[self.firsts[token] : self.firsts[token + 1]]
        ]


def _earlier(gold: _Cursor, system: _Cursor) -> _Cursor:
    return gold if gold.start() <= system.start() else system


def _pass_multiword_span(gold: _Cursor, system: _Cursor) -> tuple[int, int]:
    """Move past a chain of overlapping multiword tokens. Gives each side's first token in it."""
    opener, other = (gold, system) if gold.is_multiword() else (system, gold)
    if not other.is_multiword() and other.start() < opener.start():
        other.token += 1  # one only, even if more begin earlier: the official scores depend on it
    firsts, end = (gold.token, system.token), opener.end()
    while gold.belongs_before(end) or system.belongs_before(end):
        cursor = _earlier(gold, system)
        if cursor.is_multiword():
            end = max(end, cursor.end())
        cursor.token += 1
    return firsts


def _common_subsequence(gold: list[str], system: list[str]) -> Iterator[tuple[int, int]]:
    """The index pairs of a longest one. Given the choice, it passes over a gold word.

    A row of the usual table is the bits of one integer, so that even a span of thousands of words
    is quick. Bits count from the end, and each 0 is a step up.
    """
    if set(gold).isdisjoint(system):
        return
    places: dict[str, int] = {}
    for bit, form in enumerate(reversed(system)):
        places[form] = places.get(form, 0) | 1 << bit
    rows = [(1 << len(system)) - 1]
    for form in reversed(gold):
        hits = rows[-1] & places.get(form, 0)
        rows.append((rows[-1] + hits) | (rows[-1] - hits))

    def longest(g: int, s: int) -> int:
        return (~rows[len(gold) - g] & rows[0] >> s).bit_count()

    g = s = 0
    while g < len(gold) and s < len(system):
        if gold[g] == system[s]:
            yield g, s
            g, s = g + 1, s + 1
        elif longest(g + 1, s) == longest(g, s):
            g += 1
        else:
            s += 1
