"""What the layers share: named weights, dropout, and the linear map."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from depsearch.runtime.arrays import Floats, Ints
from depsearch.runtime.jit import kernel

Weights: TypeAlias = dict[str, Floats]
Gradients: TypeAlias = dict[str, Any]  # by weight name: an array, or the embeddings' sparse rows
Backprop: TypeAlias = Callable[[Floats, Gradients], Floats]

# The encoder's output begins with a row for no word and a row for the root.
SPECIAL_ROWS = 2


class Weight(NamedTuple):
    name: str
    value: Floats


class Store:
    """Hands out weights by name: saved values where there are some, random ones elsewhere."""

    def __init__(self, saved: Weights, rng: np.random.Generator | None = None) -> None:
        self.saved, self.rng = saved, rng
        self.weights: Weights = {}

    def __call__(self, name: str, shape: tuple[int, ...], spread: float = 0.0) -> Weight:
        value = self.saved.get(name)
        if value is None or value.shape != shape:
            if self.rng is None:
                raise ValueError(f"no weight {name} of shape {shape}")
            fresh = self.rng.standard_normal(shape, np.float32) * np.float32(spread)
            if value is not None:  # fine-tuning adds words and labels after the old ones
                fresh[tuple(map(slice, value.shape))] = value
            value = fresh
        self.weights[name] = value
        return Weight(name, value)


class Dropout(NamedTuple):
    """One mask for all the words of a sentence (Gal and Ghahramani 2016). Off by default."""

    rng: np.random.Generator | None = None
    rate: float = 0.0

    def masks(self, *shape: int) -> Floats:
        if self.rng is None:
            return np.ones(shape, np.float32)
        return (self.rng.random(shape, np.float32) >= self.rate) / np.float32(1 - self.rate)

    def __call__(self, X: Floats, lengths: Ints) -> tuple[Floats, Callable[[Floats], Floats]]:
        if self.rng is None:
            return X, lambda dY: dY
        mask = np.repeat(self.masks(len(lengths), X.shape[1]), lengths, axis=0)
        return X * mask, lambda dY: dY * mask


class Linear:
    def __init__(self, store: Store, name: str, inputs: int, outputs: int, gain: float = 1) -> None:
        self.W = store(f"{name}.W", (inputs, outputs), gain * inputs**-0.5)
        self.b = store(f"{name}.b", (outputs,))

    def __call__(self, X: Floats) -> tuple[Floats, Backprop]:
        Y = X @ self.W.value
        Y += self.b.value

        def backprop(dY: Floats, gradients: Gradients) -> Floats:
            gradients[self.W.name] = X.T @ dY
            gradients[self.b.name] = dY.sum(axis=0)
            return dY @ self.W.value.T

        return Y, backprop


def softmax(scores: Floats) -> Floats:
    exponentials: Floats = np.exp(scores - scores.max(axis=1, keepdims=True))
    exponentials /= exponentials.sum(axis=1, keepdims=True)
    return exponentials


@kernel
def scatter_add(target: Floats, rows: Ints, source: Floats) -> None:
    """`np.add.at(target, rows, source)`, at the speed of a vector loop."""
    for i in range(len(rows)):
        row = rows[i]
        for j in range(source.shape[1]):
            target[row, j] += source[i, j]
