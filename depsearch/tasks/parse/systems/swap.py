"""Arc-standard with SWAP (Nivre 2009), which builds non-projective trees.

On the gold path the reference is the lazy oracle of Nivre, Kuhlmann and Hall (2009). Off it no
exact oracle is known to be tractable, so, after de Lhoneux, Stymne and Nivre (2017), the
projective order decides swaps and counts of lost arcs decide the rest.
"""

from typing import NamedTuple

from depsearch.runtime.arrays import Floats, Ints
from depsearch.runtime.jit import helper, methods
from depsearch.tasks.parse.systems import arc_standard
from depsearch.tasks.parse.systems.configuration import (
    DEPTH,
    LENGTH,
    NEXT,
    NONE,
    RETURNED,
    SWAPS,
    buffer,
    put_back,
    remove,
    stack,
)
from depsearch.tasks.parse.systems.gold import Gold
from depsearch.tasks.parse.systems.survey import (
    ON_STACK,
    Survey,
    head_place,
)
from depsearch.tasks.parse.systems.system import LEFT, MOVES, RIGHT, SHIFT, SWAP, SWAPS_PER_WORD
from depsearch.treebank import ROOT, UNKNOWN


@methods
class Swap(NamedTuple):
    """SWAP puts s1 back in the buffer, if s1 precedes s0 in the sentence."""

    exact: bool = False
    moves: int = MOVES

    def focus(self, c: Ints) -> tuple[int, int, int, int]:
        return arc_standard.focus(c)

    def legal(self, c: Ints) -> int:
        moves = arc_standard.legal(c)
        if c[DEPTH] > 1 and stack(c, 1) < stack(c, 0) and c[SWAPS] < SWAPS_PER_WORD * c[LENGTH]:
            moves |= 1 << SWAP
        return moves

    def apply(self, c: Ints, move: int) -> None:
        if move == SWAP:
            put_back(c, remove(c, 1))
            c[SWAPS] += 1
        else:
            arc_standard.apply(c, move)

    def prepare(self, gold: Gold, survey: Survey, length: int) -> None:
        parents, one, other = survey.scratch[0], survey.scratch[1], survey.scratch[2]
        complete_tree(gold.heads, length, parents)
        projective_order(parents, length, gold.order, one, other)
        projective_components(parents, length, gold.component, one, other)
        gold.least_order[length + 1] = length + 1
        for word in range(length, 0, -1):
            gold.least_order[word] = min(gold.order[word], gold.least_order[word + 1])

    def has_costs(self, c: Ints) -> bool:
        return True

    def oracle(self, c: Ints, gold: Gold, survey: Survey, costs: Floats) -> None:
        arc_standard.estimate_costs(c, gold, survey, costs)
        s0, s1, b0 = stack(c, 0), stack(c, 1), buffer(c, 0)
        costs[SWAP] = 1
        if s1 < s0 and gold.order[s0] < gold.order[s1]:
            lazy = b0 != NONE and gold.component[s0] == gold.component[b0]
            costs[SHIFT], costs[SWAP] = int(not lazy), int(lazy)
        elif will_be_passed(c, gold, s0):
            costs[SHIFT] = 0
        elif min(costs[LEFT], costs[RIGHT], costs[SHIFT]) > 0 and reaches_past(
            gold, survey, s0, s1
        ):
            costs[SWAP] = 0  # an earlier error left s1 in the way


@helper
def will_be_passed(c: Ints, gold: Gold, word: int) -> bool:
    """Whether a later word of the buffer has yet to be swapped in front of this one."""
    for i in range(min(c[RETURNED], arc_standard.FAR)):
        if buffer(c, i) > word and gold.order[buffer(c, i)] < gold.order[word]:
            return True
    return bool(gold.least_order[c[NEXT]] < gold.order[word])


@helper
def reaches_past(gold: Gold, survey: Survey, s0: int, s1: int) -> bool:
    """Whether a gold arc joins s0 to a word below s1."""
    if head_place(survey, gold, s0) == ON_STACK and gold.heads[s0] != s1:
        return True
    return bool(survey.behind[s0] > int(gold.heads[s1] == s0))


@helper
def complete_tree(heads: Ints, length: int, parents: Ints) -> None:
    """Hang each fragment with an unknown head from the word before it, which needs no swap."""
    for word in range(length + 1):
        parents[word] = NONE
    for word in range(1, length + 1):
        climber = word
        while climber > ROOT and parents[climber] == NONE:
            parents[climber] = word - 1 if heads[climber] == UNKNOWN else heads[climber]
            climber = heads[climber]


@helper
def projective_order(parents: Ints, length: int, order: Ints, child: Ints, sibling: Ints) -> None:
    """Rank the words by an in-order walk of the tree."""
    for word in range(length + 1):
        order[word] = child[word] = NONE
    for word in range(length, 0, -1):
        sibling[word] = child[parents[word]]
        child[parents[word]] = word
    word, rank = ROOT, 0
    while word != NONE:
        visit = child[word]
        if order[word] == NONE and (visit == NONE or visit > word):
            order[word] = rank
            rank += 1
        elif visit != NONE:
            child[word] = sibling[visit]
            word = visit
        else:
            word = parents[word]


@helper
def projective_components(
    parents: Ints, length: int, component: Ints, awaited: Ints, tops: Ints
) -> None:
    """Number the maximal projective components: the spans that parse without any swap."""
    for word in range(length + 1):
        awaited[word] = 0
    for word in range(1, length + 1):
        awaited[parents[word]] += 1
    depth = 0
    for word in range(1, length + 1):
        tops[depth] = word
        depth += 1
        while depth > 1:
            left, right = tops[depth - 2], tops[depth - 1]
            if parents[left] == right and awaited[left] == 0:
                tops[depth - 2] = right
            elif parents[right] != left or awaited[right] != 0:
                break
            awaited[tops[depth - 2]] -= 1
            depth -= 1
        component[word] = depth
    # A word ends up in the lowest stack item that any later word merges it into.
    for word in range(length - 1, 0, -1):
        component[word] = min(component[word], component[word + 1])
