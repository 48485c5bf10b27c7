"""A bidirectional LSTM over sentences of mixed lengths, without padding.

The forget gate is one minus the input gate (Greff et al. 2017), which saves a quarter of the
products and bounds the cell, so that it needs no second tanh:

    cell = previous + input * (candidate - previous)        state = output * cell
"""

from typing import NamedTuple

import numpy as np

from depsearch.network.batches import Batch
from depsearch.network.layer import Gradients, Store, Tape
from depsearch.runtime.arrays import Floats, Ints, Real
from depsearch.runtime.jit import inline, kernel
from depsearch.runtime.products import Matrix, product

HALF, ONE = np.float32(0.5), np.float32(1)
RECURRENT_DROPOUT = 0.2


class Order(NamedTuple):
    """A batch's sentences, longest first, so that those still being read come first."""

    starts: Ints
    lengths: Ints
    is_two_way: bool  # or else both halves of a layer read from left to right

    @staticmethod
    def of(batch: Batch, is_two_way: bool) -> "Order":
        order = np.argsort(-batch.lengths, kind="stable")
        return Order(batch.starts[order], batch.lengths[order].astype(np.int64), is_two_way)


class Recurrence(NamedTuple):
    """The values of the current step, or their gradients, for each sentence."""

    state: Floats  # [2, sentences, width]
    cell: Floats
    gates: Floats  # [sentences, 3 * width]

    @staticmethod
    def zeros(sentences: int, like: Floats) -> "Recurrence":
        state, cell = np.zeros((2, 2, sentences, width := like.shape[-1]), like.dtype)
        return Recurrence(state, cell, np.empty((sentences, 3 * width), like.dtype))


class Trace(NamedTuple):
    """What the backward pass needs of the forward one."""

    masks: Floats  # [2, sentences, width]
    gates: Floats  # [words, 2, 3 * width]: each gate's tanh, and in the end its gradient
    cells: Floats  # [words, 2, width]
    previous: Floats  # [2, words, width]: the state that fed each step


class BiLSTM:
    def __init__(self, store: Store, name: str, inputs: int, width: int, residual: bool) -> None:
        self.W = store(f"{name}.W", (inputs, 2 * 3 * width), inputs**-0.5)
        self.U = store(f"{name}.U", (2, width, 3 * width), 0.5 * width**-0.5)
        self.b = store(f"{name}.b", (2, 3 * width))
        self.residual = residual
        self.factor = store.factor(*self.W)
        self.recurrent = [store.factor(self.U.name, each) for each in self.U.value]

    def __call__(self, X: Floats, order: Order, tape: Tape | None = None) -> Floats:
        """[words, inputs] to [words, 2 * width]."""
        sentences, width, trace = len(order.starts), self.U.value.shape[1], None
        shown = X * (mask := tape.mask_for(X)) if tape else X
        inputs = product(shown, self.factor.matrix).reshape(len(X), 2, 3 * width)
        Y = np.empty((len(X), 2, width), X.dtype)
        if tape:
            masks, previous = tape.masks(RECURRENT_DROPOUT, 2, sentences, width), np.empty_like(Y)
            kept = trace = Trace(masks, inputs, np.empty_like(Y), previous.reshape(2, -1, width))

            def backward(dY: Floats) -> Floats:
                dX = self._backward(shown, order, kept, dY, tape.gradients)
                dX *= mask
                return np.add(dX, dY, out=dX) if self.residual else dX

            tape.steps.append(backward)
        now = Recurrence.zeros(sentences, Y)
        U = tuple(each.matrix for each in self.recurrent)
        _forward(U, self.b.value, order, inputs, now, Y, trace)
        states = Y.reshape(len(X), -1)
        return np.add(states, X, out=states) if self.residual else states

    def _backward(
        self, X: Floats, order: Order, trace: Trace, dY: Floats, gradients: Gradients
    ) -> Floats:
        transposed = tuple(each.transposed for each in self.recurrent)
        d_now = Recurrence.zeros(len(order.starts), trace.cells)
        _backward(transposed, order, trace, dY.reshape(trace.cells.shape), d_now)
        d_gates = trace.gates.reshape(len(X), -1)
        gradients[self.W.name] = self.factor.gradient(X, d_gates)
        gradients[self.U.name] = np.stack(
            [self.recurrent[d].gradient(trace.previous[d], trace.gates[:, d]) for d in range(2)]
        )
        gradients[self.b.name] = trace.gates.sum(axis=0)
        return product(d_gates, self.factor.transposed)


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
def _row(order: Order, i: int, direction: int, t: int) -> int:
    return int(
        order.starts[i] + (order.lengths[i] - 1 - t if direction and order.is_two_way else t)
    )


@inline
def _longer_than(order: Order, t: int) -> int:
    count = 0
    while count < len(order.lengths) and order.lengths[count] > t:
        count += 1
    return count


@kernel
def _forward(
    U: tuple[Matrix, ...], b: Floats, order: Order, inputs: Floats, now: Recurrence, Y: Floats,
    trace: Trace | None,
) -> None:  # fmt: skip
    for d in range(2):
        for t in range(order.lengths[0]):
            active = _longer_than(order, t)
            product(now.state[d, :active], U[d], now.gates[:active])
            _step(b, order, inputs, now, Y, trace, (d, t, active))


@inline
def _step(
    b: Floats, order: Order, inputs: Floats, now: Recurrence, Y: Floats, trace: Trace | None,
    place: tuple[int, int, int],
) -> None:  # fmt: skip
    (d, t, active), width = place, Y.shape[2]
    for i in range(active):
        row = _row(order, i, d, t)
        gate, state, cell = inputs[row, d], now.state[d, i], now.cell[d, i]
        for j in range(3 * width):
            gate[j] = tanh(gate[j] + now.gates[i, j] + b[d, j])
        input_, output, candidate = gate, gate[width:], gate[2 * width :]
        for j in range(width):
            cell[j] += (HALF + HALF * input_[j]) * (candidate[j] - cell[j])
        if trace is not None:
            for j in range(width):
                trace.cells[row, d, j], trace.previous[d, row, j] = cell[j], state[j]
        for j in range(width):
            Y[row, d, j] = state[j] = (HALF + HALF * output[j]) * cell[j]
        if trace is not None:
            for j in range(width):
                state[j] *= trace.masks[d, i, j]


@kernel
def _backward(
    transposed: tuple[Matrix, ...], order: Order, trace: Trace, dY: Floats, now: Recurrence
) -> None:
    for d in range(2):
        for t in range(order.lengths[0] - 1, -1, -1):
            active = _longer_than(order, t)
            _step_back(order, trace, dY, now, (d, t, active))
            product(now.gates[:active], transposed[d], now.state[d, :active])


@inline
def _step_back(
    order: Order, trace: Trace, dY: Floats, now: Recurrence, place: tuple[int, int, int]
) -> None:
    (d, t, active), width, cells = place, dY.shape[2], trace.cells
    for i in range(active):
        row, before = _row(order, i, d, t), _row(order, i, d, max(t - 1, 0))
        started = np.float32(t > 0)
        gate, d_gate = trace.gates[row, d], now.gates[i]
        d_state, d_cell = now.state[d, i], now.cell[d, i]
        input_, output, candidate = gate, gate[width:], gate[2 * width :]
        d_input, d_output, d_candidate = d_gate, d_gate[width:], d_gate[2 * width :]
        for j in range(width):
            d_state[j] = d_state[j] * trace.masks[d, i, j] + dY[row, d, j]
        for j in range(width):
            d_output[j] = HALF * d_state[j] * cells[row, d, j]
            d_cell[j] += d_state[j] * (HALF + HALF * output[j])
        for j in range(width):
            d_input[j] = HALF * d_cell[j] * (candidate[j] - started * cells[before, d, j])
        for j in range(width):
            d_candidate[j] = d_cell[j] * (HALF + HALF * input_[j])
            d_cell[j] -= d_candidate[j]
        for j in range(3 * width):
            gate[j] = d_gate[j] = d_gate[j] * (ONE - gate[j] * gate[j])
