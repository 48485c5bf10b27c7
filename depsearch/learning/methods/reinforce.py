"""Raising the expected number of right labelled arcs, after Le and Fokkens (2017).

A batch's derivations are rows of moves. Sentence i has the columns from
`MOVES_PER_WORD * starts[i]` on, padded with WAIT.
"""

import numpy as np

from depsearch.learning.lesson import (
    COVERED,
    LOSS,
    Lesson,
    begin_sentence,
    replay,
    right_moves,
)
from depsearch.learning.methods.base import Context, Method, seed_from
from depsearch.network.labeller import Arcs
from depsearch.network.network import Network
from depsearch.network.scorer import score
from depsearch.options import Options
from depsearch.runtime.archive import Arrays
from depsearch.runtime.arrays import Bools, Floats, Ints
from depsearch.runtime.jit import kernel
from depsearch.search.beam import WAIT
from depsearch.search.policy import best, sample
from depsearch.tasks.parse.systems import System
from depsearch.tasks.parse.systems.configuration import is_final, start
from depsearch.tasks.parse.systems.system import MOVES_PER_WORD
from depsearch.treebank import ROOT, UNKNOWN

SAMPLE, GREEDY, GOLD = range(3)
REMEMBERED = 2  # derivations a sentence
FORGETTING = 0.01  # the probability of forgetting one, each time its sentence comes up


class Reinforce(Method):
    warm_share = 0.7

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        # By sentence number and length, since a sentence may come without its full stop.
        self.memory: dict[tuple[int, int], Ints] = {}

    def explore(self, lesson: Lesson, context: Context) -> None:
        sampler, rng = self.options["sampler"], context.rng
        ways = {"single": [SAMPLE, GREEDY], "oracle": [GOLD]}.get(sampler)
        ways = ways or [SAMPLE] * self.options["samples"]
        derivations = draw(self.system, lesson, ways, rng)
        if sampler == "memory":
            derivations = self._with_remembered(derivations, lesson, context)
        log_p, rewards = assess(self.system, lesson, derivations, _well_labelled(lesson, context))
        weights = np.zeros_like(log_p)
        if sampler == "single":  # the greedy parse is the baseline; it does not hang on the sample
            weights[0] = rewards[0] - rewards[1]
        elif sampler == "oracle":
            weights = np.exp(log_p) * rewards
        else:
            distinct = first_of_its_kind(derivations, lesson.starts)
            shares = np.exp(log_p - log_p.max(axis=0)) * distinct
            shares /= shares.sum(axis=0)
            weights = shares * (rewards - (shares * rewards).sum(axis=0))
            if sampler == "memory":
                self._remember(derivations, np.where(distinct, rewards, -1), lesson, context)
        for moves, weight, out in zip(derivations, weights, log_p, strict=True):
            if weight.any():
                _replay(self.system, lesson, moves, -weight, out)
        lesson.tally.totals[LOSS] += np.sum(lesson.heads != UNKNOWN) - rewards[0].sum()
        lesson.tally.totals[COVERED] += len(lesson.heads)

    def _with_remembered(self, derivations: Ints, lesson: Lesson, context: Context) -> Ints:
        recalled = np.repeat(derivations[:1], REMEMBERED, axis=0)  # a repeat counts for nothing
        for key, columns in _places(lesson, context):
            for row, moves in enumerate(self.memory.get(key, ())):
                if context.rng.random() >= FORGETTING:
                    recalled[row, columns] = moves
        return np.concatenate([recalled, derivations])

    def _remember(
        self, derivations: Ints, rewards: Floats, lesson: Lesson, context: Context
    ) -> None:
        ranked = np.argsort(-rewards, axis=0, kind="stable")[:REMEMBERED]
        for i, (key, columns) in enumerate(_places(lesson, context)):
            self.memory[key] = derivations[ranked[:, i], columns]

    def state(self) -> Arrays:
        if not self.memory:
            return {}
        moves = np.ascontiguousarray(np.concatenate(list(self.memory.values()), axis=1))
        return {"keys": np.array(list(self.memory)), "moves": moves}

    def restore(self, state: Arrays, network: Network) -> None:
        if state:
            ends = MOVES_PER_WORD * np.cumsum(state["keys"][:-1, 1])
            parts = zip(state["keys"].tolist(), np.split(state["moves"], ends, 1), strict=True)
            self.memory = {(number, length): moves for (number, length), moves in parts}


def draw(system: System, lesson: Lesson, ways: list[int], rng: np.random.Generator) -> Ints:
    """A derivation of each sentence for each of `ways`."""
    derivations = np.full((len(ways), MOVES_PER_WORD * len(lesson.heads)), WAIT, np.int8)
    _draw(system, lesson, np.array(ways), derivations, seed_from(rng))
    return derivations


def assess(
    system: System, lesson: Lesson, derivations: Ints, well_labelled: Bools
) -> tuple[Floats, Floats]:
    """The [derivations, sentences] log-probabilities and rewards."""
    log_p, rewards, no_weights = np.zeros((3, len(derivations), len(lesson.starts) - 1))
    for k, moves in enumerate(derivations):
        _replay(system, lesson, moves, no_weights[k], log_p[k])
        right = (lesson.built == lesson.heads) & well_labelled
        rewards[k] = np.add.reduceat(right, lesson.starts[:-1], dtype=float)
    return log_p, rewards


def first_of_its_kind(derivations: Ints, starts: Ints) -> Bools:
    """[derivations, sentences]: whether no earlier derivation of the sentence is the same."""
    packed = derivations.view(np.int64)  # a word's eight moves at once
    differ = np.logical_or.reduceat(packed[:, None] != packed, starts[:-1], axis=2)
    first: Bools = differ.argmin(axis=1) == np.arange(len(derivations))[:, None]
    return first


def _well_labelled(lesson: Lesson, context: Context) -> Bools:
    """Whether each word would get its gold label, once it has its gold head."""
    arcs = Arcs.of(context.exercise.batch, lesson.heads.clip(min=ROOT))
    labels = context.member.labeller(context.states, arcs)[0].argmax(axis=1)
    well_labelled: Bools = (labels == lesson.labels) | (lesson.labels == UNKNOWN)
    return well_labelled


def _places(lesson: Lesson, context: Context) -> list[tuple[tuple[int, int], slice]]:
    starts = lesson.starts.tolist()
    return [
        ((number, b - a), slice(MOVES_PER_WORD * a, MOVES_PER_WORD * b))
        for number, a, b in zip(
            context.exercise.sentences.tolist(), starts, starts[1:], strict=False
        )
    ]


@kernel
def _draw(system: System, lesson: Lesson, ways: Ints, derivations: Ints, seed: int) -> None:
    np.random.seed(seed)
    c, gold, scorer = lesson.c, lesson.gold, lesson.scorer
    for i in range(len(lesson.starts) - 1):
        for k, way in enumerate(ways):
            complete = begin_sentence(system, lesson, i)
            step = MOVES_PER_WORD * lesson.starts[i]
            while not is_final(c):
                moves = right_moves(system, c, gold, complete) if way == GOLD else system.legal(c)
                scores = score(system, scorer, c)
                move = sample(scores, moves) if way == SAMPLE else best(scores, moves)
                derivations[k, step] = move
                system.apply(c, move)
                step += 1


@kernel
def _replay(system: System, lesson: Lesson, moves: Ints, weights: Floats, log_p: Floats) -> None:
    for i in range(len(weights)):
        first, end = lesson.starts[i], lesson.starts[i + 1]
        start(lesson.c, first, end - first)
        own = moves[MOVES_PER_WORD * first : MOVES_PER_WORD * end]
        log_p[i] = replay(system, lesson, lesson.c, own, weights[i])
