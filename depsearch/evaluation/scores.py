"""UAS, LAS and CLAS, as the CoNLL 2018 shared task defined them."""

from dataclasses import dataclass
from typing import SupportsFloat

import numpy as np

from depsearch.evaluation.alignment import Alignment, Trees, align
from depsearch.evaluation.schemes import CONTENT_RELATIONS, among
from depsearch.runtime.arrays import Bools, Ints


@dataclass(frozen=True)
class Scores:
    """Percentages, and the counts that they rest on."""

    uas: float
    las: float
    clas: float | None  # only UD says which words are content words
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
    return Scores(
        shares["uas"],
        shares["las"],
        shares.get("clas"),
        int(words.scored.sum()),
        len(words.lengths),
    )


def ratios(words: Alignment) -> dict[str, tuple[Ints | Bools, Ints | Bools]]:
    """What each word adds to each metric's numerator and denominator. CLAS is an F1 score."""
    content = among(words.relations, CONTENT_RELATIONS).astype(np.int8)
    in_gold = words.scored * content[words.gold_labels]
    in_system = words.scored * content[words.system_labels]
    return {
        "uas": (words.attached, words.scored),
        "las": (words.labelled, words.scored),
    } | ({"clas": (2 * words.labelled * in_gold, in_gold + in_system)} if words.ud else {})


def percent(part: SupportsFloat, whole: SupportsFloat) -> float:
    return 100 * (float(part) / float(whole)) if float(whole) else 0.0
