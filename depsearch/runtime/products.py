"""The one matrix product: in floats for training, and in 8-bit integers for parsing.

Weights are scaled by column and inputs by row. Sums of integers are exact, so a row's result does
not hang on the other rows. Without a tile, BLAS gives the same integers, held in floats.
"""

import math
from typing import Any, NamedTuple, TypeAlias

import numba
import numpy as np
from numba.extending import overload

from depsearch.runtime.arrays import Floats, Ints
from depsearch.runtime.jit import MATH, helper, kernel
from depsearch.runtime.tile import ROWS, TILE, multiply_tile

_BLOCK = ROWS if TILE else 512  # rows at a time
_COLUMNS, _DEPTH = (TILE.columns, TILE.depth) if TILE else (1, 1)
_INPUT, _SUM = (TILE.inputs, np.int32) if TILE else (np.float32, np.float32)
_ZERO = 128 if _INPUT is np.uint8 else 0  # of an input, where those have no sign
_CACHE_LINE = 64


class Quantised(NamedTuple):
    values: Ints  # [panels, steps, columns, depth], in the order in which a tile reads them
    scales: Floats
    excess: Ints  # what the inputs' zero adds to each column's sum
    largest: int  # of the integers


Matrix: TypeAlias = Floats | Quantised


def quantise(W: Floats) -> Quantised:
    largest = min(127, math.isqrt(2**24 // len(W)))  # so that float32 holds any sum
    scales = np.maximum(np.abs(W).max(axis=0), 1e-20).astype(np.float32) / np.float32(largest)
    values = np.rint(W / scales, dtype=np.float32)
    excess = (_ZERO * values.sum(axis=0)).astype(_SUM)
    return Quantised(_in_panels(values) if TILE else values, scales, excess, largest)


def _in_panels(values: Floats) -> Ints:
    assert TILE
    (inputs, outputs), size = values.shape, np.dtype(TILE.weights).itemsize
    padded = np.zeros((inputs + -inputs % _DEPTH, outputs + -outputs % _COLUMNS), TILE.weights)
    padded[:inputs, :outputs] = values
    ordered = padded.reshape(len(padded) // _DEPTH, _DEPTH, -1, _COLUMNS).transpose(2, 0, 3, 1)
    room: Any = np.empty(padded.size + _CACHE_LINE, TILE.weights)
    panels: Ints = room[-room.ctypes.data % _CACHE_LINE // size :][: padded.size]
    panels.reshape(ordered.shape)[...] = ordered
    return panels.reshape(ordered.shape)


def product(X: Floats, W: Matrix, Y: Floats | None = None) -> Floats:
    """`X @ W`, into `Y` if there is one. Kernels may call it too, with a `Y`."""
    if not isinstance(W, Quantised):
        return np.matmul(X, W, out=Y)
    Y = np.empty((len(X), len(W.scales)), np.float32) if Y is None else Y
    _kernel(np.ascontiguousarray(X), W, Y)
    return Y


@overload(product, strict=False, jit_options=MATH)  # type: ignore[untyped-decorator]
def _compiled(X: Any, W: Any, Y: Any) -> Any:
    return _in_floats if isinstance(W, numba.types.Array) else _in_integers


def _in_floats(X: Floats, W: Floats, Y: Floats) -> None:
    np.dot(X, W, Y)


def _in_integers(X: Floats, W: Quantised, Y: Floats) -> None:
    rows = max(ROWS, min(_BLOCK, len(X)))
    inputs = np.zeros((rows, X.shape[1] + -X.shape[1] % _DEPTH), _INPUT)
    sums = np.empty((rows, Y.shape[1] + -Y.shape[1] % _COLUMNS), _SUM)
    scales = np.empty(rows, np.float32)
    for first in range(0, len(X), rows):
        count = min(rows, len(X) - first)
        _round(X[first : first + count], W.largest, inputs, scales)
        _multiply(inputs[:count], W.values, sums[:count])
        _rescale(sums, scales, W, Y[first : first + count])


_kernel = kernel(_in_integers)


@helper
def _round(X: Floats, largest: int, inputs: Ints, scales: Floats) -> None:
    bits = X.view(np.int32)
    for i in range(len(X)):
        top = np.int32(1 << 23)  # as integers, a maximum of sizes vectorises
        for j in range(X.shape[1]):
            top = max(top, np.int32(bits[i, j] & 0x7FFFFFFF))
        scales[i] = max(np.int32(top).view(np.float32), np.float32(1e-20)) / np.float32(largest)
        factor = np.float32(1) / scales[i]
        for j in range(X.shape[1]):
            inputs[i, j] = _INPUT(np.int32(np.rint(X[i, j] * factor)) + _ZERO)


def _by_tiles(inputs: Ints, panels: Ints, sums: Ints) -> None:
    """A tile always has ROWS rows, for which there is room past the ends of these."""
    for panel in range(len(panels)):
        multiply_tile(inputs, panels[panel], sums, panel * _COLUMNS)


_multiply: Any = helper(_by_tiles) if TILE else np.dot


@helper
def _rescale(sums: Ints, scales: Floats, W: Quantised, Y: Floats) -> None:
    for i in range(len(Y)):
        for j in range(Y.shape[1]):
            Y[i, j] = np.float32(_SUM(sums[i, j] - W.excess[j])) * W.scales[j] * scales[i]
