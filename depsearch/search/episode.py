"""What a task hands to a training method: a batch of problems, and places for what is learned."""

import math
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from depsearch.network.network import Network
from depsearch.network.scorer import Examples, backpropagate, is_new_place
from depsearch.runtime.arrays import Floats, Ints
from depsearch.runtime.jit import helper
from depsearch.search.policy import Policy, log_partition, weigh
from depsearch.search.problem import NO_ACTION, Reference, take


@dataclass
class Episode:
    policy: Policy
    reference: Reference
    instances: Ints  # their numbers in the corpus
    rng: np.random.Generator
    rewards: Callable[[Ints], Floats]  # of an output, for each instance
    policy_of: Callable[[Network[Any]], Policy]  # for the same instances, of another network
    observer: Callable[[Examples], None] | None = None
    first_stage: int = 0  # the steps of a derivation that a hybrid roll-in leaves to the reference
    is_hybrid: bool = False
    # Whether later stages, such as labelling, also learn on the output that the method reached.
    feeds_later_stages: bool = False
    # Sums of the loss, decisions, candidates rolled out, and words covered by updates.
    tally: Counter[str] = field(default_factory=Counter)

    def __post_init__(self) -> None:
        self.words = int(self.policy.problem.starts[-1])
        self.output = np.zeros(self.words, np.int32)  # of the derivations last followed
        self.gradient = self.policy.scorer.zeros()

    def examples(self, derivations: int = 1) -> Examples:
        """Room for the decisions of so many derivations of each instance."""
        problem = self.policy.problem
        decisions = derivations * problem.steps_per_word * self.words
        return Examples.allocate(self.policy.scorer, decisions, decisions * problem.most_actions)

    def learn(self, examples: Examples) -> None:
        """Add the gradient of examples whose `d_scores` are set."""
        backpropagate(self.policy.scorer, examples, self.gradient)
        if self.observer:
            self.observer(examples)

    def seed(self) -> int:
        """For a kernel's own random numbers."""
        return int(self.rng.integers(2**32))


@helper
def add_example(policy: Policy, state: Ints, count: int, examples: Examples) -> tuple[int, int]:
    """Keep the decision that was just weighed, and say where its actions start and end."""
    first = examples.starts[examples.size[0]]
    for k in range(count):
        examples.actions[first + k] = policy.actions[k]
        examples.scores[first + k] = policy.scores[k]
        if is_new_place(policy.actions, k):
            rows, cues = policy.problem.features(state, policy.actions[k])
            for slot in range(len(rows)):
                examples.rows[first + k, slot] = rows[slot]
            for cue in range(len(cues)):
                examples.cues[first + k, cue] = cues[cue]
    examples.size[0] += 1
    examples.starts[examples.size[0]] = first + count
    return first, first + count


@helper
def replay(
    policy: Policy, state: Ints, path: Ints, weight: float, examples: Examples, output: Ints
) -> float:
    """Follow actions to their end or to a NO_ACTION, and return their log-probability.

    The examples get `weight` times its gradient, so a negative weight reinforces the actions.
    """
    total = 0.0
    for step in range(len(path)):
        chosen = path[step]
        if chosen == NO_ACTION:
            break
        count = weigh(policy, state)
        if count > 1:
            normaliser = log_partition(policy.scores[:count])
            first = add_example(policy, state, count, examples)[0] if weight != 0 else 0
            for k in range(count):
                log_p, is_chosen = policy.scores[k] - normaliser, policy.actions[k] == chosen
                total += log_p if is_chosen else 0.0
                if weight != 0:
                    examples.d_scores[first + k] = weight * (int(is_chosen) - math.exp(log_p))
        take(policy.problem, state, chosen, output)
    return total
