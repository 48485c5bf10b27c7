"""Scores for tags: from a word's state, corrected by a path of their own from its form.

The state must tag without that help, since this is what teaches the encoder morphology.
"""

from collections.abc import Callable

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
            self.embeddings = Embeddings(store, ROWS, width)
            self.lexical = Linear(store, "lexical", width, outputs, gain=0.5)

    def __call__(self, states: Floats, features: Ints) -> Floats:
        scores = self.contextual(states)
        if self.width:
            scores += self.lexical(np.maximum(self.embeddings(_rows(features)), 0))
        return scores

    def learn(
        self, states: Floats, features: Ints, loss_of: Callable[[Floats], float], into: Gradients
    ) -> tuple[float, Floats]:
        """`loss_of` turns scores into their gradient."""
        hidden = np.maximum(self.embeddings(rows := _rows(features)), 0)
        d_alone = self.contextual(states)
        loss_of(d_corrected := d_alone + self.lexical(hidden))
        d_hidden = self.lexical.backward(hidden, d_corrected, into) * (hidden > 0)
        self.embeddings.backward(rows, d_hidden, into)
        return loss_of(d_alone), self.contextual.backward(states, d_alone, into)


def _rows(features: Ints) -> Ints:
    return features[:, WORD] & ROWS - 1
