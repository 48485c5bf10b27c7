"""Each row of features as one summed bag of embeddings, or as two side by side."""

from typing import NamedTuple

import numpy as np

from depsearch.network.layer import Gradients, Store
from depsearch.runtime.arrays import Floats, Ints
from depsearch.runtime.jit import kernel

ONE_BAG = 1 << 30  # a split that no row reaches


class SparseGradient(NamedTuple):
    """The gradient of each word's bags. It belongs to every feature in them."""

    features: Ints  # [words, slots]
    split: int
    dX: Floats  # [words, bags, width]


class Embeddings:
    def __init__(
        self, store: Store, features: int, width: int, split: int = ONE_BAG, spread: float = 0.1
    ) -> None:
        """The slots from `split` on make the second bag."""
        self.table, self.split = store("embeddings", (features, width), spread), split
        self.bags = 1 if split == ONE_BAG else 2

    def __call__(self, features: Ints) -> Floats:
        table = self.table.value
        X = np.zeros((len(features), self.bags, table.shape[1]), table.dtype)
        _sum_bags(table, features, self.split, X)
        return X.reshape(len(X), self.bags * table.shape[1])

    def backward(self, features: Ints, dX: Floats, gradients: Gradients) -> None:
        bags = np.ascontiguousarray(dX).reshape(len(dX), self.bags, self.table.value.shape[1])
        gradients[self.table.name] = SparseGradient(features, self.split, bags)


@kernel
def _sum_bags(table: Floats, features: Ints, split: int, X: Floats) -> None:
    for word in range(len(features)):
        for slot in range(features.shape[1]):
            feature, bag = features[word, slot], int(slot >= split)
            if feature:
                for j in range(table.shape[1]):
                    X[word, bag, j] += table[feature, j]


@kernel
def add_sparse(features: Ints, split: int, dX: Floats, d_table: Floats, touched: Ints) -> None:
    """Add a sparse gradient to a dense one, and mark its rows."""
    for word in range(len(features)):
        for slot in range(features.shape[1]):
            feature, bag = features[word, slot], int(slot >= split)
            if feature:
                touched[feature] = 1
                for j in range(d_table.shape[1]):
                    d_table[feature, j] += dX[word, bag, j]
