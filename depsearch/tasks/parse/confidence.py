"""The probability that an arc has the right head and label.

It is a logistic regression on the network's own two probabilities, which are too sure of
themselves. There is one for input with tags, and one for input without.
"""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from depsearch.runtime.arrays import Bools, Floats

Calibration: TypeAlias = dict[str, list[float]]

# The coefficients at 5,000 training words, and their change when that is multiplied by e. They are
# fitted on the dev files of several treebanks, cut to many sizes (docs/architecture.md).
_PRIOR = {
    "tagged": ([-1.181, 0.094, -0.28, 1.261, -0.117], [0.066, -0.012, -0.05, -0.101, 0.002]),
    "untagged": ([-1.099, 0.161, -0.263, 1.231, -0.102], [0.393, 0.016, -0.042, 0.047, 0.016]),
}
_PULL = 30.0  # towards the prior, which lets a tiny dev file do no harm


def prior(words: int) -> Calibration:
    """For a model without a dev file. The fewer words it saw, the more too sure it is."""
    size = np.log(np.clip(words, 300, 20_000) / 5_000)
    return {kind: _rounded(np.add(at, size * np.array(by))) for kind, (at, by) in _PRIOR.items()}


def confidence(evidence: Floats, coefficients: Sequence[float] | Floats) -> Floats:
    """From [arcs, 2] probabilities of head and label."""
    probabilities: Floats = 0.5 + 0.5 * np.tanh(0.5 * terms(evidence) @ coefficients)
    return probabilities


def calibrate(X: Floats, right: Bools, start: Sequence[float]) -> list[float]:
    """The coefficients of some `terms` that fit best, near `start`, by Newton's method."""
    coefficients = np.zeros(len(start))
    for _ in range(12):
        p = 0.5 + 0.5 * np.tanh(0.5 * X @ coefficients)
        gradient = X.T @ (p - right) + _PULL * (coefficients - start)
        hessian = (X.T * (p * (1 - p))) @ X + _PULL * np.eye(len(start))
        coefficients -= np.linalg.solve(hessian, gradient)
    return _rounded(coefficients)


def terms(evidence: Floats) -> Floats:
    """Beta calibration (Kull, Silva Filho and Flach 2017), for each of the two."""
    head, label = evidence.astype(np.float64).clip(1e-3, 1 - 1e-5).T
    logs = np.log([head, 1 - head, label, 1 - label])
    return np.column_stack([np.ones(len(evidence)), *logs])


def _rounded(values: Floats) -> list[float]:
    return [round(float(value), 4) for value in values]
