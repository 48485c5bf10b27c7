"""Finding many pieces of one string in a list of features, without making a string of any."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from depsearch.runtime.arrays import Ints, offsets
from depsearch.runtime.jit import helper, kernel


class Spans(NamedTuple):
    """A feature is its slot's kind, which is a letter, and then a span. An empty span is none."""

    kinds: str
    text: str
    starts: Ints  # [cells, slots]
    ends: Ints

    @staticmethod
    def of(kind: str, strings: Sequence[str], slots: int = 1) -> "Spans":
        bounds = offsets(np.fromiter(map(len, strings), np.int64, len(strings)))
        starts, ends = bounds[:-1].reshape(-1, slots), bounds[1:].reshape(-1, slots)
        return Spans(kind * slots, "".join(strings), starts, ends)

    def features(self) -> list[list[str]]:
        """Each cell's."""
        return [
            [kind + self.text[a:b] for kind, a, b in zip(self.kinds, *own, strict=True) if a < b]
            for own in zip(self.starts.tolist(), self.ends.tolist(), strict=True)
        ]


class Lookup:
    """A hash table. Two features share a 64-bit hash too rarely to matter."""

    def __init__(self, features: Sequence[str]) -> None:
        whole = Spans.of("", features)
        self.table = np.zeros((2 << len(features).bit_length(), 2), np.int64)
        _insert(self.table, _letters(whole.text), whole.starts.ravel(), whole.ends.ravel())

    def __call__(self, spans: Spans) -> Ints:
        """[cells, slots] places in the list, or 0."""
        numbers = np.zeros(spans.starts.shape, np.int32)
        kinds, text = _letters(spans.kinds), _letters(spans.text)
        _find(self.table, kinds, text, spans.starts, spans.ends, numbers)
        return numbers


def _letters(text: str) -> Ints:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)


@helper
def _slot(table: Ints, kind: int, letters: Ints) -> tuple[int, int]:
    """Where a feature is or belongs, and its hash."""
    key = np.int64(kind)
    for k in range(len(letters)):
        key = key * 0x2545F4914F6CDD1D + letters[k] + 1
    slot = (key * 0x2545F4914F6CDD1D >> 32) & (len(table) - 1)
    while table[slot, 1] and table[slot, 0] != key:
        slot = (slot + 1) & (len(table) - 1)
    return int(slot), int(key)


@kernel
def _insert(table: Ints, text: Ints, starts: Ints, ends: Ints) -> None:
    for number in range(1, len(starts)):
        slot, key = _slot(table, text[starts[number]], text[starts[number] + 1 : ends[number]])
        table[slot, 0], table[slot, 1] = key, number


@kernel
def _find(table: Ints, kinds: Ints, text: Ints, starts: Ints, ends: Ints, numbers: Ints) -> None:
    for i in range(len(starts)):
        for k in range(len(kinds)):
            if starts[i, k] < ends[i, k]:
                numbers[i, k] = table[_slot(table, kinds[k], text[starts[i, k] : ends[i, k]])[0], 1]
