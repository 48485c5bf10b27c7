"""The probability that an arc has the right head and label.

It is a logistic regression on the network's own two probabilities, which are too sure of
themselves. Training fits it on dev.
"""

from collections.abc import Sequence

import numpy as np

from depsearch.runtime.arrays import Bools, Floats

# For models without a dev file: fitted on the dev files of other treebanks (docs/architecture.md).
PRIOR = [-0.4, 0.26, -0.43, 2.28, -0.07]
_PULL = 5.0  # towards the prior, which lets a tiny dev file do no harm


def confidence(evidence: Floats, coefficients: Sequence[float] | Floats) -> Floats:
    """From [arcs, 2] probabilities of head and label."""
    probabilities: Floats = 0.5 + 0.5 * np.tanh(0.5 * _terms(evidence) @ coefficients)
    return probabilities


def calibrate(evidence: Floats, right: Bools) -> list[float]:
    """The coefficients that fit best, by Newton's method."""
    X, coefficients = _terms(evidence), np.zeros(len(PRIOR))
    for _ in range(12):
        p = confidence(evidence, coefficients)
        gradient = X.T @ (p - right) + _PULL * (coefficients - PRIOR)
        hessian = (X.T * (p * (1 - p))) @ X + _PULL * np.eye(len(PRIOR))
        coefficients -= np.linalg.solve(hessian, gradient)
    return [round(float(value), 4) for value in coefficients]


def _terms(evidence: Floats) -> Floats:
    """Beta calibration (Kull, Silva Filho and Flach 2017), for each of the two."""
    head, label = evidence.astype(np.float64).clip(1e-3, 1 - 1e-5).T
    logs = np.log([head, 1 - head, label, 1 - label])
    return np.column_stack([np.ones(len(evidence)), *logs])
