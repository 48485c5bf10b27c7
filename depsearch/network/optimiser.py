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
_ONE_ROW = np.zeros(1, np.intp)


class Hyperparameters(NamedTuple):
    rate: float = 1.0  # a share of the schedule's
    weight_decay: float = 0.15  # of all but the embeddings, which it harms
    epsilon: float = 1e-6  # gradients well below this make steps in proportion, not full ones
    sparse_rate: float = 1.0  # for embeddings, as a factor on `rate`
    sparse_epsilon: float = 0.0  # for embeddings, on top of `epsilon`


class Optimiser:
    def __init__(self, weights: Weights, hyperparameters: Hyperparameters) -> None:
        self.weights, self.hyperparameters = weights, hyperparameters
        self.moments = {name: np.zeros((2, *w.shape), w.dtype) for name, w in weights.items()}
        self._dense: Weights = {}  # where sparse gradients are added up

    def shares(self, count: int) -> list[list[str]]:
        """The weights, dealt into shares that take about as long to update."""
        work = {name: min(w.size, 300_000) for name, w in self.weights.items()}
        shares: list[list[str]] = [[] for _ in range(count)]
        for name in sorted(work, key=work.__getitem__, reverse=True):
            min(shares, key=lambda share: sum(work[n] for n in share)).append(name)
        return shares

    def update(self, names: Sequence[str], gradients: Sequence[Gradients], rate: float) -> None:
        """Step the named weights along the sum of the gradients, which are used up."""
        share, decay, epsilon, sparse_rate, sparse_epsilon = self.hyperparameters
        for name in names:
            weight, parts = self.weights[name], [each[name] for each in gradients]
            if isinstance(parts[0], SparseGradient):
                gradient, rows = self._add_sparse(name, parts)
                step = rate * share * sparse_rate, 0.0, epsilon + sparse_epsilon
            else:
                for other in parts[1:]:
                    parts[0] += other
                weight, gradient, rows = weight.reshape(1, -1), parts[0].reshape(1, -1), _ONE_ROW
                step = rate * share, decay, epsilon
            _adam(weight, gradient, self.moments[name].reshape(2, *weight.shape), rows, *step)

    def _add_sparse(self, name: str, parts: list[SparseGradient]) -> tuple[Floats, Ints]:
        if name not in self._dense:
            self._dense[name] = np.zeros_like(self.weights[name])
        touched = np.zeros(len(dense := self._dense[name]), np.int8)
        for part in parts:
            add_sparse(*part, dense, touched)
        return dense, touched.nonzero()[0]


@kernel
def _adam(
    weight: Floats, gradient: Floats, moments: Floats, rows: Ints,
    rate: float, decay: float, epsilon: float,
) -> None:  # fmt: skip
    step, keep = np.float32(rate), np.float32(1 - rate * decay)
    for row in rows:
        w, g, mean, square = weight[row], gradient[row], moments[0, row], moments[1, row]
        for j in range(len(w)):
            slope = g[j] + TINY
            mean[j] += FRESH_MEAN * (slope - mean[j])
            square[j] += FRESH_SQUARE * (slope * slope - square[j])
            w[j] = keep * w[j] - step * mean[j] / (np.sqrt(square[j]) + np.float32(epsilon))
            g[j] = 0
