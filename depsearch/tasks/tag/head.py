"""Scores for tags: from a word's state, and from its form by a path of their own.

With that path, the encoder need not spend itself on morphology that is of no use to the parser.
"""

import numpy as np

from depsearch.network.embeddings import Embeddings
from depsearch.network.features import WORD
from depsearch.network.layer import Gradients, Linear, Store
from depsearch.runtime.arrays import Floats, Ints

ROWS = 1 << 14  # features come commonest first, so only rare ones share a row


class Tagger:
    def __init__(self, store: Store, inputs: int, outputs: int, width: int) -> None:
        self.contextual, self.width = Linear(store, "tags", inputs, outputs, gain=0.5), width
        if width:
            self.embeddings = Embeddings(store, ROWS, width, bags=1)
            self.lexical = Linear(store, "lexical", width, outputs, gain=0.5)

    def __call__(self, states: Floats, features: Ints) -> tuple[Floats, Floats]:
        """The scores, and the hidden layer."""
        scores, hidden = self.contextual(states), states[:, :0]
        if self.width:
            hidden = np.maximum(self.embeddings(features[:, WORD] & ROWS - 1), 0)
            scores += self.lexical(hidden)
        return scores, hidden

    def backward(
        self, states: Floats, features: Ints, hidden: Floats, d_scores: Floats, into: Gradients
    ) -> Floats:
        d_hidden = self.lexical.backward(hidden, d_scores, into) * (hidden > 0)
        self.embeddings.backward(features[:, WORD] & ROWS - 1, d_hidden, into)
        return self.contextual.backward(states, d_scores, into)
