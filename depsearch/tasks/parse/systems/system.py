"""What search and learning need of a transition system.

Moves are small integers, and a set of moves is a bit mask.
"""

from typing import Protocol

from depsearch.runtime.arrays import Floats, Ints
from depsearch.runtime.jit import helper, inline
from depsearch.tasks.parse.systems.configuration import NONE, start
from depsearch.tasks.parse.systems.gold import MOVES, Gold

# In the order in which the static oracle breaks ties: attach as early as possible.
LEFT, RIGHT, SWAP, SHIFT = range(MOVES)
REDUCE = SWAP  # no system has both

SWAPS_PER_WORD = 3  # keeps parsing linear; one is too few for some six-word trees
MOVES_PER_WORD = 2 + 2 * SWAPS_PER_WORD  # no derivation is longer


class System(Protocol):
    @property
    def exact(self) -> bool:
        """Whether the oracle's costs are what rolling out the reference would give."""

    def focus(self, c: Ints) -> tuple[int, int, int, int]:
        """The words that the scorer sees. LEFT and RIGHT join the middle two."""

    def legal(self, c: Ints) -> int:
        """The legal moves: some, in any configuration that is not final."""

    def apply(self, c: Ints, move: int) -> None:
        """Make a legal move."""

    def prepare(self, gold: Gold, length: int) -> None:
        """Work out what the oracle needs from `gold.heads`, once a sentence."""

    def has_costs(self, c: Ints) -> bool:
        """Whether the oracle's costs hold here. If not, they only guide the reference."""

    def oracle(self, c: Ints, gold: Gold) -> None:
        """The dynamic oracle: set `gold.costs` for the legal moves, up to a constant."""


@inline
def has(moves: int, move: int) -> bool:
    return moves >> move & 1 == 1


@inline
def first(moves: int) -> int:
    for move in range(MOVES):
        if has(moves, move):
            return move
    return NONE


@inline
def is_forced(moves: int) -> bool:
    return moves & (moves - 1) == 0


@helper
def cheapest(costs: Floats, moves: int) -> int:
    """Those of `moves` that cost least, which on a non-projective tree need not be nothing."""
    best = 0
    for move in range(MOVES):
        if has(moves, move):
            if best == 0 or costs[move] < costs[first(best)]:
                best = 1 << move
            elif costs[move] == costs[first(best)]:
                best |= 1 << move
    return best


@inline
def arc(system: System, c: Ints, move: int) -> tuple[int, int]:
    """The head and the dependent that a move would join, if any."""
    _, left, right, _ = system.focus(c)
    if move == LEFT:
        return right, left
    return (left, right) if move == RIGHT else (NONE, NONE)


@helper
def begin(system: System, c: Ints, gold: Gold, heads: Ints, offset: int, length: int) -> None:
    """Start on the sentence that lies at `offset` in a batch with the given gold heads."""
    start(c, offset, length)
    for word in range(1, length + 1):
        gold.heads[word] = heads[offset + word - 1]
    system.prepare(gold, length)


@helper
def optimal_moves(system: System, c: Ints, gold: Gold) -> int:
    """The legal moves that the dynamic oracle finds cheapest."""
    legal = system.legal(c)
    if is_forced(legal):
        return legal
    system.oracle(c, gold)
    return cheapest(gold.costs, legal)


@helper
def reference(system: System, c: Ints, gold: Gold) -> int:
    """The reference policy. On the gold path it is the system's static oracle."""
    return first(optimal_moves(system, c, gold))
