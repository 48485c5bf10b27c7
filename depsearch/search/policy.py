"""The learned policy: a softmax over the scores of the legal moves."""

import math

import numpy as np

from depsearch.network.scorer import Scorer, Scores, score
from depsearch.runtime.arrays import Ints
from depsearch.runtime.jit import helper, inline
from depsearch.tasks.parse.systems.configuration import NONE, OFFSET
from depsearch.tasks.parse.systems.gold import MOVES
from depsearch.tasks.parse.systems.system import System, arc, first, has, is_forced


@inline
def best(scores: Scores, moves: int) -> int:
    """One of `moves` whatever the scores, even if they are not numbers."""
    choice = first(moves)
    for move in range(MOVES):
        if has(moves, move) and scores[move] > scores[choice]:
            choice = move
    return choice


@helper
def log_partition(scores: Scores, moves: int) -> float:
    """A move's log-probability among `moves` is its score less this."""
    top, total = scores[best(scores, moves)], 0.0
    for move in range(MOVES):
        if has(moves, move):
            total += np.exp(scores[move] - top)
    return float(top + math.log(total))


@helper
def sample(scores: Scores, moves: int) -> int:
    normaliser, left = log_partition(scores, moves), np.random.random()
    for move in range(MOVES):
        if has(moves, move):
            left -= math.exp(scores[move] - normaliser)
            if left < 0:
                return move
    return best(scores, moves)


@helper
def greedy_move(system: System, scorer: Scorer, c: Ints) -> int:
    legal = system.legal(c)
    return first(legal) if is_forced(legal) else best(score(system, scorer, c), legal)


@helper
def make(system: System, c: Ints, move: int, heads: Ints) -> None:
    """Apply a move, and note its arc among the heads of the batch."""
    head, dependent = arc(system, c, move)
    if dependent != NONE:
        heads[c[OFFSET] + dependent - 1] = head
    system.apply(c, move)
