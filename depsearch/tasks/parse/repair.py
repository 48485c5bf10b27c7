"""Completing a tree around the heads and labels that a user has filled in.

The oracle steers the search by them, but cannot keep them all: a projective system builds no
crossing arc, and swap's oracle is not exact. What it missed is put right afterwards.
"""

from collections.abc import Container, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from depsearch.runtime.arrays import Bools, Ints
from depsearch.runtime.errors import TreeError
from depsearch.treebank import DEPREL, ROOT, UNKNOWN, Sentence, heads_of, label_of
from depsearch.treebank.trees import preorder


class Constraints(NamedTuple):
    """One entry a word."""

    heads: Ints
    may_be_root: Bools

    @staticmethod
    def of(
        sentences: Sequence[Sentence], root_labels: Container[str], word_labels: Container[str]
    ) -> "Constraints":
        """Read the annotation, or say why no tree agrees with it."""
        all_heads, all_may_be_root = [], []
        for sentence in sentences:
            heads = heads_of(sentence)
            may_be_root = [head == ROOT for head in heads]
            for i, label in enumerate(map(label_of, sentence.column(DEPREL))):
                only_on_root = label in root_labels and label not in word_labels
                if heads[i] == UNKNOWN:
                    may_be_root[i] = label == "_" or label in root_labels
                    heads[i] = ROOT if only_on_root else UNKNOWN
                elif only_on_root and heads[i] != ROOT:
                    cause = f"word {i + 1} has a head, and the root's label `{label}`"
                    raise TreeError(f"{sentence.locate(i + 1)}: no tree is possible: {cause}")
            roots = [word for word, head in enumerate(heads, 1) if head == ROOT]
            if len(roots) > 1:
                cause = f"words {roots[0]} and {roots[1]} are both marked as the root"
                raise TreeError(f"{sentence.locate(roots[1])}: no tree is possible: {cause}")
            if not any(may_be_root):
                cause = "every word has a head or a label that a root cannot have"
                raise TreeError(f"{sentence.locate()}: no tree is possible: {cause}")
            all_heads += heads
            all_may_be_root += may_be_root
        return Constraints(np.array(all_heads, np.int32), np.array(all_may_be_root))


def repair(heads: Ints, constraints: Constraints, starts: Ints) -> None:
    """Make the trees of a batch obey their constraints, in place."""
    known, may_be_root = constraints
    broken = ((known != UNKNOWN) & (known != heads)) | ((heads == ROOT) & ~may_be_root)
    for start, end in pairwise(starts.tolist()):
        if broken[words := slice(start, end)].any():
            heads[words] = _join(heads[words].tolist(), known[words].tolist(), may_be_root[words])


def _join(found: list[int], known: list[int], may_be_root: Bools) -> list[int]:
    """Hang the known fragments from each other, in the order in which the parse reaches them."""
    top = [ROOT] * (len(known) + 1)  # of each word's fragment
    for word in preorder(known)[1:]:
        top[word] = top[known[word - 1]] if known[word - 1] > ROOT else word
    order = preorder(found)[1:]
    eligible = (top[word] for word in order if may_be_root[top[word] - 1])
    root = known.index(ROOT) + 1 if ROOT in known else next(eligible)
    heads, joined = list(known), {root}
    heads[root - 1] = ROOT
    for word in order:
        if (fragment := top[word]) not in joined:
            choices = found[fragment - 1], found[word - 1], root
            heads[fragment - 1] = next(head for head in choices if top[head] in joined)
            joined.add(fragment)
    return heads
