"""The layers, put together: all of a network, or one member of an ensemble."""

from collections.abc import Callable

import numpy as np

from depsearch.network.batches import Batch
from depsearch.network.blueprint import Blueprint
from depsearch.network.embeddings import Embeddings
from depsearch.network.head_selection import HeadSelection
from depsearch.network.labeller import Labeller
from depsearch.network.layer import (
    SPECIAL_ROWS,
    Dropout,
    Gradients,
    Linear,
    Store,
    Weights,
)
from depsearch.network.lstm import BiLSTM
from depsearch.network.scorer import MoveScorer
from depsearch.network.tagger import Tagger
from depsearch.runtime.arrays import Floats

NO_DROPOUT = Dropout()
RECURRENT_DROPOUT = 0.2


class Member:
    def __init__(
        self, blueprint: Blueprint, weights: Weights, rng: np.random.Generator | None = None
    ) -> None:
        store, sizes = Store(weights, rng), blueprint.sizes
        inputs, width = 2 * sizes.embedding, 2 * sizes.lstm
        self.embeddings = Embeddings(store, len(blueprint.features), sizes.embedding)
        self.pretrained = None
        self.mean, self.spread = np.array([blueprint.vector_mean, blueprint.vector_spread], "f")
        if len(self.mean):
            self.pretrained = Linear(store, "pretrained", len(self.mean), width, gain=0.3)
            inputs += width
        self.layers = [
            BiLSTM(store, f"lstm{i}", width if i else inputs, sizes.lstm)
            for i in range(sizes.layers)
        ]
        self.special = store("special", (SPECIAL_ROWS, width), 0.1)
        self.heads = HeadSelection(store, width, sizes.heads)
        self.moves = MoveScorer(store, width, sizes.moves)
        seen = [set(blueprint.word_labels), set(blueprint.root_labels)]
        legal = np.array([[label in there for label in blueprint.labels] for there in seen])
        self.labeller = Labeller(store, width, sizes.labels, legal)
        self.tagger = Tagger(store, width, blueprint.vocabulary, blueprint.tags)
        self.weights = store.weights

    def encode(
        self, batch: Batch, dropout: Dropout = NO_DROPOUT
    ) -> tuple[Floats, Callable[[Floats, Gradients], None]]:
        """[special rows + words, width] states in context."""
        X, backprop_embeddings = self.embeddings(batch.features)
        embedded = X.shape[1]
        if self.pretrained:
            assert batch.vectors is not None
            vectors, _ = dropout((batch.vectors - self.mean) / self.spread, batch.lengths)
            projected, backprop_pretrained = self.pretrained(vectors)
            X = np.concatenate([X, projected], axis=1)
        tape = []
        for depth, layer in enumerate(self.layers):
            dropped, undo_dropout = dropout(X, batch.lengths)
            Y, backprop_layer = layer(
                dropped, batch.starts, dropout._replace(rate=RECURRENT_DROPOUT)
            )
            # Residual, but not around the first layer: a path from the words themselves overfits.
            X = X + Y if depth else Y
            if dropout.rng:
                tape.append((depth, backprop_layer, undo_dropout))
            del backprop_layer, dropped, Y  # parsing would hold this layer's gates for nothing
        X, undo_last_dropout = dropout(X, batch.lengths)

        def backprop(d_states: Floats, gradients: Gradients) -> None:
            gradients[self.special.name] = d_states[:SPECIAL_ROWS]
            dX = undo_last_dropout(d_states[SPECIAL_ROWS:])
            for depth, backprop_layer, undo_dropout in reversed(tape):
                through = undo_dropout(backprop_layer(dX, gradients))
                dX = dX + through if depth else through
            if self.pretrained:
                backprop_pretrained(dX[:, embedded:], gradients)
            backprop_embeddings(np.ascontiguousarray(dX[:, :embedded]), gradients)

        return np.concatenate([self.special.value, X]), backprop
