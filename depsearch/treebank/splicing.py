"""The table of a scanned passage. What is not written to is copied as bytes, and never decoded."""

from typing import Any

import numpy as np

from depsearch.runtime.arrays import Ints
from depsearch.runtime.jit import inline, kernel
from depsearch.treebank.scanner import PADDING, Scan
from depsearch.treebank.table import Cells, Table

_TAB = ord("\t")


class Spliced(Table):
    def __init__(self, scan: Scan) -> None:
        super().__init__(scan.lengths, lambda column: _cells(scan, column))
        self.scan = scan

    def to_bytes(self) -> bytes:
        columns, written = zip(*sorted(self.written.items()), strict=True)
        pool = "".join("\t".join(cells.values) + "\t" for cells in written).encode()
        end, pool = len(self.scan.text) - len(PADDING), b"\t" + pool + PADDING
        bounds = len(self.scan.text) + np.flatnonzero(np.frombuffer(pool, np.uint8) == _TAB)

        # The pieces of the result: what lies before each new cell, and that cell.
        starts, ends = np.empty((2, 2 * len(columns) * len(self.scan.lines) + 1), np.int64)
        starts[0], ends[-1], step = 1, end, 2 * len(columns)
        for i, (column, (values, codes)) in enumerate(zip(columns, written, strict=True)):
            ends[2 * i : -1 : step] = self.scan.edges[column] + 1
            starts[2 * i + 1 :: step], ends[2 * i + 1 :: step] = (
                bounds[codes] + 1,
                bounds[codes + 1],
            )
            starts[2 * i + 2 :: step] = self.scan.edges[column + 1]
            bounds = bounds[len(values) :]
        return _concatenate(_by_eights(self.scan.text + pool), starts, ends)


def _cells(scan: Scan, column: int) -> Cells:
    """Each cell is taken with the separator after it."""
    data, starts, ends = _by_eights(scan.text), scan.edges[column] + 1, scan.edges[column + 1] + 1
    codes, firsts = np.empty((2, len(starts)), np.int64)
    slots = np.full(2 << len(starts).bit_length(), -1, np.int32)
    firsts = firsts[: _number(data, starts, ends, slots, codes, firsts)]
    joined = _concatenate(data, starts[firsts], ends[firsts]).decode()
    return Cells(joined[:-1].split(joined[-1]), codes)


def _by_eights(data: Any) -> Ints:
    """The eight bytes from each place on, as one number. `data` ends in PADDING."""
    return np.ndarray(len(data) - len(PADDING) + 1, np.uint64, data, strides=(1,))


def _concatenate(data: Ints, starts: Ints, ends: Ints) -> bytes:
    result = np.empty((size := (ends - starts).sum()) + len(PADDING), np.uint8)
    _copy(data, starts, ends, _by_eights(result))
    return result[:size].tobytes()


@kernel
def _copy(data: Ints, starts: Ints, ends: Ints, result: Ints) -> None:
    size = 0
    for i in range(len(starts)):
        for k in range(0, ends[i] - starts[i], 8):
            result[size + k] = data[starts[i] + k]
        size += ends[i] - starts[i]


@kernel
def _number(data: Ints, starts: Ints, ends: Ints, slots: Ints, codes: Ints, firsts: Ints) -> int:
    """Give equal spans one code, by open addressing, and return the count of codes."""
    count, mask = 0, len(slots) - 1
    for i in range(len(starts)):
        key, size = 0, ends[i] - starts[i]
        for k in range(0, size, 8):
            key = (key ^ key >> 29 ^ _first(data[starts[i] + k], size - k)) * 0x2545F4914F6CDD1D
        slot = ((key ^ key >> 29) * 0x2545F4914F6CDD1D >> 32) & mask
        while slots[slot] >= 0 and not _same(data, starts[firsts[slots[slot]]], starts[i], size):
            slot = (slot + 1) & mask
        if slots[slot] < 0:
            slots[slot], firsts[count] = count, i
            count += 1
        codes[i] = slots[slot]
    return count


@inline
def _first(eight: int, count: int) -> int:
    """So many of the bytes, on a little-endian machine."""
    return int(np.int64(eight) << 8 * max(8 - count, 0))


@inline
def _same(data: Ints, one: int, other: int, size: int) -> bool:
    """A span ends in its separator, so one is never the start of another."""
    difference = 0
    for k in range(0, size, 8):
        difference |= _first(data[one + k] ^ data[other + k], size - k)
    return difference == 0
