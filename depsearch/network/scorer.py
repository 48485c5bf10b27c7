"""Scores for the moves of a configuration, from rows that were projected once a word.

The hidden layer is the ReLU of the sum of the four focus words' rows and of a few cues, most of
them read from the head-selection odds.
"""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from depsearch.network.head_selection import REACH, probability
from depsearch.network.layer import SPECIAL_ROWS, Gradients, Linear, Store
from depsearch.runtime.arrays import Floats, Ints, Real
from depsearch.runtime.jit import helper, inline, kernel
from depsearch.tasks.parse.systems import System
from depsearch.tasks.parse.systems.configuration import NEXT, OFFSET, RETURNED, has_head
from depsearch.tasks.parse.systems.gold import MOVES
from depsearch.treebank import ROOT

FOCUS, CUES = 4, 16
HEAD_AHEAD, DEPENDENTS_AHEAD = range(2)
ZERO = np.float32(0)

Scores: TypeAlias = tuple[Real, Real, Real, Real]


class Scorer(NamedTuple):
    """All that a parser step reads, for one batch."""

    rows: Floats  # [special rows + words, FOCUS, width]
    weights: Floats  # [CUES + MOVES, width]: from each cue, then to each move
    odds: Floats  # [words, 2 * REACH + 1]
    outlook: Floats  # [words, 2, REACH + 1]: the odds of arcs with words more than k places ahead


class ScorerGradient(NamedTuple):
    rows: Floats
    weights: Floats

    @staticmethod
    def of(scorer: Scorer) -> "ScorerGradient":
        return ScorerGradient(np.zeros_like(scorer.rows), np.zeros_like(scorer.weights))


class MoveScorer:
    def __init__(self, store: Store, inputs: int, width: int) -> None:
        self.project = Linear(store, "moves", inputs, FOCUS * width)
        self.weights = store("moves.weights", (CUES + MOVES, width), width**-0.5)

    def __call__(
        self, states: Floats, odds: Floats, starts: Ints
    ) -> tuple[Scorer, Callable[[ScorerGradient, Gradients], Floats]]:
        projected, backprop_rows = self.project(states)
        outlook = np.zeros((len(odds), 2, REACH + 1), odds.dtype)
        _look_ahead(odds, starts, outlook)

        def backprop(gradient: ScorerGradient, gradients: Gradients) -> Floats:
            # The odds are inputs here: they learn from their own loss alone.
            gradients[self.weights.name] = gradient.weights
            return backprop_rows(gradient.rows.reshape(projected.shape), gradients)

        rows = projected.reshape(len(states), FOCUS, -1)
        return Scorer(rows, self.weights.value, odds, outlook), backprop


def combine(scorers: list[Scorer]) -> Scorer:
    """The mean of scorers that share their odds: their hidden layers, side by side."""
    if len(scorers) == 1:
        return scorers[0]
    rows = np.concatenate([scorer.rows for scorer in scorers], axis=-1)
    weights = np.concatenate([scorer.weights for scorer in scorers], axis=-1)
    weights[CUES:] /= len(scorers)
    return scorers[0]._replace(rows=rows, weights=weights)


@kernel
def _look_ahead(odds: Floats, starts: Ints, outlook: Floats) -> None:
    for i in range(len(starts) - 1):
        for word in range(starts[i], starts[i + 1]):
            head = dependents = ZERO
            for k in range(min(REACH, starts[i + 1] - 1 - word), 0, -1):
                head += odds[word, REACH + k]
                dependents += odds[word + k, REACH - k]
                outlook[word, HEAD_AHEAD, k - 1] = head
                outlook[word, DEPENDENTS_AHEAD, k - 1] = dependents


@inline
def _ahead(scorer: Scorer, offset: int, word: int, last: int, kind: int) -> Real:
    """The odds that a word has its head, or some dependent, beyond the word `last`."""
    if word <= ROOT:
        return ZERO
    odds = scorer.outlook[offset + word - 1, kind, min(last - word, REACH)]
    return np.float32(min(odds, np.float32(1.5)))


@inline
def _row(offset: int, word: int) -> int:
    return SPECIAL_ROWS - 1 + word + (offset if word > ROOT else 0)


@inline
def _inputs(system: System, scorer: Scorer, c: Ints) -> tuple[tuple[int, ...], tuple[Real, ...]]:
    before, left, right, after = system.focus(c)
    offset, odds, last = c[OFFSET], scorer.odds, max(c[NEXT] - 1, right)
    rows = _row(offset, before), _row(offset, left), _row(offset, right), _row(offset, after)
    return rows, (
        probability(odds, offset, right, left),
        probability(odds, offset, left, right),
        probability(odds, offset, before, left),
        probability(odds, offset, before, right),
        probability(odds, offset, after, left),
        probability(odds, offset, after, right),
        probability(odds, offset, right, before),
        probability(odds, offset, right, after),
        _ahead(scorer, offset, left, last, HEAD_AHEAD),
        _ahead(scorer, offset, right, last, HEAD_AHEAD),
        _ahead(scorer, offset, before, last, DEPENDENTS_AHEAD),
        _ahead(scorer, offset, left, last, DEPENDENTS_AHEAD),
        _ahead(scorer, offset, right, last, DEPENDENTS_AHEAD),
        np.float32(has_head(c, 0) or left > right),
        np.float32(c[RETURNED] > 0),
        np.float32(right - left == 1),
    )


@inline
def _hidden(scorer: Scorer, rows: tuple[int, ...], cues: tuple[Real, ...], j: int) -> Real:
    # Spelled out, because a loop over a tuple would stop the loop over j from vectorising.
    r, w = scorer.rows, scorer.weights
    total = r[rows[0], 0, j] + r[rows[1], 1, j] + r[rows[2], 2, j] + r[rows[3], 3, j]
    total += _four(cues[:4], w, 0, j) + _four(cues[4:8], w, 4, j)
    total += _four(cues[8:12], w, 8, j) + _four(cues[12:], w, 12, j)
    return max(total, ZERO)


@inline
def _four(cues: tuple[Real, ...], w: Floats, i: int, j: int) -> Real:
    return cues[0] * w[i, j] + cues[1] * w[i + 1, j] + cues[2] * w[i + 2, j] + cues[3] * w[i + 3, j]


@helper
def score(system: System, scorer: Scorer, c: Ints) -> Scores:
    rows, cues = _inputs(system, scorer, c)
    s0 = s1 = s2 = s3 = ZERO
    for j in range(scorer.weights.shape[1]):
        hidden = _hidden(scorer, rows, cues, j)
        s0 += hidden * scorer.weights[CUES, j]
        s1 += hidden * scorer.weights[CUES + 1, j]
        s2 += hidden * scorer.weights[CUES + 2, j]
        s3 += hidden * scorer.weights[CUES + 3, j]
    return s0, s1, s2, s3


@helper
def backprop_score(
    system: System, scorer: Scorer, c: Ints, d_scores: Floats, into: ScorerGradient, work: Floats
) -> None:
    """Add the gradient of a configuration's scores. `work` is as wide as the hidden layer."""
    rows, cues = _inputs(system, scorer, c)
    width = len(work)
    for j in range(width):
        work[j] = _hidden(scorer, rows, cues, j)
    for move in range(MOVES):
        d_score = d_scores[move]
        for j in range(width):
            into.weights[CUES + move, j] += d_score * work[j]
    d0, d1, d2, d3 = d_scores[0], d_scores[1], d_scores[2], d_scores[3]
    output = scorer.weights[CUES:]
    for j in range(width):
        d_hidden = d0 * output[0, j] + d1 * output[1, j] + d2 * output[2, j] + d3 * output[3, j]
        work[j] = d_hidden if work[j] > 0 else ZERO
    for slot in range(FOCUS):
        row = rows[slot]
        for j in range(width):
            into.rows[row, slot, j] += work[j]
    for cue in range(CUES):
        value = cues[cue]
        if value != 0:
            for j in range(width):
                into.weights[cue, j] += value * work[j]
