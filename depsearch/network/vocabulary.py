"""From the cells of a word to a row of feature numbers.

0 stands for no feature. So a cell that is `_`, unknown to the model or hidden in training looks
the same to the network, and one model serves input with any of the tag columns.
"""

import re
from array import array
from collections import Counter
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from depsearch.runtime.arrays import Ints
from depsearch.treebank import FEATS, FORM, LEMMA, UPOS, XPOS, normalise

PREFIXES, SUFFIXES = 4, 5
MAX_FEATS = 14
MAX_FEATURES = 80_000  # keeps a model small, however large its treebank
CACHED_VALUES = 100_000  # a column; keeps memory flat, however large the input

# Where each column's features lie in a word's row.
CASE = 0
WORD = slice(0, 3 + PREFIXES + SUFFIXES)
SLOTS = {
    FORM: WORD,
    LEMMA: slice(WORD.stop, WORD.stop + 1),
    UPOS: slice(WORD.stop + 1, WORD.stop + 2),
    XPOS: slice(WORD.stop + 2, WORD.stop + 3),
    FEATS: slice(WORD.stop + 3, WORD.stop + 3 + MAX_FEATS),
}
TAGS = slice(SLOTS[UPOS].start, SLOTS[FEATS].stop)
TAG_COLUMNS = {"UPOS": UPOS, "XPOS": XPOS, "FEATS": FEATS}

_LETTERS, _DIGITS = re.compile(r"[^\W\d]+"), re.compile(r"\d+")


def features_of(column: int, cell: str) -> list[str]:
    """Each feature is a letter for its kind, then its value. An empty one keeps a slot free."""
    cell = normalise(cell)
    if column == FORM:
        form = cell.lower()
        case = "" if form == cell else "Cupper" if cell.isupper() else "Ctitle"
        shape = "a" if form.isalpha() else _DIGITS.sub("0", _LETTERS.sub("a", form))[:6]
        prefixes = ["P" + form[:n] for n in range(1, min(len(form), PREFIXES) + 1)]
        suffixes = ["S" + form[-n:] for n in range(1, min(len(form), SUFFIXES) + 1)]
        return [case, "W" + form, "H" + shape, *prefixes, *suffixes]
    if cell in ("_", ""):
        return []
    if column == FEATS:
        return sorted({"F" + feature.strip() for feature in cell.split("|")})[:MAX_FEATS]
    return [{LEMMA: "L" + cell.lower(), UPOS: "U" + cell, XPOS: "X" + cell}[column]]


class Vocabulary:
    def __init__(self, features: Sequence[str] = ("",)) -> None:
        self.features = list(features)
        self.numbers = {feature: number for number, feature in enumerate(features)}
        self._caches = {column: _SlotCache(column, self.numbers) for column in SLOTS}

    def extended(self, columns: dict[int, list[str]]) -> "Vocabulary":
        """With the features of a treebank added. Those seen once stand in for unseen ones."""
        counts: Counter[str] = Counter()
        for column in SLOTS:
            for cell, count in Counter(columns[column]).items():
                for feature in features_of(column, cell):
                    counts[feature] += count
        new = [
            feature
            for feature, count in counts.most_common()
            if feature not in self.numbers and (count > 1 or feature[0] == "U")
        ]
        return Vocabulary(self.features + new[:MAX_FEATURES])

    def of_kinds(self, kinds: str) -> list[int]:
        """The numbers of the features of the given kinds, commonest first."""
        return [n for n, feature in enumerate(self.features) if n and feature[0] in kinds]

    def encode(self, column_of: Callable[[int], Iterable[str]]) -> Ints:
        """[words, slots] feature numbers."""
        # Joining cached bytes builds the array without a Python step for each word.
        parts = [
            np.frombuffer(b"".join(map(cache.__getitem__, column_of(column))), cache.row)
            for column, cache in self._caches.items()
        ]
        return np.concatenate(parts, axis=1)


class _SlotCache(dict[str, bytes]):
    """The packed feature numbers of a column's values."""

    def __init__(self, column: int, numbers: dict[str, int]) -> None:
        self.column, self.numbers = column, numbers
        self.width = SLOTS[column].stop - SLOTS[column].start
        self.row = np.dtype((np.int32, (self.width,)))

    def __missing__(self, cell: str) -> bytes:
        if len(self) >= CACHED_VALUES:
            self.clear()
        numbers = [self.numbers.get(feature, 0) for feature in features_of(self.column, cell)]
        packed = array("i", numbers).tobytes().ljust(self.row.itemsize, b"\0")
        self[cell] = packed
        return packed
