"""Some tokenisers fill HEAD, for the sake of validity, by hanging each word on the one before."""

import numpy as np

from depsearch.runtime.arrays import Bools, Ints, offsets
from depsearch.treebank.trees import UNKNOWN

CAUSE = "every word hangs on the one before, without a label: a tokeniser's placeholders, not trees"


def placeholders(heads: Ints, labelled: Bools, lengths: Ints) -> Bools:
    """For each sentence. Among other trees without labels, such a chain is a tree like them."""
    starts = offsets(lengths)[:-1]
    previous = np.arange(len(heads)) - np.repeat(starts, lengths)
    bare = ~np.logical_or.reduceat(labelled | (heads == UNKNOWN), starts)
    chain = np.logical_and.reduceat(heads == previous, starts)
    found: Bools = bare & chain & (lengths > 2)
    return found & (np.count_nonzero(bare & ~chain) < np.count_nonzero(found))
