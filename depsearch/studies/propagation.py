"""Error propagation in greedy parsing, after Le and Fokkens (2017).

A decision error is a move that costs more than the cheapest. Correct the first and let the parser
go on: the later errors that vanish had been propagated from it. Then correct the next, and so on.
"""

from functools import partial

import numpy as np

from depsearch.network.scorer import KINDS
from depsearch.runtime.arrays import Ints
from depsearch.runtime.jit import kernel
from depsearch.search.policy import Policy, best, best_free, weigh
from depsearch.search.problem import Reference, allocate, ask_oracle


def decision_errors(
    policy: Policy, reference: Reference, instance: int, corrections: int
) -> list[tuple[int, ...]]:
    """Those that are left once the first few are corrected, each as two rows and a kind of move."""
    problem = policy.problem
    steps = problem.steps_per_word * (problem.starts[instance + 1] - problem.starts[instance])
    found = np.empty((steps, 3), np.int32)
    count = _find_errors(policy, reference, allocate(problem), instance, corrections, found)
    return list(map(tuple, found[:count].tolist()))


def count_errors(policy: Policy, reference: Reference) -> tuple[int, int]:
    """The decision errors in a batch, and how many of them were propagated."""
    starts, errors_after = policy.problem.starts, partial(decision_errors, policy, reference)
    total = propagated = 0
    for i in range(len(starts) - 1):
        errors, corrections = errors_after(i, 0), 0
        total += len(errors)
        unexplained = set(errors)  # errors that a correction brings in are not counted
        while errors and (unexplained := unexplained - {errors[0]}):
            corrections += 1
            errors = errors_after(i, corrections)
            propagated += len(unexplained.difference(errors))
            unexplained.intersection_update(errors)
    return total, propagated


@kernel
def _find_errors(
    policy: Policy, reference: Reference, state: Ints, i: int, corrections: int, found: Ints
) -> int:
    """Parse with the first errors corrected. A later one is noted as two words and a move."""
    problem, errors = policy.problem, -corrections
    problem.start(state, i)
    reference.begin(i)
    while not problem.is_final(state):
        count = weigh(policy, state)
        actions, scores, costs = policy.actions[:count], policy.scores[:count], policy.costs[:count]
        ask_oracle(reference, state, actions, costs, False)
        choice = best(scores)
        if costs[choice] > 0:
            if errors < 0:
                choice = best_free(scores, costs)
            else:
                rows, _ = problem.features(state, actions[choice])
                found[errors, 0], found[errors, 1] = rows[1], rows[2]
                found[errors, 2] = actions[choice] % KINDS
            errors += 1
        problem.apply(state, actions[choice])
    return max(errors, 0)
