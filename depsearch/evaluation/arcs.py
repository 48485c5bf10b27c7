"""The rule for a right arc, which scoring, drawing and training all follow."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from depsearch.evaluation.schemes import universal
from depsearch.runtime.arrays import Bools, Ints
from depsearch.treebank import UNKNOWN

ANY = UNKNOWN  # the relation of a word whose label is `_`


class Verdicts(NamedTuple):
    """One entry a word. Each implies the one before it."""

    scored: Bools  # gold gives it a head
    attached: Bools  # it has that head, as UAS counts
    labelled: Bools  # and gold's relation, as LAS counts


def judge_arcs(gold_heads: Ints, gold_relations: Ints, heads: Ints, relations: Ints) -> Verdicts:
    """A gold head that is UNKNOWN is not scored, and a gold relation that is ANY accepts any."""
    scored = gold_heads != UNKNOWN
    attached = scored & (heads == gold_heads)
    labelled = attached & ((relations == gold_relations) | (gold_relations == ANY))
    return Verdicts(scored, attached, labelled)


def relation_ids(labels: Iterable[str]) -> Ints:
    """A table from each label's index to its relation, which leaves out the subtype.

    `_` gives ANY, and so does the index UNKNOWN, for which the table has a last entry.
    """
    ids = {"_": ANY}
    return np.array([ids.setdefault(universal(label), len(ids)) for label in (*labels, "_")])
