"""A configuration is one array of integers, so that copying and comparing it are cheap.

    [ header | stack, bottom first ->    ...    <- returned words, front first ]

The buffer is the words returned to it by SWAP or unshift, followed by those never read. Arcs are
not kept: they are handed to the caller as they are built. Words count from 1.
"""

import numpy as np

from depsearch.runtime.arrays import Ints
from depsearch.runtime.jit import helper, inline
from depsearch.treebank import ROOT

NONE = -1  # no word

# NEXT is the first unread word; OFFSET is the number of words before the sentence in its batch.
DEPTH, NEXT, RETURNED, SWAPS, LENGTH, OFFSET, HEADER = range(7)


def allocate(longest: int, *shape: int) -> Ints:
    """Room for an array of configurations of sentences of up to `longest` words."""
    return np.empty((*shape, HEADER + longest), np.int32)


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
        return int(c[HEADER + c[DEPTH] - 1 - i] >> 1)
    return ROOT if i == c[DEPTH] else NONE


@inline
def has_head(c: Ints, i: int) -> bool:
    """Whether the word i places below the top was attached as it was pushed."""
    return bool(i < c[DEPTH] and c[HEADER + c[DEPTH] - 1 - i] & 1 == 1)


@inline
def buffer(c: Ints, i: int) -> int:
    if i < c[RETURNED]:
        return int(c[len(c) - c[RETURNED] + i])
    return int(c[NEXT] + i - c[RETURNED]) if i < buffer_size(c) else NONE


@inline
def shift(c: Ints, attached: bool) -> None:
    """Move the buffer's front onto the stack."""
    c[HEADER + c[DEPTH]] = 2 * buffer(c, 0) + int(attached)
    c[DEPTH] += 1
    if c[RETURNED]:
        c[RETURNED] -= 1
    else:
        c[NEXT] += 1


@inline
def remove(c: Ints, i: int) -> int:
    """Take out the stack's top (0) or the word below it (1)."""
    word = stack(c, i)
    c[DEPTH] -= 1
    c[HEADER + c[DEPTH] - i] = c[HEADER + c[DEPTH]]
    return word


@inline
def put_back(c: Ints, word: int) -> None:
    c[RETURNED] += 1
    c[len(c) - c[RETURNED]] = word


@helper
def copy(source: Ints, target: Ints) -> None:
    for i in range(HEADER + source[DEPTH]):
        target[i] = source[i]
    for i in range(1, source[RETURNED] + 1):
        target[len(target) - i] = source[len(source) - i]


@helper
def same(a: Ints, b: Ints) -> bool:
    """Whether stack and buffer agree, so that a policy would go on alike from both."""
    if a[DEPTH] != b[DEPTH] or a[NEXT] != b[NEXT] or a[RETURNED] != b[RETURNED]:
        return False
    for i in range(HEADER + a[DEPTH] - 1, HEADER - 1, -1):
        if a[i] != b[i]:
            return False
    for i in range(a[RETURNED]):  # noqa: SIM110 (numba has no `all` of a generator)
        if buffer(a, i) != buffer(b, i):
            return False
    return True
