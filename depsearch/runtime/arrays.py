"""Names for the array types. Docstrings give the shapes."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Bools: TypeAlias = NDArray[np.bool_]
Real: TypeAlias = Any  # a float32 in compiled code, which `float` would misname


def offsets(lengths: Any) -> Ints:
    """Where each of consecutive runs starts, and where the last one ends."""
    bounds = np.zeros(len(lengths) + 1, np.int64)
    np.add.accumulate(np.asarray(lengths, np.int64), out=bounds[1:])
    return bounds


def spans(starts: Ints, lengths: Ints) -> Ints:
    """The indices of the given runs, one run after another."""
    packed = offsets(lengths)
    indices: Ints = np.repeat(starts - packed[:-1], lengths) + np.arange(packed[-1])
    return indices
