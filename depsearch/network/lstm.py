"""A bidirectional LSTM over sentences of mixed lengths, without padding.

The forget gate is one minus the input gate (Greff et al. 2017), which saves a quarter of the
products and bounds the cell, so that it needs no second tanh:

    cell = previous + input * (candidate - previous)        state = output * cell
"""

import numpy as np

from depsearch.network.layer import Backprop, Dropout, Gradients, Store
from depsearch.runtime.arrays import Floats, Ints, Real
from depsearch.runtime.jit import helper, inline, kernel

HALF, ONE = np.float32(0.5), np.float32(1)
GROUP = 18  # sentences a product: so few that OpenBLAS does not repack the weights for each


class BiLSTM:
    def __init__(self, store: Store, name: str, inputs: int, width: int) -> None:
        self.W = store(f"{name}.W", (inputs, 2 * 3 * width), inputs**-0.5)
        self.U = store(f"{name}.U", (2, width, 3 * width), 0.5 * width**-0.5)
        self.b = store(f"{name}.b", (2, 3 * width))

    def __call__(self, X: Floats, starts: Ints, dropout: Dropout) -> tuple[Floats, Backprop]:
        """[words, inputs] to [words, 2 * width]. Sentences come longest first."""
        W, U = self.W.value, self.U.value
        words, width = len(X), U.shape[1]
        gates = (X @ W).reshape(words, 2, 3 * width)
        cells, Y = (np.empty((words, 2, width), X.dtype) for _ in range(2))  # Y outlives the cells
        masks = dropout.masks(2, len(starts) - 1, width)
        h, c = np.zeros((2, *masks.shape), X.dtype)
        z = np.empty((len(starts) - 1, 3 * width), X.dtype)
        _forward(U, self.b.value, starts, masks, gates, cells, Y, h, c, z)

        def backprop(dY: Floats, gradients: Gradients) -> Floats:
            dh, dc = np.zeros((2, *masks.shape), X.dtype)
            previous = np.zeros((2, words, width), X.dtype)
            transposed = np.ascontiguousarray(U.transpose(0, 2, 1))
            dY = dY.reshape(Y.shape)
            _backward(transposed, starts, masks, gates, cells, Y, dY, previous, dh, dc, z)
            d_gates = gates.reshape(words, -1)
            gradients[self.W.name] = X.T @ d_gates
            gradients[self.U.name] = previous.transpose(0, 2, 1) @ gates.transpose(1, 0, 2)
            gradients[self.b.name] = gates.sum(axis=0)
            return d_gates @ W.T

        return Y.reshape(words, -1), backprop


@inline
def tanh(x: Real) -> Real:
    """Lambert's continued fraction, within 1e-4. Unlike the library's tanh, it vectorises."""
    x = min(max(x, np.float32(-4.97)), np.float32(4.97))
    y = x * x
    top = np.float32(135135) + y * (np.float32(17325) + y * (np.float32(378) + y))
    bottom = np.float32(135135) + y * (
        np.float32(62370) + y * (np.float32(3150) + y * np.float32(28))
    )
    return x * top / bottom


@inline
def _row(starts: Ints, sentence: int, direction: int, t: int) -> int:
    return int(starts[sentence + 1] - 1 - t if direction else starts[sentence] + t)


@helper
def _longer_than(starts: Ints, t: int) -> int:
    count = 0
    while count + 1 < len(starts) and starts[count + 1] - starts[count] > t:
        count += 1
    return count


@kernel
def _forward(
    U: Floats, b: Floats, starts: Ints, masks: Floats,
    gates: Floats, cells: Floats, Y: Floats, h: Floats, c: Floats, z: Floats,
) -> None:  # fmt: skip
    """`gates` comes in as the input's share of each gate, and leaves as the gate's tanh."""
    for d in range(2):
        for t in range(starts[1]):
            active = _longer_than(starts, t)
            for first in range(0, active, GROUP):
                end = min(first + GROUP, active)
                np.dot(h[d, first:end], U[d], z[: end - first])
                _step(b, starts, masks, gates, cells, Y, h, c, z, d, t, first, end)


@helper
def _step(
    b: Floats, starts: Ints, masks: Floats,
    gates: Floats, cells: Floats, Y: Floats, h: Floats, c: Floats, z: Floats,
    d: int, t: int, first: int, end: int,
) -> None:  # fmt: skip
    width = Y.shape[2]
    for i in range(first, end):
        row = _row(starts, i, d, t)
        gate = gates[row, d]
        for j in range(3 * width):
            gate[j] = tanh(gate[j] + z[i - first, j] + b[d, j])
        input_, output, candidate = gate, gate[width:], gate[2 * width :]
        for j in range(width):
            c[d, i, j] += (HALF + HALF * input_[j]) * (candidate[j] - c[d, i, j])
        for j in range(width):
            cells[row, d, j] = c[d, i, j]
            Y[row, d, j] = (HALF + HALF * output[j]) * c[d, i, j]
        for j in range(width):
            h[d, i, j] = Y[row, d, j] * masks[d, i, j]


@kernel
def _backward(
    transposed: Floats, starts: Ints, masks: Floats, gates: Floats, cells: Floats, Y: Floats,
    dY: Floats, previous: Floats, dh: Floats, dc: Floats, dz: Floats,
) -> None:  # fmt: skip
    """`gates` leaves as its own gradient, and `previous` as the state that fed each step."""
    for d in range(2):
        for t in range(starts[1] - 1, -1, -1):
            active = _longer_than(starts, t)
            _step_back(starts, masks, gates, cells, Y, dY, previous, dh, dc, dz, d, t, active)
            np.dot(dz[:active], transposed[d], dh[d, :active])


@helper
def _step_back(
    starts: Ints, masks: Floats, gates: Floats, cells: Floats, Y: Floats,
    dY: Floats, previous: Floats, dh: Floats, dc: Floats, dz: Floats,
    d: int, t: int, active: int,
) -> None:  # fmt: skip
    width = Y.shape[2]
    for i in range(active):
        row, before = _row(starts, i, d, t), _row(starts, i, d, max(t - 1, 0))
        started = np.float32(t > 0)
        gate, d_state, d_cell = gates[row, d], dh[d, i], dc[d, i]
        input_, output, candidate = gate, gate[width:], gate[2 * width :]
        d_input, d_output, d_candidate = dz[i], dz[i, width:], dz[i, 2 * width :]
        for j in range(width):
            d_state[j] = d_state[j] * masks[d, i, j] + dY[row, d, j]
        for j in range(width):
            d_output[j] = HALF * d_state[j] * cells[row, d, j]
            d_cell[j] += d_state[j] * (HALF + HALF * output[j])
        for j in range(width):
            d_input[j] = HALF * d_cell[j] * (candidate[j] - started * cells[before, d, j])
        for j in range(width):
            d_candidate[j] = d_cell[j] * (HALF + HALF * input_[j])
            d_cell[j] -= d_candidate[j]
        for j in range(3 * width):
            gate[j] = dz[i, j] = dz[i, j] * (ONE - gate[j] * gate[j])
        for j in range(width):
            previous[d, row, j] = started * Y[before, d, j] * masks[d, i, j]
