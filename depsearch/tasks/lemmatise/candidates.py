"""The edits that a form may take, each with its features.

An end may be swapped as it was for other forms, or in any usual way that gives a known lemma. The
second kind reaches forms whose chain of suffixes is new. Strings are compared by their hashes.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from depsearch.network.hashing import BASE, mix, rows_of
from depsearch.runtime.arrays import Bools, Ints, offsets, spans
from depsearch.tasks.lemmatise.edits import LONGEST, Casing, Swap

ROWS = 1 << 14  # of the features' embeddings
SUPPORT = 3  # the forms that make a swap of starts, or a lemma's ending, usual
SHORTEST_STEM = 2

_POWERS, _INVERSES = (
    np.array([pow(BASE, sign * n, 2**64) for n in range(2 * LONGEST + 1)], np.uint64)
    for sign in (1, -1)
)


class Candidates(NamedTuple):
    """Sorted by word. Every word has some."""

    words: Ints
    edits: Ints
    features: Ints  # [candidates, slots]


class Spellings:
    """Strings as arrays, from which the hash of any start or end is one look-up."""

    def __init__(self, strings: Sequence[str]) -> None:
        self.lengths = np.fromiter(map(len, strings), np.intp, len(strings))
        width = int(self.lengths.max(initial=1))
        letters = np.array(strings, f"U{width}").view(np.uint32).reshape(-1, width)
        self.heads = np.zeros((len(strings), width + 1), np.uint64)
        np.cumsum(letters * _POWERS[:width], axis=1, out=self.heads[:, 1:])

    @property
    def wholes(self) -> Ints:
        return self.heads[:, -1]

    def between(self, strings: Ints, start: Ints, end: Ints) -> Ints:
        hashes: Ints = (self.heads[strings, end] - self.heads[strings, start]) * _INVERSES[start]
        return hashes


class Index:
    """From strings to the rows of numbers that are filed under them."""

    def __init__(self, entries: Iterable[tuple[Any, ...]], width: int) -> None:
        keys, *columns = list(zip(*entries, strict=True)) or [()] * (1 + width)
        order = np.argsort(hashes := Spellings(keys).wholes)
        self.columns = np.array(columns, np.int64)[:, order]
        distinct, firsts = np.unique(hashes[order], return_index=True)
        self.keys, self.starts = (
            np.append(distinct, ~np.uint64(0)),
            np.append(firsts, [len(order)] * 2),
        )

    def find(self, hashes: Ints) -> tuple[Ints, Ints]:
        """For each match: the place of its hash, and its row as a column."""
        at = np.searchsorted(self.keys, hashes)
        counts = (self.starts[at + 1] - self.starts[at]) * (self.keys[at] == hashes)
        return np.repeat(np.arange(len(at)), counts), self.columns[
            :, spans(self.starts[at], counts)
        ]


class Endings:
    """An edit is a stem's length times the count of endings, plus the number of an ending."""

    def __init__(self, swaps: dict[Swap, int], lemmas: dict[str, tuple[int, int]]) -> None:
        """Each comes with the count of its forms, and a lemma also with its tag's hash."""
        counts = Counter({"": SUPPORT})
        for swap, count in swaps.items():
            counts[swap.new] += count
        self.endings = list(counts)
        self.numbers = numbers = {ending: number for number, ending in enumerate(counts)}
        self._hashes = Spellings(self.endings).wholes
        self._initials = Spellings([ending[:1] or "\t" for ending in counts]).wholes
        self._swaps = Index(((old, numbers[new], n) for (old, new), n in swaps.items()), 2)
        usual = {ending: numbers[ending] for ending, n in counts.items() if n >= SUPPORT}
        longest = max(map(len, usual))
        stems = (
            (lemma[:cut], usual[lemma[cut:]], *facts)
            for lemma, facts in lemmas.items()
            for cut in range(max(SHORTEST_STEM, len(lemma) - longest), len(lemma) + 1)
            if lemma[cut:] in usual
        )
        self._stems = Index(stems, 3)

    def edit_for(self, form: str, swap: Swap) -> int:
        number = self.numbers.get(swap.new)
        return -1 if number is None else (len(form) - len(swap.old)) * len(self.endings) + number

    def apply(self, forms: Sequence[str], edits: Ints) -> list[str]:
        stems, endings = np.array(np.divmod(edits, len(self.endings))).tolist()
        return [f[:n] + self.endings[e] for f, n, e in zip(forms, stems, endings, strict=True)]

    def candidates(self, forms: Sequence[str], own: Ints | None = None) -> Candidates:
        """In training, each form's `own` edit does not vouch for itself: the form must seem new."""
        spelled, kinds = Spellings(forms), len(self.endings)
        lengths, size = spelled.lengths, (2 * LONGEST + 1) * kinds
        words = np.repeat(np.arange(len(forms)), lengths + 1)
        cuts = np.arange(len(words)) - offsets(lengths + 1)[words]
        places = words * size + cuts * kinds
        by_swap, (new, uses) = self._swaps.find(spelled.between(words, cuts, lengths[words]))
        by_stem, (ending, relatives, tags) = self._stems.find(spelled.heads[words, cuts])
        found = places[by_swap] + new, places[by_stem] + ending, places[cuts == lengths[words]]
        keys, where = np.unique(np.concatenate(found), return_inverse=True)
        facts = np.zeros((3, len(keys)), np.int64)
        facts[0, where[: len(new)]] = uses
        facts[1:, where[len(new) : len(new) + len(ending)]] = relatives, tags

        words, edits = np.divmod(keys, size)
        if own is not None:
            facts[:2] -= edits == own[words]
        kept = (facts[:2] > 0).any(axis=0) | (edits == lengths[words] * kinds)
        # To put back the letter that was cut is a second way to the same lemma.
        cut = spelled.between(words, edits // kinds, np.minimum(edits // kinds + 1, lengths[words]))
        kept &= cut != self._initials[edits % kinds]
        words, edits, (uses, relatives, tags) = words[kept], edits[kept], facts[:, kept].clip(0)
        stems, new = edits // kinds, self._hashes[edits % kinds]
        old = spelled.between(words, stems, lengths[words])
        features = _rows(
            (uses > 0) * mix(old, new),
            mix(np.log2(1 + uses), relatives.clip(max=3)),
            mix(lengths[words] - stems, new),
            (relatives > 0) * mix(tags, new == 0),
            mix(stems.clip(max=8), relatives > 0),
            *(mix(spelled.between(words, (stems - n).clip(0), stems), new) for n in (1, 2, 3)),
        )
        return Candidates(words, edits, features)


def start_candidates(swaps: Sequence[Swap], forms: Sequence[str]) -> Candidates:
    """An edit is a place in `swaps`, of which the first keeps the form as it is."""
    olds, news = (Spellings(side) for side in zip(*swaps, strict=True))
    spelled = Spellings(forms)
    heads = spelled.heads.take(olds.lengths, axis=1, mode="clip")
    fits: Bools = (heads == olds.wholes) & (olds.lengths < spelled.lengths[:, None])
    words, edits = np.nonzero(fits)
    swap, cut = mix(olds.wholes[edits], news.wholes[edits] + 1), olds.lengths[edits]
    after = (
        spelled.between(words, cut, np.minimum(cut + n, spelled.lengths[words])) for n in (1, 2)
    )
    return Candidates(words, edits, _rows(swap, *(mix(swap, each) for each in after)))


def casing_candidates(count: int) -> Candidates:
    words, edits = np.divmod(np.arange(count * len(Casing)), len(Casing))
    return Candidates(words, edits, _rows(mix(edits, edits)))


def _rows(*slots: Ints) -> Ints:
    return rows_of(list(slots), ROWS)
