"""Error propagation in greedy parsing, after Le and Fokkens (2017).

A decision error is a move that costs more than the cheapest. Correct the first and let the parser
go on: the later errors that vanish had been propagated from it. Then correct the next, and so on.
"""

import numpy as np

from depsearch.network.scorer import Scorer, score
from depsearch.runtime.arrays import Ints
from depsearch.runtime.jit import kernel
from depsearch.search.policy import best
from depsearch.tasks.parse.systems import System
from depsearch.tasks.parse.systems.configuration import allocate, is_final
from depsearch.tasks.parse.systems.gold import Gold
from depsearch.tasks.parse.systems.system import MOVES_PER_WORD, begin, has, optimal_moves


def count_errors(system: System, scorer: Scorer, starts: Ints, heads: Ints) -> tuple[int, int]:
    """The decision errors in a batch with the given gold heads, and how many were propagated."""
    longest = int(starts[1])
    c, gold = allocate(longest), Gold.allocate(longest)
    found = np.empty((MOVES_PER_WORD * longest, 3), np.int32)

    def errors_after(i: int, corrections: int) -> list[tuple[int, ...]]:
        count = _find_errors(system, scorer, starts, heads, i, corrections, c, gold, found)
        return list(map(tuple, found[:count].tolist()))

    total = propagated = 0
    for i in range(len(starts) - 1):
        errors, corrections = errors_after(i, 0), 0
        total += len(errors)
        unexplained = set(errors)  # errors that a correction brings in are not counted
        while errors and (unexplained := unexplained - {errors[0]}):
            corrections += 1
            errors = errors_after(i, corrections)
            propagated += len(unexplained.difference(errors))
            unexplained.intersection_update(errors)
    return total, propagated


@kernel
def _find_errors(
    system: System, scorer: Scorer, starts: Ints, heads: Ints, i: int, corrections: int,
    c: Ints, gold: Gold, found: Ints,
) -> int:  # fmt: skip
    """Parse with the first errors corrected. A later one is noted as two words and a move."""
    begin(system, c, gold, heads, starts[i], starts[i + 1] - starts[i])
    count = -corrections
    while not is_final(c):
        scores, optimal = score(system, scorer, c), optimal_moves(system, c, gold)
        move = best(scores, system.legal(c))
        if not has(optimal, move):
            if count < 0:
                move = best(scores, optimal)
            else:
                _, found[count, 0], found[count, 1], _ = system.focus(c)
                found[count, 2] = move
            count += 1
        system.apply(c, move)
    return max(count, 0)
