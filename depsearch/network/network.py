"""A network is one member, or an ensemble of several that were trained apart and parse as one."""

from collections.abc import Sequence

import numpy as np

from depsearch.network.batches import Batch
from depsearch.network.blueprint import Blueprint
from depsearch.network.labeller import Arcs
from depsearch.network.layer import SPECIAL_ROWS, Weights
from depsearch.network.member import Member
from depsearch.network.scorer import Scorer, combine
from depsearch.runtime.archive import group, grouped
from depsearch.runtime.arrays import Floats, Ints


class Network:
    def __init__(
        self, blueprint: Blueprint, weights: Weights, rng: np.random.Generator | None = None
    ) -> None:
        """With `rng`, weights that are missing or too small are filled up at random."""
        self.blueprint = blueprint
        self.members = [
            Member(blueprint, group(weights, i), rng) for i in range(blueprint.sizes.members)
        ]
        self.weights = grouped({i: member.weights for i, member in enumerate(self.members)})
        self.upos = self.members[0].tagger.upos

    def read(self, batch: Batch) -> tuple[list[Floats], Scorer]:
        """Each member's states for a batch, and their joint scorer."""
        states = [member.encode(batch)[0] for member in self.members]
        pairs = list(zip(self.members, states, strict=True))
        odds = _mean([member.heads(own, batch.starts)[0] for member, own in pairs])
        return states, combine([member.moves(own, odds, batch.starts)[0] for member, own in pairs])

    def label(self, states: list[Floats], arcs: Arcs) -> Floats:
        """[arcs, labels] probabilities."""
        pairs = zip(self.members, states, strict=True)
        return _mean([member.labeller(own, arcs)[0] for member, own in pairs])

    def tag(self, states: list[Floats]) -> Ints:
        """For each word, its place in `self.upos`."""
        pairs = zip(self.members, states, strict=True)
        scores = _mean([member.tagger(own[SPECIAL_ROWS:]) for member, own in pairs])
        best: Ints = scores.argmax(axis=1)
        return best


def _mean(arrays: Sequence[Floats]) -> Floats:
    mean: Floats = np.mean(arrays, axis=0) if len(arrays) > 1 else arrays[0]
    return mean
