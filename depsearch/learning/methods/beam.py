"""Beam training with a dynamic oracle, after Aufrant, Wisniewski and Yvon.

A hypothesis is correct while every move since the start point was a cheapest one. When none is
left in the beam, or the winner is not correct, the best hypothesis is pushed down and the best
correct one up.
"""

from typing import NamedTuple

import numpy as np

from depsearch.learning.imitation import dagger_plan, static_plan
from depsearch.learning.lesson import (
    COVERED,
    LOSS,
    Lesson,
    begin_sentence,
    replay,
    right_moves,
)
from depsearch.learning.methods.base import Context, Method
from depsearch.options import CHOICES
from depsearch.runtime.arrays import Bools, Floats, Ints
from depsearch.runtime.jit import helper, kernel
from depsearch.search.beam import Beam, advance, best_correct, is_open, reset, trace
from depsearch.tasks.parse.systems import System
from depsearch.tasks.parse.systems.configuration import NEXT, NONE, allocate, copy, is_final

EARLY, MAX_VIOLATION, LATEST = range(len(CHOICES["update"]))
NO_RESTART, FROM_CORRECT, FROM_BEST = range(len(CHOICES["restart"]))

LOOKAHEAD = 200  # steps past the first error; keeps restarts from taking quadratic time


class Rules(NamedTuple):
    update: int
    restart: int
    static: bool


class GlobalTraining(Method):
    warm_share = 0.5

    def explore(self, lesson: Lesson, context: Context) -> None:
        options, longest = self.options, int(lesson.starts[1])
        rules = Rules(
            CHOICES["update"].index(options["update"]),
            CHOICES["restart"].index(options["restart"]),
            options["oracle"] == "static",
        )
        beam = Beam.allocate(options["beam"], longest)
        leads, lost = np.empty(len(beam.path)), np.empty(len(beam.path), np.bool_)
        _train(self.system, lesson, rules, beam, leads, lost, allocate(longest, 2))
        if options["local_term"]:
            lesson.tally.totals[COVERED] = 0  # the local term covers it all
            self.imitate(static_plan() if rules.static else dagger_plan(), lesson, context)


@helper
def update_step(rule: int, leads: Floats, lost: Bools, last: int) -> int:
    """The step to update at, or NONE if there was no error.

    At step t, the best hypothesis is `leads[t]` ahead of the best correct one, and `lost[t]` says
    that the beam holds no correct one.
    """
    chosen = NONE
    for t in range(1, last + 1):
        if (lost[t] and leads[t] >= 0) or (t == last and leads[t] > 0):
            if rule == EARLY:
                return t
            if rule == LATEST or chosen == NONE or leads[t] > leads[chosen]:
                chosen = t
    return chosen


@helper
def _search(
    system: System, lesson: Lesson, rule: int, static: bool, beam: Beam, leads: Floats, lost: Bools
) -> int:
    """Search on from `lesson.c`, as far as the rule needs, and return the number of steps."""
    reset(beam, lesson.c)
    t = since_error = 0
    while is_open(beam, t, 0) and since_error < (1 if rule == EARLY else LOOKAHEAD):
        for place in range(len(beam.right)):
            if is_open(beam, t, place) and beam.correct[t, place]:
                hypothesis = beam.configurations[t % 2, place]
                beam.right[place] = right_moves(system, hypothesis, lesson.gold, static)
        advance(system, lesson.scorer, beam, t)
        t += 1
        place = best_correct(beam, t)
        leads[t] = beam.scores[t, 0] - beam.scores[t, place]
        lost[t] = place == len(beam.right) - 1
        since_error += int(lost[t])
    return t


@kernel
def _train(
    system: System, lesson: Lesson, rules: Rules, beam: Beam, leads: Floats, lost: Bools, ends: Ints
) -> None:
    c, totals = lesson.c, lesson.tally.totals
    for i in range(len(lesson.starts) - 1):
        static = begin_sentence(system, lesson, i) and rules.static
        covered = lesson.starts[i + 1] - lesson.starts[i]
        while not is_final(c):
            last = _search(system, lesson, rules.update, static, beam, leads, lost)
            t = update_step(rules.update, leads, lost, last)
            if t == NONE:
                break
            totals[LOSS] += leads[t]
            for k, place, weight in ((0, 0, 1.0), (1, best_correct(beam, t), -1.0)):
                trace(beam, t, place)
                copy(c, ends[k])
                replay(system, lesson, ends[k], beam.path[:t], weight)
            if rules.restart == NO_RESTART:
                covered = ends[1, NEXT] - 1
                break
            copy(ends[int(rules.restart == FROM_CORRECT)], c)
        totals[COVERED] += covered
