"""UAS, LAS and CLAS, as the CoNLL 2018 shared task defined them."""

from dataclasses import dataclass
from typing import SupportsFloat

import numpy as np

from depsearch.evaluation.alignment import Alignment, Trees, align, universal
from depsearch.runtime.arrays import Bools, Ints

CONTENT_RELATIONS = frozenset(
    ("acl", "advcl", "advmod", "amod", "appos", "ccomp", "compound", "conj", "csubj", "dep",
     "discourse", "dislocated", "expl", "fixed", "flat", "goeswith", "iobj", "list", "nmod",
     "nsubj", "nummod", "obj", "obl", "orphan", "parataxis", "reparandum", "root", "vocative",
     "xcomp")
)  # fmt: skip


@dataclass(frozen=True)
class Scores:
    """Percentages, and the counts that they rest on."""

    uas: float
    las: float
    clas: float
    words: int
    sentences: int


def evaluate(
    gold: Trees, system: Trees, *, punctuation: bool = True, subtypes: bool = False
) -> Scores:
    """Score a system's trees. Each side is a CoNLL-U file's path, or `conllu.TokenList`s."""
    return scores_of(align(gold, [system], punctuation, subtypes)[0])


def scores_of(words: Alignment) -> Scores:
    shares = {
        name: percent(part.sum(), whole.sum()) for name, (part, whole) in ratios(words).items()
    }
    return Scores(**shares, words=int(words.scored.sum()), sentences=len(words.lengths))


def ratios(words: Alignment) -> dict[str, tuple[Ints | Bools, Ints | Bools]]:
    """What each word adds to each metric's numerator and denominator. CLAS is an F1 score."""
    content = np.array([universal(name) in CONTENT_RELATIONS for name in words.relations], np.int8)
    in_gold = words.scored * content[words.gold_labels]
    in_system = words.scored * content[words.system_labels]
    return {
        "uas": (words.attached, words.scored),
        "las": (words.labelled, words.scored),
        "clas": (2 * words.labelled * in_gold, in_gold + in_system),
    }


def percent(part: SupportsFloat, whole: SupportsFloat) -> float:
    return 100 * (float(part) / float(whole)) if float(whole) else 0.0
