"""For each word, a distribution over its possible heads (after Zhang, Cheng and Lapata 2017).

It does not parse: it tells the move scorer what each move would put at risk. Only heads within
REACH words are weighed, which keeps time linear. Column `REACH + k` of a word's row is the word
k places to its right; the middle column, which would be the word itself, is the root.
"""

import math
from typing import NamedTuple

import numpy as np

from depsearch.network.layer import SPECIAL_ROWS, Gradients, Linear, Store
from depsearch.runtime.arrays import Floats, Ints
from depsearch.runtime.jit import inline, kernel
from depsearch.tasks.parse.labeller import Arcs
from depsearch.treebank import ROOT, UNKNOWN

REACH = 40
QUERY, KEY = range(2)


class Attention(NamedTuple):
    """The vectors whose products score the arcs, or their gradient."""

    roles: Floats  # [special rows + words, 2, width]
    distances: Floats  # [2 * REACH + 1, width]


class HeadSelection:
    def __init__(self, store: Store, inputs: int, width: int) -> None:
        self.project = Linear(store, "heads", inputs, 2 * width, gain=0.5)
        self.distances = store("heads.distances", (2 * REACH + 1, width))

    def __call__(self, states: Floats, starts: Ints) -> Floats:
        """[words, 2 * REACH + 1] probabilities."""
        return self._attend(states, starts)[0]

    def _attend(self, states: Floats, starts: Ints) -> tuple[Floats, Attention]:
        roles = self.project(states).reshape(len(states), 2, -1)
        probabilities = np.zeros((starts[-1], 2 * REACH + 1), states.dtype)
        _forward(attention := Attention(roles, self.distances.value), starts, probabilities)
        return probabilities, attention

    def learn(
        self, states: Floats, starts: Ints, heads: Ints, gradients: Gradients
    ) -> tuple[float, Floats, Floats]:
        """The loss, its gradient for the states, and the probabilities."""
        probabilities, attention = self._attend(states, starts)
        d_attention = Attention(*map(np.zeros_like, attention))
        loss = _backward(attention, starts, probabilities, heads, d_attention)
        gradients[self.distances.name] = d_attention.distances
        d_roles = d_attention.roles.reshape(len(states), -1)
        return loss, self.project.backward(states, d_roles, gradients), probabilities


def probability_of_arcs(probabilities: Floats, arcs: Arcs) -> Floats:
    """The probability of each word's arc; none for one that is out of reach."""
    distances = (1 - arcs.from_root) * (arcs.heads - arcs.dependents)
    found: Floats = probabilities[
        np.arange(len(probabilities)), REACH + distances.clip(-REACH, REACH)
    ]
    return found * (abs(distances) <= REACH)


@inline
def column_of(head: int, word: int) -> int:
    """May lie outside the table."""
    return REACH if head == ROOT else REACH + head - word


@inline
def probability(probabilities: Floats, offset: int, head: int, word: int) -> np.float32:
    """That `head` governs `word`, in the sentence at `offset`. Either may be no word."""
    if word <= ROOT or head < ROOT or not 0 <= column_of(head, word) <= 2 * REACH:
        return np.float32(0)
    return np.float32(probabilities[offset + word - 1, column_of(head, word)])


@inline
def _columns(start: int, end: int, word: int) -> tuple[int, int]:
    return max(0, REACH + start - word), min(2 * REACH + 1, REACH + end - word)


@inline
def _key_row(word: int, column: int) -> int:
    return SPECIAL_ROWS - 1 if column == REACH else SPECIAL_ROWS + word + column - REACH


@kernel
def _forward(attention: Attention, starts: Ints, probabilities: Floats) -> None:
    for i in range(len(starts) - 1):
        for word in range(starts[i], starts[i + 1]):
            low, high = _columns(starts[i], starts[i + 1], word)
            _weigh_heads(attention, word, low, high, probabilities[word])


@inline
def _weigh_heads(attention: Attention, word: int, low: int, high: int, row: Floats) -> None:
    roles, distances = attention
    query = roles[SPECIAL_ROWS + word, QUERY]
    best = np.float32(-np.inf)
    for column in range(low, high):
        key, distance = roles[_key_row(word, column), KEY], distances[column]
        score = np.float32(0)
        for j in range(len(query)):
            score += query[j] * (key[j] + distance[j])
        row[column] = score
        best = max(best, score)
    total = np.float32(0)
    for column in range(low, high):
        # Most heads are hopeless. Exact zeros save the exponential and all their gradient.
        row[column] = np.exp(row[column] - best) if row[column] - best > -12 else np.float32(0)
        total += row[column]
    for column in range(low, high):
        row[column] /= total


@kernel
def _backward(
    attention: Attention, starts: Ints, probabilities: Floats, heads: Ints, d_attention: Attention
) -> float:
    (roles, distances), (d_roles, d_distances), loss = attention, d_attention, 0.0
    for i in range(len(starts) - 1):
        for word in range(starts[i], starts[i + 1]):
            low, high = _columns(starts[i], starts[i + 1], word)
            gold = column_of(heads[word], word - starts[i] + 1)
            if heads[word] == UNKNOWN or not low <= gold < high:
                continue
            loss -= math.log(max(probabilities[word, gold], 1e-6))
            query = SPECIAL_ROWS + word
            for column in range(low, high):
                d_score = probabilities[word, column] - np.float32(column == gold)
                key = _key_row(word, column)
                if d_score != 0:
                    for j in range(roles.shape[2]):
                        d_roles[query, QUERY, j] += d_score * (
                            roles[key, KEY, j] + distances[column, j]
                        )
                    for j in range(roles.shape[2]):
                        d_roles[key, KEY, j] += d_score * roles[query, QUERY, j]
                        d_distances[column, j] += d_score * roles[query, QUERY, j]
    return loss
