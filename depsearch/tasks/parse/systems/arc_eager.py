"""Arc-eager (Nivre 2003), with the closed-form oracle of Goldberg and Nivre (2012)."""

from typing import NamedTuple

from depsearch.runtime.arrays import Floats, Ints
from depsearch.runtime.jit import methods
from depsearch.tasks.parse.systems.configuration import (
    DEPTH,
    NONE,
    RETURNED,
    buffer,
    buffer_size,
    has_head,
    put_back,
    remove,
    shift,
    stack,
)
from depsearch.tasks.parse.systems.gold import Gold
from depsearch.tasks.parse.systems.survey import (
    GONE,
    IN_BUFFER,
    Survey,
    head_place,
    is_free,
)
from depsearch.tasks.parse.systems.system import LEFT, MOVES, REDUCE, RIGHT, SHIFT
from depsearch.treebank import ROOT


@methods
class ArcEager(NamedTuple):
    """
    SHIFT   pushes b0.
    LEFT    b0 governs a headless s0, which leaves the stack.
    RIGHT   s0 governs b0, which is pushed.
    REDUCE  pops an s0 that has a head.

    The root comes after the last word, and would take every word left headless. So with
    `single_root`, such a word is unshifted instead, to be attached by the model (after Nivre and
    Fernández-González 2014).
    """

    single_root: bool = True
    exact: bool = True
    moves: int = MOVES

    def focus(self, c: Ints) -> tuple[int, int, int, int]:
        s1 = stack(c, 1) if c[DEPTH] > 1 else NONE
        s0 = stack(c, 0) if c[DEPTH] > 0 else NONE
        return s1, s0, max(buffer(c, 0), ROOT), buffer(c, 1)

    def legal(self, c: Ints) -> int:
        if c[DEPTH] == 0:
            return 1 << SHIFT
        moves = 1 << REDUCE if has_head(c, 0) else 1 << LEFT
        if buffer_size(c):
            moves |= 1 << RIGHT
            if not c[RETURNED]:
                moves |= 1 << SHIFT
        return moves

    def apply(self, c: Ints, move: int) -> None:
        if move in (SHIFT, RIGHT):
            shift(c, move == RIGHT)
        else:
            remove(c, 0)
        if self.single_root and buffer_size(c) == 0 and c[DEPTH] > 1 and not has_head(c, 0):
            put_back(c, remove(c, 0))

    def prepare(self, gold: Gold, survey: Survey, length: int) -> None:
        pass

    def has_costs(self, c: Ints) -> bool:
        # After an unshift, an arc that the table counts as lost can come back.
        return bool(c[RETURNED] == 0)

    def oracle(self, c: Ints, gold: Gold, survey: Survey, costs: Floats) -> None:
        s0, b0 = stack(c, 0), buffer(c, 0)
        head_ahead = gold.heads[s0] == ROOT or head_place(survey, gold, s0) == IN_BUFFER
        head_behind = head_place(survey, gold, b0) not in (GONE, IN_BUFFER)
        costs[LEFT] = survey.ahead[s0] + int(head_ahead and gold.heads[s0] != b0)
        costs[RIGHT] = survey.behind[b0] + int(
            not is_free(survey, gold, b0) and gold.heads[b0] != s0
        )
        costs[REDUCE] = survey.ahead[s0]
        costs[SHIFT] = survey.behind[b0] + int(head_behind)
