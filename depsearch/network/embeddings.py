"""A word's input is two summed bags of embeddings: one for its form, one for its annotation."""

from typing import NamedTuple

import numpy as np

from depsearch.network.features import WORD
from depsearch.network.layer import Gradients, Store
from depsearch.runtime.arrays import Floats, Ints
from depsearch.runtime.jit import kernel

_WORD_SLOTS = WORD.stop


class SparseGradient(NamedTuple):
    """The gradient of each word's bags. It belongs to every feature in them."""

    features: Ints  # [words, slots]
    dX: Floats  # [words, bags, width]


class Embeddings:
    def __init__(
        self, store: Store, features: int, width: int, bags: int = 2, spread: float = 0.1
    ) -> None:
        """One bag serves for no more slots than a form has."""
        self.table, self.bags = store("embeddings", (features, width), spread), bags

    def __call__(self, features: Ints) -> Floats:
        table = self.table.value
        X = np.zeros((len(features), self.bags, table.shape[1]), table.dtype)
        _sum_bags(table, features, X)
        return X.reshape(len(X), self.bags * table.shape[1])

    def backward(self, features: Ints, dX: Floats, gradients: Gradients) -> None:
        bags = np.ascontiguousarray(dX).reshape(len(dX), self.bags, self.table.value.shape[1])
        gradients[self.table.name] = SparseGradient(features, bags)


@kernel
def _sum_bags(table: Floats, features: Ints, X: Floats) -> None:
    for word in range(len(features)):
        for slot in range(features.shape[1]):
            feature, bag = features[word, slot], int(slot >= _WORD_SLOTS)
            if feature:
                for j in range(table.shape[1]):
                    X[word, bag, j] += table[feature, j]


@kernel
def add_sparse(features: Ints, dX: Floats, d_table: Floats, touched: Ints) -> None:
    """Add a sparse gradient to a dense one, and mark its rows."""
    for word in range(len(features)):
        for slot in range(features.shape[1]):
            feature, bag = features[word, slot], int(slot >= _WORD_SLOTS)
            if feature:
                touched[feature] = 1
                for j in range(d_table.shape[1]):
                    d_table[feature, j] += dX[word, bag, j]
