"""The learned policy, a softmax over the scores of the legal actions, and the reference policy."""

import math
from typing import NamedTuple

import numpy as np

from depsearch.network.scorer import Scorer, fill_hidden, is_new_place, output
from depsearch.runtime.arrays import Floats, Ints
from depsearch.runtime.jit import helper, inline
from depsearch.search.problem import Problem, Reference, ask_oracle, cheapest


class Policy(NamedTuple):
    """A problem with its scorer, and room to weigh the actions of one state."""

    problem: Problem
    scorer: Scorer
    actions: Ints
    scores: Floats
    costs: Floats
    hidden: Floats

    @staticmethod
    def of(problem: Problem, scorer: Scorer) -> "Policy":
        most, dtype = problem.most_actions, scorer.rows.dtype
        scores, costs = np.zeros((2, most), dtype)
        hidden = np.zeros(scorer.rows.shape[2], dtype)
        return Policy(problem, scorer, np.zeros(most, np.int32), scores, costs, hidden)


@helper
def score(policy: Policy, state: Ints, actions: Ints, scores: Floats) -> None:
    for k in range(len(actions)):
        if is_new_place(actions, k):
            rows, cues = policy.problem.features(state, actions[k])
            fill_hidden(policy.scorer, rows, cues, policy.hidden)
        scores[k] = output(policy.scorer, policy.hidden, actions[k])


@helper
def weigh(policy: Policy, state: Ints) -> int:
    """Fill `policy.actions` and `policy.scores`, and return their count."""
    count = policy.problem.list_actions(state, policy.actions)
    if count > 1:
        score(policy, state, policy.actions[:count], policy.scores)
    else:
        policy.scores[0] = 0
    return count


@inline
def best(scores: Floats) -> int:
    """A place in `scores`, even if they are not numbers."""
    choice = 0
    for k in range(1, len(scores)):
        if scores[k] > scores[choice]:
            choice = k
    return choice


@helper
def best_free(scores: Floats, costs: Floats) -> int:
    """The place of the best of the cheapest actions."""
    choice = cheapest(costs)
    for k in range(len(scores)):
        if costs[k] == costs[choice] and scores[k] > scores[choice]:
            choice = k
    return choice


@helper
def log_partition(scores: Floats) -> float:
    """An action's log-probability is its score less this."""
    top, total = scores[best(scores)], 0.0
    for k in range(len(scores)):
        total += np.exp(scores[k] - top)
    return float(top + math.log(total))


@helper
def sample(scores: Floats) -> int:
    normaliser, left = log_partition(scores), np.random.random()
    for k in range(len(scores)):
        left -= math.exp(scores[k] - normaliser)
        if left < 0:
            return k
    return best(scores)


@inline
def greedy_action(policy: Policy, state: Ints) -> int:
    count = weigh(policy, state)
    return int(policy.actions[best(policy.scores[:count])])


@helper
def reference_action(policy: Policy, reference: Reference, state: Ints) -> int:
    """The first of the cheapest actions. On the gold path, that is the static oracle's."""
    count = policy.problem.list_actions(state, policy.actions)
    ask_oracle(reference, state, policy.actions[:count], policy.costs[:count], False)
    return int(policy.actions[cheapest(policy.costs[:count])])
