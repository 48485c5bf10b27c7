"""What parsing needs of a transition system.

Moves are small integers, and a set of moves is a bit mask.
"""

from typing import Protocol

from depsearch.runtime.arrays import Floats, Ints
from depsearch.runtime.jit import inline
from depsearch.tasks.parse.systems.configuration import NONE
from depsearch.tasks.parse.systems.gold import Gold
from depsearch.tasks.parse.systems.survey import Survey

# In the order in which the static oracle breaks ties: attach as early as possible.
LEFT, RIGHT, SWAP, SHIFT, MOVES = range(5)
REDUCE = SWAP  # no system has both

SWAPS_PER_WORD = 3  # keeps parsing linear; one is too few for some six-word trees
MOVES_PER_WORD = 2 + 2 * SWAPS_PER_WORD  # no derivation is longer


class System(Protocol):
    """A NamedTuple under `@methods`, whose fields have defaults."""

    @property
    def moves(self) -> int:
        """How many there are, numbered from 0."""

    @property
    def exact(self) -> bool:
        """Whether the oracle's costs are what rolling out the reference would give."""

    def focus(self, c: Ints) -> tuple[int, int, int, int]:
        """The words that the scorer sees. LEFT and RIGHT join the middle two."""

    def legal(self, c: Ints) -> int:
        """The legal moves: some, in any configuration that is not final."""

    def apply(self, c: Ints, move: int) -> None:
        """Make a legal move."""

    def prepare(self, gold: Gold, survey: Survey, length: int) -> None:
        """Work out what the oracle needs from `gold.heads`, once a sentence."""

    def has_costs(self, c: Ints) -> bool:
        """Whether the oracle's costs hold here. If not, they only guide the reference."""

    def oracle(self, c: Ints, gold: Gold, survey: Survey, costs: Floats) -> None:
        """The dynamic oracle: set the legal moves' costs, up to a constant. `survey` is of c."""


@inline
def has(moves: int, move: int) -> bool:
    return moves >> move & 1 == 1


@inline
def arc(system: System, c: Ints, move: int) -> tuple[int, int]:
    """The head and the dependent that a move would join, if any."""
    if move > RIGHT:
        return NONE, NONE
    _, left, right, _ = system.focus(c)
    return (right, left) if move == LEFT else (left, right)
