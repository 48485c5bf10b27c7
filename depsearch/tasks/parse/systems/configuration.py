"""A configuration is one array of integers.

    [ header | stack, bottom first ->    ...    <- returned words, front first ]

The buffer is the words returned to it by SWAP or unshift, followed by those never read. Arcs are
not kept: they are handed to the caller as they are built. Words count from 1.

A cell's high bits are a hash of all the cells under it. So two configurations are compared by
their tops alone, and copying one onto another takes only as long as they differ.
"""

import numpy as np

from depsearch.runtime.arrays import Ints
from depsearch.runtime.jit import helper, inline
from depsearch.treebank import ROOT

NONE = -1  # no word

# NEXT is the first unread word; OFFSET is the number of words before the sentence in its batch.
DEPTH, NEXT, RETURNED, SWAPS, LENGTH, OFFSET, HEADER = range(7)

_VALUE = (1 << 16) - 1  # of a cell: twice its word, plus 1 if that has a head
_HASH = (1 << 63) - 1 - _VALUE


def allocate(longest: int) -> Ints:
    return np.zeros(HEADER + longest, np.int64)


@helper
def start(c: Ints, offset: int, length: int) -> None:
    c[DEPTH] = c[RETURNED] = c[SWAPS] = 0
    c[NEXT], c[LENGTH], c[OFFSET] = 1, length, offset


@inline
def buffer_size(c: Ints) -> int:
    return int(c[RETURNED] + c[LENGTH] + 1 - c[NEXT])


@inline
def is_final(c: Ints) -> bool:
    return bool(c[DEPTH] + buffer_size(c) == 0)


@inline
def stack(c: Ints, i: int) -> int:
    """The word i places below the top. The root lies under the last word."""
    if i < c[DEPTH]:
        return int((c[HEADER + c[DEPTH] - 1 - i] & _VALUE) >> 1)
    return ROOT if i == c[DEPTH] else NONE


@inline
def has_head(c: Ints, i: int) -> bool:
    """Whether the word i places below the top was attached as it was pushed."""
    return bool(i < c[DEPTH] and c[HEADER + c[DEPTH] - 1 - i] & 1 == 1)


@inline
def buffer(c: Ints, i: int) -> int:
    if i < c[RETURNED]:
        return int((c[len(c) - c[RETURNED] + i] & _VALUE) >> 1)
    return int(c[NEXT] + i - c[RETURNED]) if i < buffer_size(c) else NONE


@inline
def _cell(under: int, value: int) -> int:
    return int(under ^ under >> 29) * 0x2545F4914F6CDD1D & _HASH | int(value)


@inline
def _push(c: Ints, value: int) -> None:
    top = HEADER + c[DEPTH]
    c[top] = _cell(c[top - 1] if c[DEPTH] else 0, value)
    c[DEPTH] += 1


@inline
def shift(c: Ints, attached: bool) -> None:
    """Move the buffer's front onto the stack."""
    _push(c, 2 * buffer(c, 0) + int(attached))
    if c[RETURNED]:
        c[RETURNED] -= 1
    else:
        c[NEXT] += 1


@inline
def remove(c: Ints, i: int) -> int:
    """Take out the stack's top (0) or the word below it (1)."""
    word, top = stack(c, i), c[HEADER + c[DEPTH] - 1] & _VALUE
    c[DEPTH] -= 1 + i
    if i:
        _push(c, top)
    return word


@inline
def put_back(c: Ints, word: int) -> None:
    front = len(c) - c[RETURNED]
    c[front - 1] = _cell(c[front] if c[RETURNED] else 0, 2 * word)
    c[RETURNED] += 1


@inline
def shared(a: Ints, b: Ints) -> tuple[int, int]:
    """How many of the lowest stack items agree, and how many of the last returned words."""
    depth, returned = min(a[DEPTH], b[DEPTH]), min(a[RETURNED], b[RETURNED])
    while depth and a[HEADER + depth - 1] != b[HEADER + depth - 1]:
        depth -= 1
    while returned and a[len(a) - returned] != b[len(b) - returned]:
        returned -= 1
    return depth, returned


@helper
def copy(source: Ints, target: Ints) -> None:
    depth, returned = shared(source, target)
    for i in range(HEADER):
        target[i] = source[i]
    for i in range(HEADER + depth, HEADER + source[DEPTH]):
        target[i] = source[i]
    for i in range(returned + 1, source[RETURNED] + 1):
        target[len(target) - i] = source[len(source) - i]


@helper
def same(a: Ints, b: Ints) -> bool:
    """Whether stack and buffer agree."""
    if a[DEPTH] != b[DEPTH] or a[NEXT] != b[NEXT] or a[RETURNED] != b[RETURNED]:
        return False
    return shared(a, b) == (a[DEPTH], a[RETURNED])
