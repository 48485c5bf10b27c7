"""From the cells of a word to a row of feature numbers.

0 stands for no feature. So a cell that is `_`, unknown to the model or hidden in training looks
the same to the network, and one model serves input with any of the tag columns.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import compress, count, islice, repeat, zip_longest
from operator import not_
from typing import NamedTuple, TypeAlias

import numpy as np

from depsearch.network.typography import plainer
from depsearch.runtime.arrays import Ints
from depsearch.treebank import FEATS, FORM, LEMMA, UPOS, XPOS, normalise
from depsearch.treebank.table import Cells

PREFIXES, SUFFIXES = 4, 5
MAX_FEATS = 14
MAX_FEATURES = 80_000  # keeps a model small, however large its treebank
CACHED_VALUES = 100_000  # a column; keeps memory flat, however large the input

_LETTERS, _DIGITS = re.compile(r"[^\W\d]+"), re.compile(r"\d+")


class Field(NamedTuple):
    """Each feature is a letter for its kind, then its value. An empty one keeps a slot free."""

    slots: int
    # For each slot, each cell's feature. Many cells at a time take a third as long as one by one.
    features_of: Callable[[list[str]], Iterable[Iterable[str]]]


Fields: TypeAlias = Mapping[int, Field]  # by column; the form's comes first


def _form_features(cells: list[str]) -> Iterator[list[str]]:
    forms = list(map(str.lower, cells))
    pairs = zip(forms, cells, strict=True)
    yield ["" if form == cell else "Cupper" if cell.isupper() else "Ctitle" for form, cell in pairs]
    yield ["W" + form for form in forms]
    yield ["Ha" if form.isalpha() else "H" + _shape(form) for form in forms]
    for n in range(1, PREFIXES + 1):
        yield ["P" + form[:n] if len(form) >= n else "" for form in forms]
    for n in range(1, SUFFIXES + 1):
        yield ["S" + form[-n:] if len(form) >= n else "" for form in forms]


def _shape(form: str) -> str:
    return _DIGITS.sub("0", _LETTERS.sub("a", form))[:6]


def _whole(kind: str, fold: Callable[[str], str] = str) -> Field:
    return Field(1, lambda cells: [["" if c in ("_", "") else kind + fold(c) for c in cells]])


def _single_features(cells: list[str]) -> Iterator[tuple[str, ...]]:
    sets = ({"F" + f.strip() for f in c.split("|")} if c not in ("_", "") else () for c in cells)
    return islice(zip_longest(*map(sorted, sets), fillvalue=""), MAX_FEATS)


FORM_FIELD = Field(3 + PREFIXES + SUFFIXES, _form_features)
WORD_FIELDS = {
    FORM: FORM_FIELD,
    LEMMA: _whole("L", str.lower),
    UPOS: _whole("U"),
    XPOS: _whole("X"),
    FEATS: Field(MAX_FEATS, _single_features),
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
        self.numbers = dict(zip(features, count()))
        self._plain = plainer(keep="".join([f for f in features if f[:1] in "WPS"]))
        self._caches: dict[int, dict[str, bytes]] = {column: {} for column in fields}

    def _features_of(self, column: int, cells: Iterable[str]) -> Iterable[Iterable[str]]:
        # In a tag, `` and '' are not two ways to print one thing.
        plain = self._plain if column < UPOS else str
        spelled = [c if c.isascii() and c.isalnum() else plain(normalise(c)) for c in cells]
        return self.fields[column].features_of(spelled)

    def extended(self, columns: Mapping[int, list[str]]) -> "Vocabulary":
        """With the features of a treebank added. Those seen once stand in for unseen ones."""
        counts: Counter[str] = Counter()
        for column in self.fields:
            cells = Counter(columns[column])
            for slot in self._features_of(column, cells):
                for feature, times in zip(slot, cells.values(), strict=True):
                    counts[feature] += times
        new = [
            feature
            for feature, times in counts.most_common()
            if feature not in self.numbers and (times > 1 or feature[0] == "U")
        ]
        return Vocabulary(self.features + new[:MAX_FEATURES], self.fields)

    def encode(self, column_of: Callable[[int], Cells]) -> Ints:
        """[words, slots] feature numbers."""
        pairs = ((column, column_of(column)) for column in self.fields)
        return np.hstack([self._rows(c, values).take(codes, 0) for c, (values, codes) in pairs])

    def _rows(self, column: int, values: Sequence[str]) -> Ints:
        """Joining cached bytes builds the array without a Python step for each value."""
        cache, slots = self._caches[column], self.fields[column].slots
        packed = list(map(cache.get, values, repeat(b"")))
        if new := list(compress(values, map(not_, packed))):
            rows = np.zeros((len(new), slots), np.int32)
            for slot, features in enumerate(self._features_of(column, new)):
                rows[:, slot] = list(map(self.numbers.get, features, repeat(0)))
            found = dict(zip(new, rows.view(f"V{4 * slots}").ravel().tolist(), strict=True))
            packed = list(map(found.get, values, packed))
            if len(cache) >= CACHED_VALUES:
                cache.clear()
            cache.update(found)
        return np.frombuffer(b"".join(packed), np.int32).reshape(-1, slots)
