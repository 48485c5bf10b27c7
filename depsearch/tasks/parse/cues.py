"""What the move scorer sees of a configuration: four words, and head selection's view of them."""

from typing import NamedTuple

import numpy as np

from depsearch.network.layer import SPECIAL_ROWS
from depsearch.runtime.arrays import Floats, Ints, Real
from depsearch.runtime.jit import inline, kernel
from depsearch.tasks.parse.head_selection import REACH, probability
from depsearch.tasks.parse.systems.configuration import NEXT, OFFSET, RETURNED, has_head
from depsearch.treebank import ROOT

FOCUS, CUES = 4, 16
HEAD_AHEAD, DEPENDENTS_AHEAD = range(2)
ZERO = np.float32(0)


class Marginals(NamedTuple):
    """Head selection's probabilities. They are inputs here, and learn from their own loss alone."""

    arcs: Floats  # [words, 2 * REACH + 1]
    ahead: Floats  # [words, 2, REACH + 1]: summed over the words more than k places ahead

    @staticmethod
    def of(arcs: Floats, starts: Ints) -> "Marginals":
        ahead = np.zeros((len(arcs), 2, REACH + 1), arcs.dtype)
        _sum_ahead(arcs, starts, ahead)
        return Marginals(arcs, ahead)


@kernel
def _sum_ahead(arcs: Floats, starts: Ints, ahead: Floats) -> None:
    for i in range(len(starts) - 1):
        for word in range(starts[i], starts[i + 1]):
            head = dependents = ZERO
            for k in range(min(REACH, starts[i + 1] - 1 - word), 0, -1):
                head += arcs[word, REACH + k]
                dependents += arcs[word + k, REACH - k]
                ahead[word, HEAD_AHEAD, k - 1] = head
                ahead[word, DEPENDENTS_AHEAD, k - 1] = dependents


@inline
def _beyond(ahead: Floats, offset: int, word: int, last: int, kind: int) -> Real:
    """That a word has its head, or some dependent, beyond the word `last`."""
    if word <= ROOT:
        return ZERO
    return np.float32(min(ahead[offset + word - 1, kind, min(last - word, REACH)], np.float32(1.5)))


@inline
def row_of(offset: int, word: int) -> int:
    return SPECIAL_ROWS - 1 + word + (offset if word > ROOT else 0)


@inline
def of_focus(
    focus: tuple[int, int, int, int], offset: int, arcs: Floats
) -> tuple[tuple[int, ...], tuple[Real, ...]]:
    """The four words' rows, and the probabilities that the middle two have their heads there."""
    before, left, right, after = focus
    rows = (
        row_of(offset, before),
        row_of(offset, left),
        row_of(offset, right),
        row_of(offset, after),
    )
    return rows, (
        probability(arcs, offset, right, left),
        probability(arcs, offset, left, right),
        probability(arcs, offset, before, left),
        probability(arcs, offset, before, right),
        probability(arcs, offset, after, left),
        probability(arcs, offset, after, right),
    )


@inline
def features_of(
    c: Ints, focus: tuple[int, int, int, int], marginals: Marginals
) -> tuple[tuple[int, ...], tuple[Real, ...]]:
    (before, left, right, after), (arcs, ahead) = focus, marginals
    offset, last = c[OFFSET], max(c[NEXT] - 1, right)
    rows, near = of_focus(focus, offset, arcs)
    others = (
        probability(arcs, offset, right, before),
        probability(arcs, offset, right, after),
        _beyond(ahead, offset, left, last, HEAD_AHEAD),
        _beyond(ahead, offset, right, last, HEAD_AHEAD),
        _beyond(ahead, offset, before, last, DEPENDENTS_AHEAD),
        _beyond(ahead, offset, left, last, DEPENDENTS_AHEAD),
        _beyond(ahead, offset, right, last, DEPENDENTS_AHEAD),
        np.float32(has_head(c, 0) or left > right),
        np.float32(c[RETURNED] > 0),
        np.float32(right - left == 1),
    )
    return rows, near + others
