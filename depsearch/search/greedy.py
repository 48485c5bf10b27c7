"""Greedy search: the best legal action, every time."""

import numpy as np

from depsearch.runtime.arrays import Ints
from depsearch.runtime.jit import kernel
from depsearch.search.policy import Policy, greedy_action
from depsearch.search.problem import allocate, take


def greedy_search(policy: Policy) -> Ints:
    """The output for each word of a batch."""
    output = np.zeros(policy.problem.starts[-1], np.int32)
    _search(policy, allocate(policy.problem), output)
    return output


@kernel
def _search(policy: Policy, state: Ints, output: Ints) -> None:
    problem = policy.problem
    for i in range(len(problem.starts) - 1):
        problem.start(state, i)
        while not problem.is_final(state):
            take(problem, state, greedy_action(policy, state), output)
