"""Scores for each word's candidates: a projection of its state, times their summed embeddings."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from depsearch.network.embeddings import Embeddings
from depsearch.network.layer import SPECIAL_ROWS, Gradients, Linear, Store, mean, scatter_add
from depsearch.runtime.arrays import Bools, Floats, Ints, offsets, spans
from depsearch.tasks.lemmatise.candidates import ROWS, Candidates

WIDTH = 32


class Questions(NamedTuple):
    """Sets of candidates, with those marked that are right. Threads read it side by side."""

    starts: Ints
    features: Ints
    right: Bools

    @staticmethod
    def of(parts: Sequence[tuple[Candidates, Bools]]) -> "Questions":
        counts = np.concatenate([np.bincount(each.words) for each, _ in parts])
        slots = max(each.features.shape[1] for each, _ in parts)
        rows = [np.pad(c.features, [(0, 0), (0, slots - c.features.shape[1])]) for c, _ in parts]
        return Questions(offsets(counts), np.vstack(rows), np.hstack([right for _, right in parts]))

    @property
    def are_telling(self) -> Bools:
        """For each, whether some candidates are right and some wrong."""
        right = np.add.reduceat(self.right, self.starts[:-1], dtype=int)
        telling: Bools = (right > 0) & (right < np.diff(self.starts))
        return telling


class Ranker:
    def __init__(self, store: Store, inputs: int) -> None:
        self.project = Linear(store, "queries", inputs, WIDTH)
        self.embeddings = Embeddings(store, ROWS, WIDTH)

    def __call__(self, states: Floats, candidates: Candidates) -> Floats:
        """`states` has a row for each of the candidates' words."""
        queries = self.project(states)[candidates.words]
        scores: Floats = np.einsum("ij,ij->i", queries, self.embeddings(candidates.features))
        return scores

    def learn(
        self, states: Floats, questions: Questions, asked: Ints, weight: float, gradients: Gradients
    ) -> tuple[float, Floats]:
        """The negative log-probability of the right candidates, with a state for each question."""
        counts = questions.starts[asked + 1] - questions.starts[asked]
        own, owners = spans(questions.starts[asked], counts), np.arange(len(asked)).repeat(counts)
        queries, keys = self.project(states)[owners], self.embeddings(questions.features[own])
        scores = np.einsum("ij,ij->i", queries, keys)
        every = np.exp(scores - np.maximum.reduceat(scores, offsets(counts)[:-1])[owners]) + 1e-20
        right = every * questions.right[own]
        of_every, of_right = (np.bincount(owners, each) for each in (every, right))
        d_scores = weight * (every / of_every[owners] - right / of_right[owners])
        d_scores = d_scores.astype(keys.dtype)[:, None]
        self.embeddings.backward(questions.features[own], d_scores * queries, gradients)
        d_queries = np.zeros((len(asked), WIDTH), keys.dtype)
        scatter_add(d_queries, owners, d_scores * keys)
        loss = weight * float(np.log(of_every / of_right).sum())
        return loss, self.project.backward(states, d_queries, gradients)


def choose(rankers: list[Ranker], states: list[Floats], words: Ints, among: Candidates) -> Ints:
    """Each word's best edit, by the members of an ensemble."""
    pairs = zip(rankers, states, strict=True)
    scores = mean([ranker(own[SPECIAL_ROWS + words], among) for ranker, own in pairs])
    firsts = np.searchsorted(among.words, np.arange(len(words)))
    tops = np.flatnonzero(~(scores < np.maximum.reduceat(scores, firsts)[among.words]))
    return among.edits[tops[np.searchsorted(tops, firsts)]]
