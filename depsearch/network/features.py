"""From the cells of a word to a row of feature numbers.

0 stands for no feature. So a cell that is `_`, unknown to the model or hidden in training looks
the same to the network, and one model serves input with any of the tag columns.
"""

import re
from array import array
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from depsearch.network.typography import plainer
from depsearch.runtime.arrays import Ints
from depsearch.treebank import FEATS, FORM, LEMMA, UPOS, XPOS, normalise

PREFIXES, SUFFIXES = 4, 5
MAX_FEATS = 14
MAX_FEATURES = 80_000  # keeps a model small, however large its treebank
CACHED_VALUES = 100_000  # a column; keeps memory flat, however large the input

_LETTERS, _DIGITS = re.compile(r"[^\W\d]+"), re.compile(r"\d+")


class Field(NamedTuple):
    """Each feature is a letter for its kind, then its value. An empty one keeps a slot free."""

    slots: int
    features_of: Callable[[str], list[str]]


Fields: TypeAlias = Mapping[int, Field]  # by column; the form's comes first


def form_features(cell: str) -> list[str]:
    form = cell.lower()
    case = "" if form == cell else "Cupper" if cell.isupper() else "Ctitle"
    prefixes = ["P" + form[:n] for n in range(1, min(len(form), PREFIXES) + 1)]
    suffixes = ["S" + form[-n:] for n in range(1, min(len(form), SUFFIXES) + 1)]
    return [case, "W" + form, "H" + shape(form), *prefixes, *suffixes]


def shape(form: str) -> str:
    return "a" if form.isalpha() else _DIGITS.sub("0", _LETTERS.sub("a", form))[:6]


def _unless_blank(features_of: Callable[[str], list[str]]) -> Callable[[str], list[str]]:
    return lambda cell: [] if cell in ("_", "") else features_of(cell)


def _single_features(cell: str) -> list[str]:
    return sorted({"F" + feature.strip() for feature in cell.split("|")})[:MAX_FEATS]


FORM_FIELD = Field(3 + PREFIXES + SUFFIXES, form_features)
WORD_FIELDS = {
    FORM: FORM_FIELD,
    LEMMA: Field(1, _unless_blank(lambda cell: ["L" + cell.lower()])),
    UPOS: Field(1, _unless_blank(lambda cell: ["U" + cell])),
    XPOS: Field(1, _unless_blank(lambda cell: ["X" + cell])),
    FEATS: Field(MAX_FEATS, _unless_blank(_single_features)),
}


def _slots(fields: Fields) -> dict[int, slice]:
    ends = np.cumsum([field.slots for field in fields.values()]).tolist()
    return {c: slice(end - fields[c].slots, end) for c, end in zip(fields, ends, strict=True)}


# Where each column's features lie in a word's row.
SLOTS = _slots(WORD_FIELDS)
CASE, WORD = 0, SLOTS[FORM]
TAGS = slice(SLOTS[UPOS].start, SLOTS[FEATS].stop)
TAG_COLUMNS = {"UPOS": UPOS, "XPOS": XPOS, "FEATS": FEATS}


class Vocabulary:
    def __init__(self, features: Sequence[str] = ("",), fields: Fields = WORD_FIELDS) -> None:
        self.features, self.fields = list(features), fields
        self.numbers = {feature: number for number, feature in enumerate(features)}
        self._plain = plainer(keep="".join(f for f in features if f[:1] in "WPS"))
        self._caches = {column: _SlotCache(self, column) for column in fields}

    def features_of(self, column: int, cell: str) -> list[str]:
        cell = normalise(cell)
        # In a tag, `` and '' are not two ways to print one thing.
        return self.fields[column].features_of(self._plain(cell) if column < UPOS else cell)

    def extended(self, columns: Mapping[int, list[str]]) -> "Vocabulary":
        """With the features of a treebank added. Those seen once stand in for unseen ones."""
        counts: Counter[str] = Counter()
        for column in self.fields:
            for cell, count in Counter(columns[column]).items():
                for feature in self.features_of(column, cell):
                    counts[feature] += count
        new = [
            feature
            for feature, count in counts.most_common()
            if feature not in self.numbers and (count > 1 or feature[0] == "U")
        ]
        return Vocabulary(self.features + new[:MAX_FEATURES], self.fields)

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

    def __init__(self, vocabulary: Vocabulary, column: int) -> None:
        self.vocabulary, self.column = vocabulary, column
        self.row = np.dtype((np.int32, (vocabulary.fields[column].slots,)))

    def __missing__(self, cell: str) -> bytes:
        if len(self) >= CACHED_VALUES:
            self.clear()
        numbers, features = self.vocabulary.numbers, self.vocabulary.features_of(self.column, cell)
        packed = array("i", [numbers.get(feature, 0) for feature in features]).tobytes()
        self[cell] = packed = packed.ljust(self.row.itemsize, b"\0")
        return packed
