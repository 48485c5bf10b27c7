"""Labels for arcs. They feed no later step, so search ranks moves alone."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from depsearch.network.batches import Batch
from depsearch.network.layer import (
    SPECIAL_ROWS,
    Gradients,
    Linear,
    Store,
    scatter_add,
    softmax,
)
from depsearch.runtime.arrays import Bools, Floats, Ints
from depsearch.treebank import ROOT

NEAR = 6  # longer arcs share an embedding, one for each direction


class Arcs(NamedTuple):
    """Arcs as rows of the encoder's output."""

    heads: Ints
    dependents: Ints

    @staticmethod
    def of(batch: Batch, heads: Ints) -> "Arcs":
        """The arc of each word of a batch, given heads that count from 1 in each sentence."""
        offsets = np.repeat(batch.starts[:-1], batch.lengths)
        rows = SPECIAL_ROWS - 1 + np.where(heads > ROOT, offsets + heads, ROOT)
        return Arcs(rows, SPECIAL_ROWS + np.arange(len(heads)))

    @property
    def from_root(self) -> Ints:
        from_root: Ints = (self.heads < SPECIAL_ROWS).astype(np.intp)
        return from_root


class Labeller:
    def __init__(self, store: Store, inputs: int, width: int, legal: Bools) -> None:
        """`legal` is [2, labels]: those allowed on an arc from a word, and from the root."""
        self.legal = legal
        self.penalty = np.where(legal, np.float32(0), np.float32(-np.inf))
        self.project = Linear(store, "labels", inputs, 2 * width)
        self.distances = store("labels.distances", (2 * NEAR + 1, width))
        self.output = Linear(store, "labels.output", width, legal.shape[1], gain=0.5)

    def __call__(
        self, states: Floats, arcs: Arcs
    ) -> tuple[Floats, Callable[[Ints, Gradients], tuple[float, Floats]]]:
        """[arcs, labels] probabilities, and the way from gold labels to their loss."""
        projected, backprop_projection = self.project(states)
        roles = projected.reshape(2 * len(states), -1)  # each word as a head, then as a dependent
        as_head, as_dependent = 2 * arcs.heads, 2 * arcs.dependents + 1
        from_root = arcs.from_root
        distance = NEAR + (1 - from_root) * (arcs.heads - arcs.dependents).clip(-NEAR, NEAR)
        hidden = roles[as_head]
        hidden += roles[as_dependent]
        hidden += self.distances.value[distance]
        scores, backprop_output = self.output(np.maximum(hidden, 0, out=hidden))
        probabilities = softmax(scores + self.penalty[from_root])

        def learn(labels: Ints, gradients: Gradients) -> tuple[float, Floats]:
            gold = np.arange(len(labels)), labels
            loss = -np.log(probabilities[gold] + 1e-9).sum()
            d_scores = probabilities.copy()
            d_scores[gold] -= 1
            d_hidden = backprop_output(d_scores, gradients) * (hidden > 0)
            d_roles = np.zeros_like(roles)
            d_distances = gradients[self.distances.name] = np.zeros_like(self.distances.value)
            scatter_add(d_roles, as_head, d_hidden)
            scatter_add(d_roles, as_dependent, d_hidden)
            scatter_add(d_distances, distance, d_hidden)
            return float(loss), backprop_projection(d_roles.reshape(projected.shape), gradients)

        return probabilities, learn
