"""Roll-outs: the cost of an action is the loss of the output that a policy makes after it.

Only differences between candidates matter. So they run side by side, a word at a time, and two
that reach the same state go on as one. Most have met within a few words.
"""

from typing import NamedTuple

import numpy as np

from depsearch.runtime.arrays import Floats, Ints
from depsearch.runtime.jit import helper
from depsearch.search.policy import Policy, greedy_action, reference_action
from depsearch.search.problem import Problem, Reference, allocate

HORIZON = 200  # steps; keeps a long sentence from taking quadratic time


class Rollouts(NamedTuple):
    """Room for the candidates of one state: its actions, each with one label or with all."""

    prune: bool
    origins: Ints  # the place of each one's action
    losses: Ints
    leaders: Ints  # the candidate that each one has joined, or itself
    steps: Ints
    states: Ints

    @staticmethod
    def allocate(problem: Problem, reference: Reference, prune: bool) -> "Rollouts":
        most = problem.most_actions * (1 if prune else reference.most_labels)
        origins, losses, leaders, steps = np.zeros((4, most), np.int32)
        return Rollouts(prune, origins, losses, leaders, steps, allocate(problem, most))


class Mixture(NamedTuple):
    """Each step is the reference's with probability `share`, and else the policy's."""

    policy: Policy
    reference: Reference
    share: float


@helper
def roll_out(mixture: Mixture, state: Ints, actions: Ints, costs: Floats, room: Rollouts) -> int:
    """Set each action's cost to its best candidate's loss, and return the count of candidates.

    Later actions take their gold labels, so only a candidate's own label can be wrong.
    """
    problem, reference, count = mixture.policy.problem, mixture.reference, 0
    for origin in range(len(actions)):
        costs[origin] = np.inf
        for _ in range(
            reference.label_losses(state, actions[origin], room.prune, room.losses[count:])
        ):
            room.origins[count], room.leaders[count], room.steps[count] = origin, count, 0
            problem.copy_state(state, room.states[count])
            problem.apply(room.states[count], actions[origin])
            count += 1

    word, apart, longest = problem.progress(state), count, 0
    while apart > 1 and longest < HORIZON:
        running = False
        for k in range(count):
            if room.leaders[k] == k:
                _run_past(mixture, room, count, k, word)
                running |= not problem.is_final(room.states[k])
                longest = max(longest, room.steps[k])
        apart = _merge(problem, room, count) if running else 0
        word += 1

    for k in range(count):
        loss = room.losses[k]
        if apart > 1:
            loss += reference.certain_loss(room.states[room.leaders[k]])
        costs[room.origins[k]] = min(costs[room.origins[k]], loss)
    return count


@helper
def _run_past(mixture: Mixture, room: Rollouts, count: int, leader: int, word: int) -> None:
    """Run a candidate until it is past `word`, and charge its errors to all that joined it."""
    policy, reference, share = mixture
    problem, state, loss = policy.problem, room.states[leader], 0
    while (
        problem.progress(state) <= word
        and not problem.is_final(state)
        and room.steps[leader] < HORIZON
    ):
        if share > 0 and np.random.random() < share:
            action = reference_action(policy, reference, state)
        else:
            action = greedy_action(policy, state)
        loss += reference.step_loss(state, action)
        problem.apply(state, action)
        room.steps[leader] += 1
    for k in range(count):
        if room.leaders[k] == leader:
            room.losses[k] += loss


@helper
def _merge(problem: Problem, room: Rollouts, count: int) -> int:
    """Join candidates that have met, and say how many are still apart."""
    leaders, apart = room.leaders, 0
    for k in range(count):
        if leaders[k] != k:
            leaders[k] = leaders[leaders[k]]
            continue
        for j in range(k):
            if leaders[j] == j and problem.same_state(room.states[j], room.states[k]):
                leaders[k] = j
                break
        apart += int(leaders[k] == k)
    return apart
