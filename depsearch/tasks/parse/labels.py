"""Gold labels, as roll-outs see them."""

from typing import NamedTuple

import numpy as np

from depsearch.runtime.arrays import Bools, Ints
from depsearch.runtime.jit import helper
from depsearch.treebank import ROOT, UNKNOWN


class Labels(NamedTuple):
    gold: Ints  # of each word of a batch
    allowed: Bools  # [2, labels]: on an arc from a word, and from the root

    @staticmethod
    def unknown(heads: Ints) -> "Labels":
        return Labels(np.full_like(heads, UNKNOWN), np.ones((2, 1), np.bool_))


@helper
def losses_by_label(
    labels: Labels, word: int, head: int, gold_head: int, prune: bool, losses: Ints
) -> int:
    """As `Reference.label_losses`, for an arc to a word of the batch."""
    legal = labels.allowed[int(head == ROOT)]
    loss = int(UNKNOWN != gold_head != head)
    wanted = labels.gold[word] if gold_head == head else UNKNOWN
    if prune:
        losses[0] = loss + (wanted != UNKNOWN and not legal[wanted])
        return 1
    count = 0
    for label in range(len(legal)):
        if legal[label]:
            losses[count] = loss + int(UNKNOWN != wanted != label)
            count += 1
    return count
