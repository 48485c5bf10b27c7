"""Greedy parsing: the best legal move, every time."""

import numpy as np

from depsearch.network.scorer import Scorer
from depsearch.runtime.arrays import Ints
from depsearch.runtime.jit import kernel
from depsearch.search.policy import greedy_move, make
from depsearch.tasks.parse.systems.configuration import allocate, is_final, start
from depsearch.tasks.parse.systems.system import System


def greedy_search(system: System, scorer: Scorer, starts: Ints) -> Ints:
    """The head of each word of a batch."""
    heads = np.empty(starts[-1], np.int32)
    _search(system, scorer, starts, allocate(starts[1]), heads)
    return heads


@kernel
def _search(system: System, scorer: Scorer, starts: Ints, c: Ints, heads: Ints) -> None:
    for i in range(len(starts) - 1):
        start(c, starts[i], starts[i + 1] - starts[i])
        while not is_final(c):
            make(system, c, greedy_move(system, scorer, c), heads)
