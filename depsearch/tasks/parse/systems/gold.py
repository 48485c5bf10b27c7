"""The gold tree as the oracles see it, with their working space."""

from typing import NamedTuple

import numpy as np

from depsearch.runtime.arrays import Floats, Ints
from depsearch.runtime.jit import helper, inline
from depsearch.tasks.parse.systems.configuration import (
    DEPTH,
    LENGTH,
    buffer,
    buffer_size,
    has_head,
    stack,
)
from depsearch.treebank import ROOT, UNKNOWN

MOVES = 4
TABLE_SIDE = 32  # the most stack items, and reduced buffer items, of arc-standard's exact oracle

GONE, IN_BUFFER, ON_STACK, ATTACHED = range(4)  # ATTACHED: on the stack, with a head


class Gold(NamedTuple):
    """Arrays indexed by word, reused from sentence to sentence."""

    heads: Ints
    place: Ints  # this and the next two describe the configuration last surveyed
    behind: Ints  # gold dependents that are on the stack, still headless
    ahead: Ints  # gold dependents that are in the buffer
    order: Ints  # this and the next are for swap
    component: Ints
    scratch: Ints  # [3, words]
    table: Ints  # for arc-standard
    costs: Floats  # [MOVES], where an oracle leaves its answer

    @staticmethod
    def allocate(longest: int) -> "Gold":
        heads, place, behind, ahead, order, component = np.zeros((6, longest + 1), np.int32)
        scratch = np.zeros((3, longest + 8), np.int32)
        table = np.zeros((TABLE_SIDE + 1, 2 * TABLE_SIDE + 2), np.int32)
        costs = np.zeros(MOVES, np.float32)
        return Gold(heads, place, behind, ahead, order, component, scratch, table, costs)


@helper
def survey(c: Ints, gold: Gold) -> None:
    """Note where each word is, and where the dependents that it still awaits are."""
    for word in range(c[LENGTH] + 1):
        gold.place[word] = GONE
        gold.behind[word] = gold.ahead[word] = 0
    for i in range(c[DEPTH]):
        word = stack(c, i)
        gold.place[word] = ATTACHED if has_head(c, i) else ON_STACK
        if gold.place[word] == ON_STACK and gold.heads[word] != UNKNOWN:
            gold.behind[gold.heads[word]] += 1
    for i in range(buffer_size(c)):
        word = buffer(c, i)
        gold.place[word] = IN_BUFFER
        if gold.heads[word] != UNKNOWN:
            gold.ahead[gold.heads[word]] += 1


@inline
def head_place(gold: Gold, word: int) -> int:
    """Where a word's gold head is. The root and an unknown head are nowhere: GONE."""
    return int(gold.place[max(gold.heads[word], ROOT)])


@inline
def is_free(gold: Gold, word: int) -> bool:
    """Whether every head is as good as another for a word: its own is unknown or gone."""
    return bool(gold.heads[word] != ROOT and head_place(gold, word) == GONE)


@inline
def arc_loss(gold: Gold, head: int, dependent: int) -> int:
    """1 for a wrong arc; 0 for a right one, an unknown one, or none."""
    return int(dependent > ROOT and UNKNOWN != gold.heads[dependent] != head)


@helper
def orphans(c: Ints, gold: Gold) -> int:
    """The headless words whose gold head is gone: errors that are certain but not yet made."""
    survey(c, gold)
    count = 0
    for word in range(1, c[LENGTH] + 1):
        if gold.place[word] == GONE:
            count += gold.behind[word] + gold.ahead[word]
    return count
