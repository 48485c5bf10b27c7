"""Arc-standard (Nivre 2004), with the tabular oracle of Goldberg, Sartorio and Satta (2014)."""

from typing import NamedTuple

from depsearch.runtime.arrays import Floats, Ints
from depsearch.runtime.jit import helper, inline, methods
from depsearch.tasks.parse.systems.configuration import (
    DEPTH,
    NONE,
    buffer,
    buffer_size,
    remove,
    shift,
    stack,
)
from depsearch.tasks.parse.systems.gold import Gold, arc_loss
from depsearch.tasks.parse.systems.survey import (
    IN_BUFFER,
    ON_STACK,
    TABLE_SIDE,
    Survey,
    head_place,
    is_free,
)
from depsearch.tasks.parse.systems.system import LEFT, MOVES, RIGHT, SHIFT, has
from depsearch.treebank import ROOT, UNKNOWN

TOO_LARGE = -1
FAR = 200  # words; an oracle that looked further ahead would make long sentences quadratic


@methods
class ArcStandard(NamedTuple):
    """
    SHIFT  pushes b0.
    LEFT   s0 governs s1, which leaves the stack.
    RIGHT  s1 governs s0, which leaves the stack. The root governs only the last word left.
    """

    exact: bool = True
    moves: int = MOVES

    def focus(self, c: Ints) -> tuple[int, int, int, int]:
        return focus(c)

    def legal(self, c: Ints) -> int:
        return legal(c)

    def apply(self, c: Ints, move: int) -> None:
        apply(c, move)

    def prepare(self, gold: Gold, survey: Survey, length: int) -> None:
        pass

    def has_costs(self, c: Ints) -> bool:
        return True

    def oracle(self, c: Ints, gold: Gold, survey: Survey, costs: Floats) -> None:
        for move in (LEFT, RIGHT, SHIFT):
            if has(legal(c), move):
                costs[move] = least_loss_after(c, gold, survey, move)
                if costs[move] == TOO_LARGE:
                    estimate_costs(c, gold, survey, costs)
                    break


@inline
def focus(c: Ints) -> tuple[int, int, int, int]:
    return stack(c, 2), stack(c, 1), stack(c, 0), buffer(c, 0)


@inline
def legal(c: Ints) -> int:
    moves = 1 << SHIFT if buffer_size(c) else 0
    if c[DEPTH] > 1:
        return moves | 1 << LEFT | 1 << RIGHT
    return moves if moves else 1 << RIGHT


@inline
def apply(c: Ints, move: int) -> None:
    if move == SHIFT:
        shift(c, False)
    else:
        remove(c, 1 if move == LEFT else 0)


@helper
def least_loss_after(c: Ints, gold: Gold, survey: Survey, move: int) -> int:
    """The fewest wrong arcs among the words that are headless now, if `move` comes next."""
    if buffer_size(c) > FAR:
        return TOO_LARGE
    s0, s1 = stack(c, 0), stack(c, 1)
    if move == SHIFT:
        top, gone, below = buffer(c, 0), NONE, 0
    else:
        top, gone, below = (s0, s1, 2) if move == LEFT else (s1, s0, 2)
    skip = int(move == SHIFT)
    width = reduce_buffer(c, gold, survey, skip, gone)
    if max(width, c[DEPTH] - below) > TABLE_SIDE:
        return TOO_LARGE
    return arc_loss(gold, top, gone) + grow_tree(c, gold, survey, top, below, width)


@helper
def reduce_buffer(c: Ints, gold: Gold, survey: Survey, skip: int, gone: int) -> int:
    """Attach for free all that can be inside the buffer. What is left goes to `scratch[0]`."""
    kept, awaited = survey.scratch[0], survey.scratch[1]
    width = 0
    for i in range(skip, buffer_size(c)):
        word = buffer(c, i)
        awaited[word] = survey.behind[word] + survey.ahead[word]
        if gone != NONE and gold.heads[gone] == word:
            awaited[word] -= 1
        kept[width] = word
        width += 1
        while width > 1:
            left, right = kept[width - 2], kept[width - 1]
            if awaited[left] == 0 and gold.heads[left] == right:
                awaited[right] -= 1
                kept[width - 2] = right
            elif awaited[right] == 0 and gold.heads[right] == left:
                awaited[left] -= 1
            elif awaited[right] != 0 or gold.heads[right] != UNKNOWN:
                break
            width -= 1
    return width


@helper
def grow_tree(c: Ints, gold: Gold, survey: Survey, top: int, below: int, width: int) -> int:
    """The fewest wrong arcs of a tree grown from `top` over the stack and the reduced buffer.

    `table[j, h]` is the best tree over i stack items and j buffer items whose head is item h;
    the row is overwritten as i grows. Items are numbered outward: top, the stack, the buffer.
    """
    depth = c[DEPTH] - below
    items, table = survey.scratch[2], survey.table
    items[0] = top
    for i in range(depth):
        items[1 + i] = stack(c, below + i)
    for j in range(width):
        items[1 + depth + j] = survey.scratch[0, j]
    count = 1 + depth + width
    never = 2 * count
    for i in range(depth + 1):
        for j in range(width + 1):
            if i == 0:
                for h in range(count):
                    table[j, h] = never if j or h else 0
            else:
                as_head = never
                for h in range(count):
                    as_head = min(as_head, table[j, h] + arc_loss(gold, items[i], items[h]))
                    table[j, h] += arc_loss(gold, items[h], items[i])
                table[j, i] = as_head
            if j > 0:
                new = depth + j
                for h in range(new):
                    as_dependent = table[j - 1, h] + arc_loss(gold, items[h], items[new])
                    as_head = table[j - 1, h] + arc_loss(gold, items[new], items[h])
                    table[j, h] = min(table[j, h], as_dependent)
                    table[j, new] = min(table[j, new], as_head)
    least = never
    for h in range(count):
        least = min(least, table[width, h] + arc_loss(gold, ROOT, items[h]))
    return int(least)


@helper
def estimate_costs(c: Ints, gold: Gold, survey: Survey, costs: Floats) -> None:
    """Costs by counting: right on the gold path, and close elsewhere."""
    s0, s1 = stack(c, 0), stack(c, 1)
    costs[LEFT] = arcs_lost(gold, survey, s0, s1)
    costs[RIGHT] = arcs_lost(gold, survey, s1, s0)
    costs[SHIFT] = 0 if buffer_size(c) and can_wait(gold, survey, s0, buffer(c, 0)) else 1


@inline
def arcs_lost(gold: Gold, survey: Survey, head: int, dependent: int) -> int:
    """A word that is attached loses the dependents that it awaits, and any other head."""
    own = 0 if is_free(survey, gold, dependent) else arc_loss(gold, head, dependent)
    return int(own + survey.behind[dependent] + survey.ahead[dependent])


@helper
def can_wait(gold: Gold, survey: Survey, s0: int, b0: int) -> bool:
    """Whether s0 can come back to the top once b0 covers it, or has no need to."""
    if survey.ahead[s0] or not (survey.behind[s0] or head_place(survey, gold, s0) == ON_STACK):
        return True
    for _ in range(FAR):
        if head_place(survey, gold, b0) != IN_BUFFER or survey.behind[b0]:
            break
        b0 = gold.heads[b0]
    return is_free(survey, gold, b0) and not survey.behind[b0]
