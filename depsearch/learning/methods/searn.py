"""SEARN (Daumé, Langford and Marcu 2009): roll in and out with a mixture of earlier policies."""

from typing import Any

import numpy as np

from depsearch.learning.imitation import Costs, Plan, imitate
from depsearch.learning.methods.base import Method
from depsearch.network.network import Network
from depsearch.options import Options
from depsearch.runtime.archive import Arrays, group, grouped
from depsearch.runtime.arrays import Floats
from depsearch.search.episode import Episode

ITERATIONS = 8  # share the epochs after the warm start; each keeps a copy of the network


def mixture(beta: float, policies: int) -> Floats:
    """The weights of the reference, then of each frozen policy from the oldest on."""
    weights = np.ones(1)
    for _ in range(policies):
        weights = np.append((1 - beta) * weights, beta)
    return weights


class Searn(Method):
    warm_share = 0.5

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        self.frozen: list[Network[Any]] = []

    def begin_epoch(self, epoch: int, network: Network[Any]) -> None:
        super().begin_epoch(epoch, network)
        done, epochs = epoch - self.warm_epochs, self.options["epochs"] - self.warm_epochs
        if done * min(ITERATIONS, epochs) // epochs > len(self.frozen):
            self.frozen.append(network.with_weights(network.weights))

    def explore(self, episode: Episode) -> None:
        # Each step is drawn between the reference and a frozen policy. Which frozen policy is
        # drawn once a batch, since each costs a pass of its whole network.
        weights = mixture(self.options["beta"], len(self.frozen))
        actor, share = None, float(weights[0])
        if self.frozen:
            drawn = episode.rng.choice(len(self.frozen), p=weights[1:] / weights[1:].sum())
            actor = episode.policy_of(self.frozen[drawn])
        plan = Plan(
            Costs.ROLL_OUT,
            reference_in=share,
            reference_out=share,
            each_step=True,
            prune=self.prune,
        )
        imitate(episode, plan, self.loss, actor=actor)

    def state(self) -> Arrays:
        return grouped({i: network.weights for i, network in enumerate(self.frozen)})

    def restore(self, state: Arrays, network: Network[Any]) -> None:
        count = len(state) // len(network.weights)
        self.frozen = [network.with_weights(group(state, i)) for i in range(count)]
