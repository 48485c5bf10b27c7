"""What the training loop hands to a method: a scored batch, and places for what it learns."""

import math
from typing import NamedTuple

import numpy as np

from depsearch.network.scorer import Scorer, ScorerGradient, backprop_score, score
from depsearch.runtime.arrays import Floats, Ints
from depsearch.runtime.jit import helper
from depsearch.search.policy import log_partition, make
from depsearch.tasks.parse.systems import System
from depsearch.tasks.parse.systems.configuration import LENGTH, OFFSET, allocate
from depsearch.tasks.parse.systems.gold import MOVES, Gold
from depsearch.tasks.parse.systems.system import begin, first, has, is_forced, optimal_moves
from depsearch.treebank import ROOT, UNKNOWN

# A tally's entries. COVERED counts the words that a method read before it left their sentence.
LOSS, CONFIGURATIONS, CANDIDATES, COVERED, TALLIES = range(5)
SIGNATURE_TAGS = 24  # no word, the root, no UPOS, then the commonest UPOS values


class Tally(NamedTuple):
    totals: Floats  # [TALLIES]
    signatures: Ints  # configurations learned from, by the UPOS of the last three focus words

    @staticmethod
    def empty() -> "Tally":
        return Tally(np.zeros(TALLIES), np.zeros((SIGNATURE_TAGS,) * 3, np.int64))


class Lesson(NamedTuple):
    scorer: Scorer
    gradient: ScorerGradient
    starts: Ints
    heads: Ints  # this and the next two are gold, one a word
    labels: Ints
    tags: Ints
    built: Ints  # the heads of the derivation last followed
    tally: Tally
    gold: Gold
    c: Ints
    d_scores: Floats
    work: Floats

    @staticmethod
    def of(scorer: Scorer, starts: Ints, heads: Ints, labels: Ints, tags: Ints) -> "Lesson":
        longest, dtype = int(starts[1]), scorer.rows.dtype
        return Lesson(
            scorer, ScorerGradient.of(scorer), starts, heads, labels, tags, heads.copy(),
            Tally.empty(), Gold.allocate(longest), allocate(longest),
            np.zeros(MOVES, dtype), np.zeros(scorer.rows.shape[2], dtype),
        )  # fmt: skip


@helper
def begin_sentence(system: System, lesson: Lesson, i: int) -> bool:
    """Start on the batch's sentence i, and say whether all its heads are known."""
    offset, length = lesson.starts[i], lesson.starts[i + 1] - lesson.starts[i]
    begin(system, lesson.c, lesson.gold, lesson.heads, offset, length)
    complete = True
    for word in range(1, lesson.c[LENGTH] + 1):
        complete &= lesson.gold.heads[word] != UNKNOWN
    return complete


@helper
def right_moves(system: System, c: Ints, gold: Gold, static: bool) -> int:
    """The oracle's moves. A static one fixes a single derivation, which a partial tree cannot."""
    moves = optimal_moves(system, c, gold)
    return 1 << first(moves) if static else moves


@helper
def count_signature(system: System, c: Ints, tags: Ints, signatures: Ints) -> None:
    _, left, right, after = system.focus(c)
    signatures[_tag(c, tags, left), _tag(c, tags, right), _tag(c, tags, after)] += 1


@helper
def _tag(c: Ints, tags: Ints, word: int) -> int:
    return int(tags[c[OFFSET] + word - 1]) if word > ROOT else word + 1


@helper
def learn(system: System, lesson: Lesson, c: Ints) -> None:
    """Add `lesson.d_scores`, the gradient of a configuration's scores, to the lesson's."""
    count_signature(system, c, lesson.tags, lesson.tally.signatures)
    size = 0.0
    for move in range(MOVES):
        size += abs(lesson.d_scores[move])
    if size > 1e-4:  # most decisions are soon beyond doubt
        backprop_score(system, lesson.scorer, c, lesson.d_scores, lesson.gradient, lesson.work)


@helper
def replay(system: System, lesson: Lesson, c: Ints, moves: Ints, weight: float) -> float:
    """Follow moves from c, to their end or to a WAIT, and return their log-probability.

    `weight` times its gradient is added to the lesson's, so a negative one reinforces them.
    """
    total = 0.0
    for step in range(len(moves)):
        chosen, legal = moves[step], system.legal(c)
        if chosen >= MOVES:
            break
        if not is_forced(legal):
            scores = score(system, lesson.scorer, c)
            normaliser = log_partition(scores, legal)
            total += scores[chosen] - normaliser
            if weight != 0:
                for move in range(MOVES):
                    p = math.exp(scores[move] - normaliser) if has(legal, move) else 0.0
                    lesson.d_scores[move] = weight * (int(move == chosen) - p)
                learn(system, lesson, c)
        make(system, c, chosen, lesson.built)
    return total
