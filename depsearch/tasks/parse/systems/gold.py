"""The gold tree as the oracles see it."""

from typing import NamedTuple

import numpy as np

from depsearch.runtime.arrays import Ints
from depsearch.runtime.jit import inline
from depsearch.treebank import ROOT, UNKNOWN


class Gold(NamedTuple):
    """Arrays indexed by word, reused from sentence to sentence. All but `heads` are for swap."""

    heads: Ints
    order: Ints  # projective
    least_order: Ints  # of this word and those after it
    component: Ints

    @staticmethod
    def allocate(longest: int) -> "Gold":
        return Gold(*np.zeros((4, longest + 2), np.int32))


@inline
def arc_loss(gold: Gold, head: int, dependent: int) -> int:
    """1 for a wrong arc; 0 for a right one, an unknown one, or none."""
    return int(dependent > ROOT and UNKNOWN != gold.heads[dependent] != head)
