"""From the cells of a word to a row of feature numbers.

0 stands for no feature. So a cell that is `_`, unknown to the model or hidden in training looks
the same to the network, and one model serves input with any of the tag columns.
"""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from itertools import chain
from operator import ne
from typing import NamedTuple, TypeAlias

import numpy as np

from depsearch.network.lookup import Lookup, Spans
from depsearch.network.typography import plainer
from depsearch.runtime.arrays import Ints
from depsearch.treebank import FEATS, FORM, LEMMA, UPOS, XPOS, normalise_all
from depsearch.treebank.table import Cells

MAX_FEATS = 14
MAX_FEATURES = 70_000  # keeps a model small, however large its treebank

_PREFIXES, _SUFFIXES = np.arange(1, 5), np.arange(1, 6)  # their lengths
_FORM_KINDS = "CWH" + "P" * len(_PREFIXES) + "S" * len(_SUFFIXES)
_LETTERS, _DIGITS = re.compile(r"[^\W\d]+"), re.compile(r"\d+")


class Field(NamedTuple):
    slots: int
    spans_of: Callable[[list[str]], Spans]


Fields: TypeAlias = Mapping[int, Field]  # by column; the form's comes first


def _form_spans(cells: list[str]) -> Spans:
    """The case, the word, its shape, and its prefixes and suffixes."""
    forms = list(map(str.lower, cells))
    odd = np.flatnonzero(~np.fromiter(map(str.isalpha, forms), np.bool_, len(forms)))
    capitals = np.flatnonzero(np.fromiter(map(ne, forms, cells), np.bool_, len(forms)))
    shapes = [_shape(forms[i]) for i in odd.tolist()]
    _, text, firsts, lasts = Spans.of("", ["", "a", "title", "upper", *forms, *shapes])
    whole = np.tile([0, 0, 1], (len(forms), 1))
    whole[capitals, 0] = [2 + cells[i].isupper() for i in capitals.tolist()]
    whole[:, 1] = 4 + np.arange(len(forms))
    whole[odd, 2] = 4 + len(forms) + np.arange(len(odd))
    starts, ends = firsts.ravel()[whole], lasts.ravel()[whole]
    start, end = starts[:, 1:2], ends[:, 1:2]
    prefixes, suffixes = (n * (n <= end - start) for n in (_PREFIXES, _SUFFIXES))
    starts = np.hstack([starts, start.repeat(len(_PREFIXES), 1), end - suffixes])
    ends = np.hstack([ends, start + prefixes, end.repeat(len(_SUFFIXES), 1)])
    return Spans(_FORM_KINDS, text, starts, ends)


@lru_cache(1 << 12)
def _shape(form: str) -> str:
    return _DIGITS.sub("0", _LETTERS.sub("a", form))[:6]


def whole_cell(kind: str, fold: Callable[[str], str] = str) -> Field:
    return Field(1, lambda cells: Spans.of(kind, ["" if c == "_" else fold(c) for c in cells]))


@lru_cache(1 << 12)
def _single_features(cell: str) -> list[str]:
    features = [] if cell == "_" else sorted({feature.strip() for feature in cell.split("|")})
    return [*features, *[""] * MAX_FEATS][:MAX_FEATS]


def _feature_spans(cells: list[str]) -> Spans:
    return Spans.of("F", list(chain.from_iterable(map(_single_features, cells))), MAX_FEATS)


FORM_FIELD = Field(len(_FORM_KINDS), _form_spans)
WORD_FIELDS = {
    FORM: FORM_FIELD,
    LEMMA: whole_cell("L", str.lower),
    UPOS: whole_cell("U"),
    XPOS: whole_cell("X"),
    FEATS: Field(MAX_FEATS, _feature_spans),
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
        self.features, self.fields, self._lookup = list(features), fields, Lookup(features)
        self._plain = plainer(keep="".join([f for f in features if f[:1] in "WPS"]))

    def _spans(self, column: int, cells: Sequence[str]) -> Spans:
        # In a tag, `` and '' are not two ways to print one thing.
        spelled = normalise_all(cells, self._plain if column < UPOS else str)
        return self.fields[column].spans_of(spelled)

    def extended(self, columns: Mapping[int, list[str]], most: int = MAX_FEATURES) -> "Vocabulary":
        """With the features of a treebank added. Those seen once stand in for unseen ones."""
        counts: Counter[str] = Counter()
        for column in self.fields:
            cells = Counter(columns[column])
            found = self._spans(column, list(cells)).features()
            for features, count in zip(found, cells.values(), strict=True):
                for feature in features:
                    counts[feature] += count
        old = set(self.features)
        new = [f for f, n in counts.most_common() if f not in old and (n > 1 or f[0] == "U")]
        return Vocabulary(self.features + new[: max(0, most)], self.fields)

    def encode(self, column_of: Callable[[int], Cells]) -> Ints:
        """[words, slots] feature numbers."""
        parts: list[Ints] = []
        for column, field in self.fields.items():
            values, codes = column_of(column)
            if values == ["_"] and column != FORM:
                parts.append(np.zeros((len(codes), field.slots), np.int32))
            else:
                parts.append(self._lookup(self._spans(column, values)).take(codes, axis=0))
        return np.hstack(parts)
