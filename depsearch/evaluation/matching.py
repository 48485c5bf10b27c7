"""Which system word stands for which gold word, by the rules of CoNLL 2018.

Plain tokens match if they cover the same characters. The words of multiword tokens have no
characters of their own, so around these the longest common subsequence of the forms decides.
"""

from bisect import bisect_left
from collections.abc import Iterator

import numpy as np

from depsearch.evaluation.text import Text
from depsearch.runtime.arrays import Bools, Ints, spans
from depsearch.treebank import FORM

UNMATCHED = -2  # neither a word, nor ROOT or UNKNOWN


def match_words(gold: Text, system: Text) -> Ints:
    """For each gold word, its system word or UNMATCHED."""
    partners = np.full(len(gold.annotation.heads), UNMATCHED, np.int32)
    ours, theirs = _Cursor(gold), _Cursor(system)
    # Most tokens are the same in both files, and each run of those is matched in one step.
    stops = np.flatnonzero(np.append(~_twins(gold, system), True)).data
    while ours.has_more() and theirs.has_more():
        run = stops[bisect_left(stops, ours.token)] - ours.token
        if run and ours.start() == theirs.start():
            g, s = ours.word(), theirs.word()
            ours.token += run
            theirs.token += run
            partners[g : ours.word()] = np.arange(s, theirs.word())
        elif ours.is_multiword() or theirs.is_multiword():
            first, other = _pass_multiword_span(ours, theirs)
            g, s = ours.firsts[first], theirs.firsts[other]
            for i, j in _common_subsequence(ours.forms_since(first), theirs.forms_since(other)):
                partners[g + i] = s + j
        else:
            _earlier(ours, theirs).token += 1
    return partners


def same_spans(gold: Ints, system: Ints) -> tuple[Bools, Ints]:
    """Given two sets of bounds in one text: whether the system has each gold span, and where."""
    found = np.searchsorted(system, gold)
    shared = system[found] == gold
    return shared[:-1] & shared[1:] & (np.diff(found) == 1), found[:-1]


def _twins(gold: Text, system: Text) -> Bools:
    """For each gold token, whether the system has it in the same place, with the same words."""
    twins, found = same_spans(gold.bounds, system.bounds)
    ours, theirs = gold.tokens, system.tokens
    sizes = np.diff(ours.firsts)
    for mine, other in ((ours.multiword, theirs.multiword), (sizes, np.diff(theirs.firsts))):
        twins &= mine == other.take(found, mode="clip")
    split = np.flatnonzero(twins & ours.multiword)
    forms = gold.annotation.cells[FORM][spans(ours.firsts[split], sizes[split])]
    others = system.annotation.cells[FORM][spans(theirs.firsts[found[split]], sizes[split])]
    twins[np.repeat(split, sizes[split])[forms != others]] = False
    return twins


class _Cursor:
    """A place among a file's tokens. It reads through memory views, which are quick at one item."""

    def __init__(self, text: Text) -> None:
        self.token, self.count = 0, len(text.tokens.forms)
        self.bounds, self.firsts = text.bounds.data, text.tokens.firsts.data
        self.multiword, self.forms = text.tokens.multiword.data, text.annotation.cells[FORM].data
        self.names = text.spellings, text.annotation.values[FORM]

    def has_more(self) -> bool:
        return self.token < self.count

    def start(self) -> int:
        return self.bounds[self.token]

    def end(self) -> int:
        return self.bounds[self.token + 1]

    def word(self) -> int:
        return self.firsts[self.token]

    def is_multiword(self) -> bool:
        return bool(self.multiword[self.token])

    def belongs_before(self, end: int) -> bool:
        """A multiword token need only begin before `end`."""
        return self.has_more() and (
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
