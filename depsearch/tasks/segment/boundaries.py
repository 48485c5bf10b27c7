"""What may happen after a piece: what punctuation usually means, and what the treebank shows.

A junction is the kinds of two neighbouring pieces, and whether a space is between them. The
network chooses only among the boundaries that are possible there, so where the treebank is
silent, convention decides.
"""

from collections.abc import Sequence
from functools import cache
from itertools import product

import numpy as np

from depsearch.runtime.arrays import Bools, Ints
from depsearch.tasks.segment.patterns import Kind

JOIN, TOKEN, SENTENCE = range(BOUNDARIES := 3)
SHAPE = len(Kind), 2, len(Kind)
SUPPORT = 2  # the times that a treebank must break with convention to be believed

_IN_WORDS = {Kind.LOWER, Kind.CAPITAL, Kind.NUMBER, Kind.LINK}
_WHOLE = [Kind.ADDRESS, Kind.EMOJI]
TRAILING = {Kind.STOP, Kind.AFTER_STOP, Kind.COMMA, Kind.CLOSE}


def junctions(kinds: Ints, spaced: Bools) -> Ints:
    """The number of the junction after each piece."""
    return np.ravel_multi_index((kinds, spaced, np.roll(kinds, -1)), SHAPE)


def attested(junctions: Ints, boundaries: Ints) -> list[int]:
    """The pairs of a junction and a boundary that a treebank has, by number."""
    counts = np.bincount(junctions * BOUNDARIES + boundaries)
    return np.flatnonzero(counts >= SUPPORT).tolist()


def possible(attested: Sequence[int]) -> Bools:
    """[junctions, boundaries]."""
    table = np.eye(BOUNDARIES, dtype=bool)[_conventions()]
    table.flat[list(attested)] = True
    joins = table.reshape(*SHAPE, BOUNDARIES)[..., JOIN]
    joins[_WHOLE] = joins[..., _WHOLE] = False
    return table


@cache
def _conventions() -> list[int]:
    return [_convention(*junction) for junction in product(Kind, (False, True), Kind)]


def _convention(left: Kind, spaced: bool, right: Kind) -> int:
    if left in (Kind.STOP, Kind.AFTER_STOP) and right not in {*TRAILING, Kind.LOWER}:
        return SENTENCE if spaced or right == Kind.UNSPACED else TOKEN
    if not spaced and ({left, right} <= _IN_WORDS or left == right == Kind.UNSPACED):
        return JOIN
    return TOKEN
