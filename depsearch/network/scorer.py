"""Scores for actions, from rows that were projected once a word.

An action is a place and a kind. The features of a place are some rows and some real-valued cues.
Its hidden layer is the ReLU of their sum, and each kind of action has an output on that.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from depsearch.network.layer import Gradients, Linear, Store
from depsearch.runtime.arrays import Floats, Ints, Real
from depsearch.runtime.jit import helper, inline, kernel

KINDS = 256  # an action is numbered place * KINDS + kind
ZERO = np.float32(0)


class Scorer(NamedTuple):
    """All that a step of search reads for one batch, or its gradient."""

    rows: Floats  # [special rows + words, slots, width]
    cues: Floats  # [cues, width]
    outputs: Floats  # [kinds, width]

    def zeros(self) -> "Scorer":
        return Scorer(*map(np.zeros_like, self))


class Examples(NamedTuple):
    """The decisions to learn from. After `starts`, each array has an entry for each action."""

    size: Ints  # [1]
    starts: Ints
    actions: Ints
    rows: Ints  # this and the next are filled in for the first action of each place
    cues: Floats
    scores: Floats
    costs: Floats
    d_scores: Floats

    @staticmethod
    def allocate(scorer: Scorer, decisions: int, actions: int) -> "Examples":
        dtype = scorer.rows.dtype
        return Examples(
            np.zeros(1, np.int64),
            np.zeros(decisions + 1, np.int64),
            np.empty(actions, np.int32),
            np.empty((actions, scorer.rows.shape[1]), np.int32),
            np.empty((actions, len(scorer.cues)), dtype),
            *np.empty((3, actions), dtype),
        )


class ActionScorer:
    def __init__(
        self, store: Store, name: str, inputs: int, width: int, shape: tuple[int, int, int]
    ) -> None:
        """`shape` counts the rows and the cues of a place, which come in fours, and the kinds."""
        slots, cues, kinds = shape
        assert slots % 4 == cues % 4 == 0 and kinds <= KINDS
        self.project = Linear(store, name, inputs, slots * width)
        self.cues = store(f"{name}.cues", (cues, width), width**-0.5)
        self.outputs = store(f"{name}.outputs", (kinds, width), width**-0.5)

    def __call__(self, states: Floats) -> Scorer:
        rows = self.project(states).reshape(len(states), -1, self.cues.value.shape[1])
        return Scorer(rows, self.cues.value, self.outputs.value)

    def backward(self, states: Floats, d_scorer: Scorer, gradients: Gradients) -> Floats:
        gradients[self.cues.name], gradients[self.outputs.name] = d_scorer.cues, d_scorer.outputs
        return self.project.backward(states, d_scorer.rows.reshape(len(states), -1), gradients)


def combine(scorers: list[Scorer]) -> Scorer:
    """The mean of some scorers: their hidden layers, side by side."""
    if len(scorers) == 1:
        return scorers[0]
    rows, cues, outputs = (np.concatenate(parts, axis=-1) for parts in zip(*scorers, strict=True))
    return Scorer(rows, cues, outputs / len(scorers))


@inline
def is_new_place(actions: Ints, k: int) -> bool:
    return bool(k == 0 or actions[k] // KINDS != actions[k - 1] // KINDS)


@inline
def fill_hidden(scorer: Scorer, rows: Sequence[int], cues: Sequence[Real], hidden: Floats) -> None:
    """Four terms a pass, which takes half the time of one."""
    r, w = scorer.rows, scorer.cues
    for j in range(len(hidden)):
        hidden[j] = 0
    for k in range(0, len(rows), 4):
        for j in range(len(hidden)):
            pair = r[rows[k], k, j] + r[rows[k + 1], k + 1, j]
            hidden[j] += pair + r[rows[k + 2], k + 2, j] + r[rows[k + 3], k + 3, j]
    for k in range(0, len(cues), 4):
        for j in range(len(hidden)):
            pair = cues[k] * w[k, j] + cues[k + 1] * w[k + 1, j]
            hidden[j] += pair + cues[k + 2] * w[k + 2, j] + cues[k + 3] * w[k + 3, j]
    for j in range(len(hidden)):
        hidden[j] = max(hidden[j], ZERO)


@inline
def output(scorer: Scorer, hidden: Floats, action: int) -> Real:
    total, kind = ZERO, action % KINDS
    for j in range(len(hidden)):
        total += hidden[j] * scorer.outputs[kind, j]
    return total


@kernel
def backpropagate(scorer: Scorer, examples: Examples, into: Scorer) -> None:
    """Add the gradient that follows from `examples.d_scores`."""
    work = np.empty((2, scorer.rows.shape[2]), scorer.rows.dtype)
    for i in range(examples.size[0]):
        first, end = examples.starts[i], examples.starts[i + 1]
        for k in range(first + 1, end + 1):
            if k == end or is_new_place(examples.actions, k):
                _backpropagate_place(scorer, examples, first, k, into, work)
                first = k


@helper
def _backpropagate_place(
    scorer: Scorer, examples: Examples, first: int, end: int, into: Scorer, work: Floats
) -> None:
    size = 0.0
    for k in range(first, end):
        size += abs(examples.d_scores[k])
    if size <= 1e-4:  # most decisions are soon beyond doubt
        return
    rows, cues, hidden, d_hidden = examples.rows[first], examples.cues[first], work[0], work[1]
    fill_hidden(scorer, rows, cues, hidden)
    for j in range(len(hidden)):
        d_hidden[j] = 0
    for k in range(first, end):
        kind = examples.actions[k] % KINDS
        _add(into.outputs[kind], examples.d_scores[k], hidden)
        _add(d_hidden, examples.d_scores[k], scorer.outputs[kind])
    for j in range(len(hidden)):
        d_hidden[j] = d_hidden[j] if hidden[j] > 0 else ZERO
    for slot in range(len(rows)):
        _add(into.rows[rows[slot], slot], np.float32(1), d_hidden)
    for cue in range(len(cues)):
        _add(into.cues[cue], cues[cue], d_hidden)


@inline
def _add(target: Floats, factor: Real, source: Floats) -> None:
    if factor != 0:
        for j in range(len(target)):
            target[j] += factor * source[j]
