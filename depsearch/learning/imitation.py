"""Learning to search: roll in to configurations, cost their moves, and learn from the costs.

Static training, DAgger, LOLS, SEARN and the search-based oracle are plans for the one loop.
"""

from typing import NamedTuple

import numpy as np

from depsearch.learning.lesson import (
    CANDIDATES,
    CONFIGURATIONS,
    COVERED,
    LOSS,
    Lesson,
    begin_sentence,
    learn,
    right_moves,
)
from depsearch.learning.losses import CSOAA, HINGE, LOG, apply_loss
from depsearch.network.scorer import Scorer, Scores, score
from depsearch.runtime.arrays import Bools, Ints
from depsearch.runtime.jit import helper, kernel
from depsearch.search.policy import best, make, sample
from depsearch.search.rollout import Candidates, list_candidates, roll_out
from depsearch.tasks.parse.systems import System
from depsearch.tasks.parse.systems.configuration import LENGTH, is_final
from depsearch.tasks.parse.systems.gold import MOVES
from depsearch.tasks.parse.systems.system import cheapest, first, has, is_forced, optimal_moves

STATIC, ORACLE, ROLL_OUT = range(3)  # where costs come from
POLICY, CHEAPEST = range(2)  # what the roll-in follows, when not the reference

# Swap's reference can undo most detours, so after its roll-outs nearly every move ties, and the
# policy would drift into swapping at random. Less than one error is added to all but its own moves.
TIE_BREAK = 0.5


class Plan(NamedTuple):
    costs: int
    loss: int = LOG
    follow: int = POLICY
    reference_in: float = 0.0  # the share of roll-in steps that the reference takes
    reference_out: float = 0.0  # the share of roll-outs, or with `each_step` of their steps
    each_step: bool = False
    prune: bool = True


def static_plan(loss: int = LOG) -> Plan:
    return Plan(STATIC, loss, follow=CHEAPEST)


def dagger_plan(loss: int = LOG) -> Plan:
    return Plan(ORACLE, loss, reference_out=1.0)


def imitate(
    system: System, lesson: Lesson, actor: Scorer, plan: Plan, sentences: Ints,
    legal_labels: Bools, seed: int,
) -> None:  # fmt: skip
    """Learn from some sentences of a lesson. `actor` is the policy that rolls in and out."""
    most = MOVES if plan.prune else MOVES + 2 * legal_labels.shape[1]
    candidates = Candidates.allocate(most, int(lesson.starts[1]))
    _imitate(system, lesson, actor, plan, sentences, legal_labels, candidates, seed)


@kernel
def _imitate(
    system: System, lesson: Lesson, actor: Scorer, plan: Plan, sentences: Ints,
    legal_labels: Bools, candidates: Candidates, seed: int,
) -> None:  # fmt: skip
    np.random.seed(seed)
    for i in sentences:
        _imitate_sentence(system, lesson, actor, plan, i, legal_labels, candidates)


@helper
def _imitate_sentence(
    system: System, lesson: Lesson, actor: Scorer, plan: Plan, i: int,
    legal_labels: Bools, candidates: Candidates,
) -> None:  # fmt: skip
    c, gold, totals = lesson.c, lesson.gold, lesson.tally.totals
    complete = begin_sentence(system, lesson, i)
    totals[COVERED] += c[LENGTH]
    while not is_final(c):
        legal = system.legal(c)
        if is_forced(legal):
            make(system, c, first(legal), lesson.built)
            continue

        share = plan.reference_out
        if not plan.each_step:  # drawn once, for all the candidates
            share = 1.0 if np.random.random() < share else 0.0
        no_need_to_step = plan.costs == ORACLE or (share == 1 and system.exact and plan.prune)
        if plan.costs == STATIC:
            right = right_moves(system, c, gold, complete)
            for move in range(MOVES):
                gold.costs[move] = 0 if has(right, move) else 1
        elif no_need_to_step and system.has_costs(c):
            system.oracle(c, gold)
        else:
            count = list_candidates(system, c, lesson.labels, legal_labels, plan.prune, candidates)
            breaks_ties = plan.reference_out > 0 and not system.exact
            preferred = optimal_moves(system, c, gold) if breaks_ties else legal
            roll_out(system, actor, c, gold, lesson.labels, candidates, count, share)
            for move in range(MOVES):
                gold.costs[move] += 0 if has(preferred, move) else TIE_BREAK
            totals[CANDIDATES] += count

        scores = score(system, lesson.scorer, c)
        totals[LOSS] += apply_loss(plan.loss, scores, gold.costs, legal, lesson.d_scores)
        totals[CONFIGURATIONS] += 1
        learn(system, lesson, c)
        if plan.each_step:
            scores = score(system, actor, c)
        make(system, c, _roll_in(system, lesson, plan, scores, legal), lesson.built)


@helper
def _roll_in(system: System, lesson: Lesson, plan: Plan, scores: Scores, legal: int) -> int:
    if plan.follow == CHEAPEST:
        return best(scores, cheapest(lesson.gold.costs, legal))
    if np.random.random() < plan.reference_in:
        return best(scores, optimal_moves(system, lesson.c, lesson.gold))
    return best(scores, legal) if plan.loss in (CSOAA, HINGE) else sample(scores, legal)
