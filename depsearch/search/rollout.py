"""Roll-outs: the cost of a move is the loss of the parse that a policy makes after it.

Only differences between candidates matter. So they run side by side, a word at a time, and two
that reach the same configuration go on as one. Most have met within a few words.
"""

from typing import NamedTuple

import numpy as np

from depsearch.network.scorer import Scorer
from depsearch.runtime.arrays import Bools, Ints
from depsearch.runtime.jit import helper
from depsearch.search.policy import greedy_move
from depsearch.tasks.parse.systems.configuration import (
    NEXT,
    NONE,
    OFFSET,
    allocate,
    copy,
    is_final,
    same,
)
from depsearch.tasks.parse.systems.gold import MOVES, Gold, arc_loss, orphans
from depsearch.tasks.parse.systems.system import System, arc, has, reference
from depsearch.treebank import ROOT, UNKNOWN

HORIZON = 200  # steps; keeps a long sentence from taking quadratic time
BEST_LABEL = -1  # whichever the labeller picks; also the label of a move without an arc


class Candidates(NamedTuple):
    """The labelled actions to roll out from one configuration."""

    moves: Ints
    labels: Ints
    losses: Ints
    leaders: Ints  # the candidate that each one has joined, or itself
    steps: Ints
    configurations: Ints

    @staticmethod
    def allocate(most: int, longest: int) -> "Candidates":
        moves, labels, losses, leaders, steps = np.zeros((5, most), np.int32)
        return Candidates(moves, labels, losses, leaders, steps, allocate(longest, most))


@helper
def list_candidates(
    system: System, c: Ints, gold_labels: Ints, legal_labels: Bools, prune: bool, out: Candidates
) -> int:
    """Every legal labelled action or, pruned to gold labels (Straka et al. 2015), one a move."""
    count = 0
    for move in range(MOVES):
        if not has(system.legal(c), move):
            continue
        head, dependent = arc(system, c, move)
        allowed = legal_labels[int(head == ROOT)]
        if dependent == NONE or prune:
            label = UNKNOWN if dependent == NONE else gold_labels[c[OFFSET] + dependent - 1]
            out.moves[count] = move
            out.labels[count] = label if label != UNKNOWN and allowed[label] else BEST_LABEL
            count += 1
            continue
        for label in range(len(allowed)):
            if allowed[label]:
                out.moves[count], out.labels[count] = move, label
                count += 1
    return count


@helper
def roll_out(
    system: System, scorer: Scorer, c: Ints, gold: Gold, gold_labels: Ints,
    candidates: Candidates, count: int, reference_share: float,
) -> None:  # fmt: skip
    """Set each move's `gold.costs` to its best candidate's loss, up to a constant.

    Each step is the reference's with probability `reference_share`, and else the scorer's. Later
    arcs take their gold labels, so only a candidate's own label can be wrong.
    """
    for k in range(count):
        head, dependent = arc(system, c, candidates.moves[k])
        loss = arc_loss(gold, head, dependent)
        if dependent != NONE and gold.heads[dependent] == head:
            wanted = gold_labels[c[OFFSET] + dependent - 1]
            loss = int(wanted != UNKNOWN and candidates.labels[k] != wanted)
        candidates.losses[k], candidates.leaders[k], candidates.steps[k] = loss, k, 0
        copy(c, candidates.configurations[k])
        system.apply(candidates.configurations[k], candidates.moves[k])

    word, apart, longest = c[NEXT], count, 0
    while apart > 1 and longest < HORIZON:
        for k in range(count):
            if candidates.leaders[k] == k:
                _read_past(system, scorer, gold, candidates, count, k, word, reference_share)
                longest = max(longest, candidates.steps[k])
        apart = _merge(candidates, count)
        word += 1

    costs = gold.costs
    for move in range(MOVES):
        costs[move] = np.inf
    for k in range(count):
        loss = candidates.losses[k]
        if apart > 1:
            loss += orphans(candidates.configurations[candidates.leaders[k]], gold)
        costs[candidates.moves[k]] = min(costs[candidates.moves[k]], loss)


@helper
def _read_past(
    system: System, scorer: Scorer, gold: Gold, candidates: Candidates, count: int,
    leader: int, word: int, reference_share: float,
) -> None:  # fmt: skip
    """Run a candidate until it has read `word`, and charge its errors to all that joined it."""
    c, loss = candidates.configurations[leader], 0
    while c[NEXT] <= word and not is_final(c) and candidates.steps[leader] < HORIZON:
        if reference_share > 0 and np.random.random() < reference_share:
            move = reference(system, c, gold)
        else:
            move = greedy_move(system, scorer, c)
        head, dependent = arc(system, c, move)
        loss += arc_loss(gold, head, dependent)
        system.apply(c, move)
        candidates.steps[leader] += 1
    for k in range(count):
        if candidates.leaders[k] == leader:
            candidates.losses[k] += loss


@helper
def _merge(candidates: Candidates, count: int) -> int:
    """Join candidates that have met, and say how many are still apart."""
    leaders, configurations, apart = candidates.leaders, candidates.configurations, 0
    for k in range(count):
        if leaders[k] != k:
            leaders[k] = leaders[leaders[k]]
            continue
        for j in range(k):
            if leaders[j] == j and same(configurations[j], configurations[k]):
                leaders[k] = j
                break
        apart += int(leaders[k] == k)
    return apart
