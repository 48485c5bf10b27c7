"""Predicts a word's tags. Learning this teaches the encoder to do without them."""

from collections.abc import Sequence

import numpy as np

from depsearch.network.layer import Gradients, Linear, Store
from depsearch.network.vocabulary import SLOTS, TAGS, Vocabulary
from depsearch.runtime.arrays import Bools, Floats, Ints
from depsearch.treebank import UPOS

MAX_OUTPUTS = 160  # of UPOS values, and again of XPOS values and single features
UPOS_WEIGHT, OTHER_WEIGHT = 0.8, 0.2  # of the loss; more takes the encoder away from parsing
PRIOR = 3  # most features are absent from most words, so the outputs start low


def tagger_outputs(vocabulary: Vocabulary, old: Sequence[int] = ()) -> list[int]:
    """The features to predict, by number."""
    wanted = vocabulary.of_kinds("U")[:MAX_OUTPUTS] + vocabulary.of_kinds("XF")[:MAX_OUTPUTS]
    return list(dict.fromkeys([*old, *wanted]))


class Tagger:
    """One logistic output a feature."""

    def __init__(
        self, store: Store, inputs: int, vocabulary: Vocabulary, outputs: list[int]
    ) -> None:
        self.output = Linear(store, "tags", inputs, len(outputs), gain=0.5)
        self.column_of = np.full(len(vocabulary.features), len(outputs))  # a spare column
        self.column_of[outputs] = np.arange(len(outputs))
        upos = [number for number in outputs if vocabulary.features[number][0] == "U"]
        self.upos_columns = self.column_of[upos]
        self.weights = np.full(len(outputs), OTHER_WEIGHT, np.float32)
        self.weights[self.upos_columns] = UPOS_WEIGHT
        self.upos = [vocabulary.features[number][1:] for number in upos]

    def __call__(self, states: Floats) -> Floats:
        """[words, tags] scores, in the order of `self.upos`."""
        return self.output(states)[0][:, self.upos_columns]

    def learn(
        self, states: Floats, features: Ints, hidden: Bools, gradients: Gradients
    ) -> tuple[float, Floats]:
        """Only from words whose tags were hidden: copying the others would waste the encoder."""
        scores, backprop = self.output(states)
        scores -= PRIOR
        truth = np.zeros((len(scores), scores.shape[1] + 1), scores.dtype)
        truth[np.arange(len(scores))[:, None], self.column_of[features[:, TAGS]]] = 1
        truth = truth[:, :-1]
        weights = ((features[:, SLOTS[UPOS]] > 0) & hidden) * self.weights
        predicted = 0.5 + 0.5 * np.tanh(0.5 * scores)
        loss = -(weights * np.log(np.abs(1 - truth - predicted) + 1e-9)).sum()
        return float(loss), backprop(weights * (predicted - truth), gradients)
