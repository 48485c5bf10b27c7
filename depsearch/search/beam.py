"""Beam search.

A move's score is its log-probability, and a derivation's the sum. Whole derivations then share
one distribution, so those that SWAP makes longer compete fairly; a finished one just waits.
"""

from typing import NamedTuple

import numpy as np

from depsearch.network.scorer import Scorer, score
from depsearch.runtime.arrays import Bools, Floats, Ints
from depsearch.runtime.jit import helper, inline, kernel
from depsearch.search.policy import log_partition, make
from depsearch.tasks.parse.systems.configuration import NONE, allocate, copy, is_final, start
from depsearch.tasks.parse.systems.gold import MOVES, Gold
from depsearch.tasks.parse.systems.system import (
    MOVES_PER_WORD,
    System,
    begin,
    first,
    has,
    is_forced,
    optimal_moves,
)

WAIT = MOVES  # the move of a finished hypothesis


class Beam(NamedTuple):
    """Hypotheses, best first. A last, spare place keeps the best correct one if it falls off."""

    configurations: Ints  # [2, places, size], of even and odd steps
    scores: Floats  # [steps, places]
    parents: Ints  # [steps, places]; NONE in an empty place
    moves: Ints  # [steps, places]
    correct: Bools  # [steps, places]
    allowed: Ints  # [places]: the moves to try next
    right: Ints  # [places]: the moves after which the hypothesis is still correct
    path: Ints  # [steps]: the moves of the hypothesis last traced

    @staticmethod
    def allocate(width: int, longest: int) -> "Beam":
        shape = steps, places = MOVES_PER_WORD * longest + 1, width + 1
        return Beam(
            allocate(longest, 2, places),
            np.empty(shape, np.float64),
            np.empty(shape, np.int16),
            np.empty(shape, np.int8),
            np.empty(shape, np.bool_),
            np.full(places, -1, np.int32),
            np.zeros(places, np.int32),
            np.empty(steps, np.int8),
        )


def beam_search(
    system: System, scorer: Scorer, starts: Ints, width: int, known: Ints | None = None
) -> Ints:
    """The head of each word of a batch. The oracle steers the search towards `known` heads."""
    heads, longest = np.empty(starts[-1], np.int32), int(starts[1])
    gold = None if known is None else Gold.allocate(longest)
    beam = Beam.allocate(width, longest)
    _search(system, scorer, starts, beam, allocate(longest), gold, known, heads)
    return heads


@kernel
def _search(
    system: System, scorer: Scorer, starts: Ints, beam: Beam, c: Ints,
    gold: Gold | None, known: Ints | None, heads: Ints,
) -> None:  # fmt: skip
    for i in range(len(starts) - 1):
        start(c, starts[i], starts[i + 1] - starts[i])
        if gold is not None and known is not None:
            begin(system, c, gold, known, starts[i], starts[i + 1] - starts[i])
        reset(beam, c)
        t = 0
        # Scores only fall, so nothing can overtake a leader that has finished.
        while not is_final(beam.configurations[t % 2, 0]):
            if gold is not None:
                for place in range(len(beam.allowed)):
                    if is_open(beam, t, place):
                        hypothesis = beam.configurations[t % 2, place]
                        beam.allowed[place] = optimal_moves(system, hypothesis, gold)
            advance(system, scorer, beam, t)
            t += 1
        trace(beam, t, 0)
        for step in range(t):
            if beam.path[step] != WAIT:
                make(system, c, beam.path[step], heads)


@inline
def is_open(beam: Beam, t: int, place: int) -> bool:
    """Whether a place holds a hypothesis that has moves left."""
    return beam.parents[t, place] != NONE and not is_final(beam.configurations[t % 2, place])


@helper
def reset(beam: Beam, c: Ints) -> None:
    _clear(beam, 0)
    copy(c, beam.configurations[0, 0])
    _put(beam, 0, 0, 0.0, 0, WAIT, True)


@helper
def advance(system: System, scorer: Scorer, beam: Beam, t: int) -> None:
    """Fill step t + 1 with the best successors of step t."""
    spare = len(beam.allowed) - 1
    _clear(beam, t + 1)
    for place in range(spare + 1):
        if beam.parents[t, place] == NONE:
            continue
        c, total = beam.configurations[t % 2, place], beam.scores[t, place]
        if is_final(c):
            _offer(beam, t + 1, total, place, WAIT, beam.correct[t, place])
            continue
        legal, right = system.legal(c), beam.right[place] if beam.correct[t, place] else 0
        if is_forced(legal):
            _offer(beam, t + 1, total, place, first(legal), right != 0)
            continue
        scores = score(system, scorer, c)
        total -= log_partition(scores, legal)
        for move in range(MOVES):
            if has(legal & beam.allowed[place], move):
                _offer(beam, t + 1, total + scores[move], place, move, has(right, move))
    if best_correct(beam, t + 1) != spare:
        beam.parents[t + 1, spare] = NONE
    for place in range(spare + 1):
        if beam.parents[t + 1, place] != NONE:
            c = beam.configurations[(t + 1) % 2, place]
            copy(beam.configurations[t % 2, beam.parents[t + 1, place]], c)
            if beam.moves[t + 1, place] != WAIT:
                system.apply(c, beam.moves[t + 1, place])


@helper
def best_correct(beam: Beam, t: int) -> int:
    for place in range(len(beam.allowed)):
        if beam.parents[t, place] != NONE and beam.correct[t, place]:
            return place
    return NONE


@helper
def trace(beam: Beam, t: int, place: int) -> None:
    """Put the t moves that led to a hypothesis in `beam.path`."""
    for step in range(t, 0, -1):
        beam.path[step - 1] = beam.moves[step, place]
        place = beam.parents[step, place]


@inline
def _clear(beam: Beam, t: int) -> None:
    for place in range(len(beam.allowed)):
        beam.parents[t, place] = NONE


@inline
def _put(beam: Beam, t: int, place: int, total: float, parent: int, move: int, ok: bool) -> None:
    beam.scores[t, place], beam.parents[t, place] = total, parent
    beam.moves[t, place], beam.correct[t, place] = move, ok


@inline
def _beats(beam: Beam, t: int, total: float, place: int) -> bool:
    return bool(beam.parents[t, place] == NONE or total > beam.scores[t, place])


@helper
def _offer(beam: Beam, t: int, total: float, parent: int, move: int, ok: bool) -> None:
    """Insert a candidate in its rank. What has fallen off the beam never comes back to it."""
    place = spare = len(beam.allowed) - 1
    if ok and _beats(beam, t, total, spare):
        _put(beam, t, spare, total, parent, move, ok)
    if parent == spare:
        return
    while place > 0 and _beats(beam, t, total, place - 1):
        place -= 1
        if place + 1 < spare:
            worse = beam.scores[t, place], beam.parents[t, place], beam.moves[t, place]
            _put(beam, t, place + 1, worse[0], worse[1], worse[2], beam.correct[t, place])
    if place < spare:
        _put(beam, t, place, total, parent, move, ok)
