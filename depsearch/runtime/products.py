"""The one matrix product: in 8-bit integers if the weights are quantised, and else in floats.

Weights are scaled by column and inputs by row. Sums of integers are exact, so a row's result does
not hang on the other rows. Without a tile, BLAS gives the same integers, held in floats.
"""

import math
from typing import Any, NamedTuple, TypeAlias

import numba
import numpy as np
from numba.extending import overload

from depsearch.runtime.arrays import Floats, Ints, Real
from depsearch.runtime.jit import MATH, inline, kernel
from depsearch.runtime.tile import ROWS, TILE, multiply_tile

_CACHED = 100_000  # words of weights that stay in the cache from one tile's rows to the next
_COLUMNS, _DEPTH = (TILE.columns, TILE.depth) if TILE else (1, 1)
_INPUT, _SUM = (TILE.inputs, np.int32) if TILE else (np.float32, np.float32)
_WEIGHT, _BITS = TILE.weights if TILE else np.int32, 32 // _DEPTH
_MASK = (1 << _BITS) - 1 if TILE else -1
_ZERO = 128 if _INPUT is np.uint8 else 0  # of an input, where those have no sign
_IS_PORTABLE = TILE is None
_CACHE_LINE = 64


class Quantised(NamedTuple):
    values: Ints  # [panels, steps, columns] words, each of which holds a few rows' weights
    scales: Floats
    excess: Ints  # what the inputs' zero adds to each column's sum
    largest: int  # of the integers


Matrix: TypeAlias = Floats | Quantised


def quantise(W: Floats) -> Quantised:
    """Training does this after every step, to a matrix and to its transpose."""
    inputs, outputs = W.shape
    largest = min(127, math.isqrt(2**24 // max(1, inputs)))  # so that float32 holds any sum
    shape = -(-outputs // _COLUMNS), -(-inputs // _DEPTH), _COLUMNS
    room = np.empty(math.prod(shape) + _CACHE_LINE // 4, np.int32)
    values = room[-room.ctypes.data % _CACHE_LINE // 4 :][: math.prod(shape)].reshape(shape)
    result = Quantised(values, np.empty(outputs, np.float32), np.zeros(outputs, _SUM), largest)
    if W.flags.f_contiguous:
        _pack_rows(W.T, result)
    else:
        _pack_columns(np.ascontiguousarray(W), result)
    return result if TILE else result._replace(values=values[:, :, 0].T.astype(np.float32, "C"))


@kernel
def _pack_columns(W: Floats, into: Quantised) -> None:
    bits, tops = W.view(np.int32), np.zeros(W.shape[1], np.int32)
    for i in range(len(W)):
        for j in range(len(tops)):
            tops[j] = max(tops[j], _size(bits[i, j]))
    factors = np.empty(len(tops), np.float32)
    for j in range(len(tops)):
        into.scales[j], factors[j] = _scale(tops[j], into.largest)
    rounded = np.zeros((_DEPTH, len(into.values) * _COLUMNS), np.int32)
    for step in range(into.values.shape[1]):
        for k in range(_DEPTH):
            row = W[min(step * _DEPTH + k, len(W) - 1)]  # past the end, the inputs are zero
            for j in range(len(row)):
                rounded[k, j] = np.int32(np.rint(row[j] * factors[j]))
        for panel in range(len(into.values)):
            words, own = into.values[panel, step], rounded[:, panel * _COLUMNS :]
            for j in range(_COLUMNS):
                word = np.int32(0)
                for k in range(_DEPTH):
                    word = np.int32(word | (own[k, j] & _MASK) << _BITS * k)
                words[j] = word
    _set_excess(into)


@kernel
def _pack_rows(transposed: Floats, into: Quantised) -> None:
    rounded = np.zeros((_COLUMNS, into.values.shape[1] * _DEPTH), _WEIGHT)
    words = rounded.view(np.int32)
    for panel in range(len(into.values)):
        own = slice(panel * _COLUMNS, (panel + 1) * _COLUMNS)
        _round(transposed[own], into.largest, 0, rounded, into.scales[own])
        for step in range(words.shape[1]):
            for j in range(_COLUMNS):
                into.values[panel, step, j] = words[j, step]
    _set_excess(into)


@kernel
def _set_excess(W: Quantised) -> None:
    if _ZERO:
        sums: Any = np.empty((ROWS, len(W.values) * _COLUMNS), _SUM)
        _by_tiles(np.full((ROWS, W.values.shape[1] * _DEPTH), _ZERO, _INPUT), W.values, sums)
        for j in range(len(W.excess)):
            W.excess[j] = sums[0, j]


def product(X: Floats, W: Matrix, Y: Floats | None = None) -> Floats:
    """`X @ W`, into `Y` if there is one. Kernels may call it too, with a `Y`."""
    if not isinstance(W, Quantised):
        return np.matmul(X, W, out=Y)
    Y = np.empty((len(X), len(W.scales)), np.float32) if Y is None else Y
    _kernel(np.ascontiguousarray(X), W, Y)
    return Y


@overload(product, strict=False, jit_options=MATH | {"forceinline": True})  # type: ignore[untyped-decorator]
def _compiled(X: Any, W: Any, Y: Any) -> Any:
    return _in_floats if isinstance(W, numba.types.Array) else _in_integers


def _in_floats(X: Floats, W: Floats, Y: Floats) -> None:
    np.dot(X, W, Y)


def _in_integers(X: Floats, W: Quantised, Y: Floats) -> None:
    block = ROWS * (85 if _IS_PORTABLE else 1 if W.values.size < _CACHED else 8)
    rows = min(block, len(X) // ROWS * ROWS + ROWS)
    inputs = np.full((rows, X.shape[1] + -X.shape[1] % _DEPTH), _ZERO, _INPUT)
    sums = np.empty((rows, Y.shape[1] + -Y.shape[1] % _COLUMNS), _SUM)
    scales = np.empty(rows, np.float32)
    for first in range(0, len(X), rows):
        count = min(rows, len(X) - first)
        _round(X[first : first + count], W.largest, _ZERO, inputs, scales)
        _multiply(inputs[:count], W.values, sums[:count])
        _rescale(sums, scales, W, Y[first : first + count])


_kernel = kernel(_in_integers)


@inline
def _round(X: Floats, largest: int, zero: int, rounded: Ints, scales: Floats) -> None:
    bits = X.view(np.int32)
    for i in range(len(X)):
        top = np.int32(0)
        for j in range(X.shape[1]):
            top = max(top, _size(bits[i, j]))
        scales[i], factor = _scale(top, largest)
        for j in range(X.shape[1]):
            rounded[i, j] = np.int32(np.rint(X[i, j] * factor)) + zero


@inline
def _size(bits: int) -> np.int32:
    """A float's bits without the sign. Their maximum vectorises, where that of floats does not."""
    return np.int32(bits & 0x7FFFFFFF)


@inline
def _scale(size: np.int32, largest: int) -> tuple[Real, Real]:
    top = max(np.int32(size).view(np.float32), np.float32(1e-15))
    return top / np.float32(largest), np.float32(largest) / top


@inline
def _by_tiles(inputs: Ints, panels: Ints, sums: Ints) -> None:
    """A tile always has ROWS rows, for which there is room past the ends of these."""
    for panel in range(len(panels)):
        for row in range(0, len(inputs), ROWS):
            multiply_tile(inputs[row:], panels[panel], sums[row:], panel * _COLUMNS)


_multiply: Any = _by_tiles if TILE else np.dot


@inline
def _rescale(sums: Ints, scales: Floats, W: Quantised, Y: Floats) -> None:
    for i in range(len(Y)):
        for j in range(Y.shape[1]):
            Y[i, j] = np.float32(_SUM(sums[i, j] - W.excess[j])) * W.scales[j] * scales[i]
