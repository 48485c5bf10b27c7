"""Adam with decoupled weight decay, which skips the embeddings that a batch did not use."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from depsearch.network.embeddings import SparseGradient, add_sparse
from depsearch.network.layer import Gradients, Weights
from depsearch.runtime.arrays import Floats, Ints
from depsearch.runtime.jit import kernel

FRESH_MEAN, FRESH_SQUARE = np.float32(1 - 0.9), np.float32(1 - 0.95)  # one less Adam's betas
TINY = np.float32(1e-15)  # keeps idle moments from decaying into denormals, which are slow


class Temper(NamedTuple):
    rate: float  # a share of the schedule's
    weight_decay: float  # of all but the embeddings, which it harms
    epsilon: float  # gradients well below this make steps in proportion, not full ones


FROM_SCRATCH = Temper(rate=1.0, weight_decay=0.15, epsilon=1e-6)
# Only real errors may move a trained network, or a little new data would overwrite what it knows.
FINE_TUNING = Temper(rate=0.25, weight_decay=0.0, epsilon=3.0)


class Optimiser:
    def __init__(self, weights: Weights, temper: Temper) -> None:
        self.weights, self.temper = weights, temper
        self.moments = {name: np.zeros((2, *w.shape), w.dtype) for name, w in weights.items()}
        self._dense = np.zeros_like(weights["embeddings"])

    def shares(self, count: int) -> list[list[str]]:
        """The weights, dealt into shares that take about as long to update."""
        work = {name: min(w.size, 300_000) for name, w in self.weights.items()}
        shares: list[list[str]] = [[] for _ in range(count)]
        for name in sorted(work, key=work.__getitem__, reverse=True):
            min(shares, key=lambda share: sum(work[n] for n in share)).append(name)
        return shares

    def update(self, names: Sequence[str], gradients: Sequence[Gradients], rate: float) -> None:
        """Step the named weights along the sum of the gradients, which are used up."""
        for name in names:
            weight = self.weights[name]
            gradient, *more = (each[name] for each in gradients)
            if isinstance(gradient, SparseGradient):
                touched = np.zeros(len(weight), np.int8)
                for features, dX in (gradient, *more):
                    add_sparse(features, dX, self._dense, touched)
                gradient, rows, decay = self._dense, touched.nonzero()[0], 0.0
            else:
                for other in more:
                    gradient += other
                weight, rows, decay = (
                    weight.reshape(1, -1),
                    np.zeros(1, np.intp),
                    self.temper.weight_decay,
                )
            moments = self.moments[name].reshape(2, *weight.shape)
            step, epsilon = rate * self.temper.rate, self.temper.epsilon
            _adam(weight, gradient.reshape(weight.shape), moments, rows, step, decay, epsilon)


@kernel
def _adam(
    weight: Floats,
    gradient: Floats,
    moments: Floats,
    rows: Ints,
    rate: float,
    decay: float,
    epsilon: float,
) -> None:
    step, keep = np.float32(rate), np.float32(1 - rate * decay)
    for row in rows:
        w, g, mean, square = weight[row], gradient[row], moments[0, row], moments[1, row]
        for j in range(len(w)):
            slope = g[j] + TINY
            mean[j] += FRESH_MEAN * (slope - mean[j])
            square[j] += FRESH_SQUARE * (slope * slope - square[j])
            w[j] = keep * w[j] - step * mean[j] / (np.sqrt(square[j]) + np.float32(epsilon))
            g[j] = 0
