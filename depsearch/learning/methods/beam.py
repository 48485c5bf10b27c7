"""Beam training with a dynamic oracle, after Aufrant, Wisniewski and Yvon.

A hypothesis is correct while every action since the start point was a cheapest one. When none is
left in the beam, or the winner is not correct, the best hypothesis is pushed down and the best
correct one up.
"""

from typing import NamedTuple

import numpy as np

from depsearch.learning import imitation
from depsearch.learning.losses import Log
from depsearch.learning.methods.base import Method
from depsearch.network.scorer import Examples
from depsearch.options.table import Restart, Update
from depsearch.runtime.arrays import Bools, Floats, Ints
from depsearch.runtime.jit import helper, kernel
from depsearch.search.beam import DYNAMIC, STATIC, Beam, advance, best_correct, reset, trace
from depsearch.search.episode import Episode, replay
from depsearch.search.policy import Policy
from depsearch.search.problem import Reference, allocate

LOOKAHEAD = 200  # steps past the first error; keeps restarts from taking quadratic time
NO_ERROR = -1


class Rules(NamedTuple):
    update: int
    restart: int
    static: bool


class Search(NamedTuple):
    policy: Policy
    reference: Reference
    beam: Beam
    leads: Floats  # at each step, of the best hypothesis over the best correct one
    lost: Bools  # at each step, whether the beam holds no correct one


class GlobalTraining(Method):
    warm_share = 0.5

    def explore(self, episode: Episode) -> None:
        options, problem = self.options, episode.policy.problem
        update, restart = Update.named(options["update"]), Restart.named(options["restart"])
        rules = Rules(int(update), int(restart), options["oracle"] == "static")
        beam = Beam.allocate(problem, options["beam"])
        leads, lost = np.empty(len(beam.path)), np.empty(len(beam.path), np.bool_)
        search = Search(episode.policy, episode.reference, beam, leads, lost)
        examples = episode.examples(derivations=2)
        loss, covered = _train(search, rules, allocate(problem, 3), examples, episode.output)
        episode.learn(examples)
        episode.tally.update({"loss": loss, "covered": 0 if options["local_term"] else covered})
        if options["local_term"]:
            imitation.imitate(
                episode, imitation.STATIC if rules.static else imitation.DAGGER, Log()
            )


@helper
def update_step(rule: int, leads: Floats, lost: Bools, last: int) -> int:
    """The step to update at."""
    chosen = NO_ERROR
    for t in range(1, last + 1):
        if (lost[t] and leads[t] >= 0) or (t == last and leads[t] > 0):
            if rule == Update.EARLY:
                return t
            if rule == Update.LATEST or chosen == NO_ERROR or leads[t] > leads[chosen]:
                chosen = t
    return chosen


@helper
def _search(search: Search, state: Ints, rule: int, role: int) -> int:
    """Search on from a state, as far as the rule needs, and return the number of steps."""
    policy, reference, beam, leads, lost = search
    reset(policy.problem, beam, state)
    t, patience = 0, 1 if rule == Update.EARLY else LOOKAHEAD
    while patience and not policy.problem.is_final(beam.states[t % 2, 0]):
        advance(policy, reference, role, beam, t)
        t += 1
        place = best_correct(beam, t)
        leads[t], lost[t] = beam.scores[t, 0] - beam.scores[t, place], place == beam.spare
        patience -= int(lost[t])
    return t


@kernel
def _train(
    search: Search, rules: Rules, states: Ints, examples: Examples, output: Ints
) -> tuple[float, int]:
    """The loss, and the number of words that were read before their sentence was left."""
    policy, beam, state, ends = search.policy, search.beam, states[0], states[1:]
    problem, loss, covered = policy.problem, 0.0, 0
    for i in range(len(problem.starts) - 1):
        problem.start(state, i)
        role = STATIC if search.reference.begin(i) and rules.static else DYNAMIC
        read = problem.starts[i + 1] - problem.starts[i]
        while not problem.is_final(state):
            last = _search(search, state, rules.update, role)
            t = update_step(rules.update, search.leads, search.lost, last)
            if t == NO_ERROR:
                break
            loss += search.leads[t]
            for k, place, weight in ((0, 0, 1.0), (1, best_correct(beam, t), -1.0)):
                trace(beam, t, place)
                problem.copy_state(state, ends[k])
                replay(policy, ends[k], beam.path[:t], weight, examples, output)
            if rules.restart == Restart.NONE:
                read = problem.progress(ends[1])
                break
            problem.copy_state(ends[int(rules.restart == Restart.ORACLE)], state)
        covered += read
    return loss, covered
