"""The table of a scanned passage. What is not written to is copied as bytes, and never decoded."""

import numpy as np

from depsearch.runtime.arrays import Ints
from depsearch.runtime.jit import helper, kernel
from depsearch.treebank.scanner import Scan
from depsearch.treebank.table import Cells, Table

_TAB = ord("\t")


class Spliced(Table):
    def __init__(self, scan: Scan) -> None:
        super().__init__(scan.lengths, lambda column: _cells(scan, column))
        self.scan = scan

    def to_bytes(self) -> bytes:
        columns, written = zip(*sorted(self.written.items()), strict=True)
        pool = "".join("\t".join(cells.values) + "\t" for cells in written).encode()
        data = np.frombuffer(self.scan.text + b"\t" + pool, np.uint8)
        end = len(self.scan.text)
        bounds = end + np.flatnonzero(data[end:] == _TAB)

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
        result = np.empty((ends - starts).sum(), np.uint8)
        _concatenate(data, starts, ends, result)
        return result.tobytes()


def _cells(scan: Scan, column: int) -> Cells:
    data, starts, ends = scan.data, scan.edges[column] + 1, scan.edges[column + 1] + 1
    codes, firsts = np.empty((2, len(starts)), np.int64)
    slots = np.full(4 << len(starts).bit_length(), -1, np.int32)
    firsts = firsts[: _number(data, starts, ends, slots, codes, firsts)]
    joined = np.empty((ends[firsts] - starts[firsts]).sum(), np.uint8)
    _concatenate(data, starts[firsts], ends[firsts], joined)
    return Cells(joined[:-1].tobytes().decode().split(chr(joined[-1])), codes)


@kernel
def _concatenate(data: Ints, starts: Ints, ends: Ints, result: Ints) -> None:
    size = np.uint64(0)
    for i in range(len(starts)):
        for k in range(np.uint64(starts[i]), np.uint64(ends[i])):
            result[size] = data[k]
            size += np.uint64(1)


@kernel
def _number(data: Ints, starts: Ints, ends: Ints, slots: Ints, codes: Ints, firsts: Ints) -> int:
    """Give equal spans one code, by open addressing, and return the count of codes."""
    count, mask = 0, len(slots) - 1
    for i in range(len(starts)):
        key = 0
        for k in range(np.uint64(starts[i]), np.uint64(ends[i])):
            key = key * 263 + data[k]
        slot = (key * 0x2545F4914F6CDD1D >> 32) & mask
        while slots[slot] >= 0 and not _same(data, starts[firsts[slots[slot]]], starts[i], ends[i]):
            slot = (slot + 1) & mask
        if slots[slot] < 0:
            slots[slot], firsts[count] = count, i
            count += 1
        codes[i] = slots[slot]
    return count


@helper
def _same(data: Ints, other: int, start: int, end: int) -> bool:
    """A span ends in its separator, so one is never the start of another."""
    for k in range(np.uint64(end - start)):
        if data[np.uint64(other) + k] != data[np.uint64(start) + k]:
            return False
    return True
