"""What search needs of a problem, and learning of its reference.

Both are NamedTuples under `@methods`, so that compiled code can call them. A state is an array of
integers that starts out as zeros. An action is an integer, numbered as the scorer says.
"""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from depsearch.runtime.arrays import Floats, Ints, Real
from depsearch.runtime.jit import helper

NO_ACTION = -1


class Problem(Protocol):
    """A batch of instances, such as sentences. An output has an integer for each word."""

    @property
    def starts(self) -> Ints:
        """Where each instance's words start, and where the last one's end."""

    @property
    def state_size(self) -> int: ...

    @property
    def most_actions(self) -> int:
        """In any one state."""

    @property
    def steps_per_word(self) -> int:
        """No derivation is longer."""

    def start(self, state: Ints, instance: int) -> None: ...

    def is_final(self, state: Ints) -> bool: ...

    def list_actions(self, state: Ints, actions: Ints) -> int:
        """Write the legal actions, with those of one place together, and return their count."""

    def features(self, state: Ints, action: int) -> tuple[Sequence[int], Sequence[Real]]:
        """The scorer's rows and cues for an action's place, as tuples."""

    def apply(self, state: Ints, action: int) -> None: ...

    def record(self, state: Ints, action: int, output: Ints) -> None:
        """Write what an action decides, before it is applied."""

    def progress(self, state: Ints) -> int:
        """The number of words dealt with. States that have made the same progress may meet."""

    def copy_state(self, source: Ints, target: Ints) -> None: ...

    def same_state(self, a: Ints, b: Ints) -> bool:
        """Whether a policy would go on alike from both."""


class Reference(Protocol):
    """The right answers to a problem, and its oracle."""

    @property
    def exact(self) -> bool:
        """Whether the oracle's costs are what rolling out the reference would give."""

    @property
    def most_labels(self) -> int:
        """That an action can carry."""

    def begin(self, instance: int) -> bool:
        """Turn to an instance, and say whether all of its answer is known."""

    def has_costs(self, state: Ints) -> bool:
        """Whether the oracle's costs hold here. If not, they only guide the reference."""

    def cost_actions(self, state: Ints, actions: Ints, costs: Floats) -> None:
        """The dynamic oracle: set each action's cost, up to a constant."""

    def step_loss(self, state: Ints, action: int) -> int:
        """The errors that an action makes, if it is given the right label."""

    def label_losses(self, state: Ints, action: int, prune: bool, losses: Ints) -> int:
        """Write the errors that an action makes with each label, and return the labels' count.

        With `prune`, there is only the gold label (Straka et al. 2015).
        """

    def certain_loss(self, state: Ints) -> int:
        """The errors that are not yet made, but can no longer be avoided."""


def allocate(problem: Problem, *shape: int) -> Ints:
    """Room for an array of states."""
    return np.zeros((*shape, problem.state_size), np.int64)


def longest_derivation(problem: Problem) -> int:
    return problem.steps_per_word * int(np.diff(problem.starts).max())


@helper
def take(problem: Problem, state: Ints, action: int, output: Ints) -> None:
    problem.record(state, action, output)
    problem.apply(state, action)


@helper
def cheapest(costs: Floats) -> int:
    """The place of the first action that costs least, which need not be nothing."""
    choice = 0
    for k in range(1, len(costs)):
        if costs[k] < costs[choice]:
            choice = k
    return choice


@helper
def zero_cheapest(costs: Floats) -> None:
    least = costs[cheapest(costs)]
    for k in range(len(costs)):
        costs[k] -= least


@helper
def ask_oracle(
    reference: Reference, state: Ints, actions: Ints, costs: Floats, static: bool
) -> None:
    """Set costs of which the least are zero. A static oracle frees only the first of those."""
    if len(actions) > 1:
        reference.cost_actions(state, actions, costs)
    else:
        costs[0] = 0
    zero_cheapest(costs)
    if static:
        choice = cheapest(costs)
        for k in range(len(costs)):
            costs[k] = k != choice
