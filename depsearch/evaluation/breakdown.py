"""Where the errors lie."""

from collections import Counter
from itertools import pairwise
from typing import Any

import numpy as np

from depsearch.evaluation.alignment import Alignment
from depsearch.evaluation.annotation import Annotation
from depsearch.evaluation.scores import percent
from depsearch.runtime.arrays import Bools, Ints
from depsearch.treebank import ROOT, nonprojective

CONFUSIONS = 10


def break_down(words: Alignment) -> dict[str, Any]:
    """Words are grouped by their gold arcs, except in a relation's precision."""
    gold = words.gold.annotation
    distance = abs(gold.heads - 1 - _positions(gold))
    on_root = gold.heads == ROOT
    sentences = (gold.heads[a:b].tolist() for a, b in pairwise(gold.starts))
    crossing = np.array([flag for heads in sentences for flag in nonprojective(heads)])
    arc_lengths = {"root": on_root} | _bands(np.where(on_root, 0, distance), [1, 2, 3, 7])
    sentence_lengths = _bands(np.repeat(gold.lengths, gold.lengths), [1, 11, 21, 31, 41])
    projectivity = {"projective": ~crossing, "non-projective": crossing}
    return {
        "by_relation": _by_relation(words),
        "by_arc_length": _score_groups(words, arc_lengths),
        "by_sentence_length": _score_groups(words, sentence_lengths),
        "by_projectivity": _score_groups(words, projectivity),
        "confusions": _confusions(words),
    }


def by_quarter(words: Alignment) -> dict[str, dict[str, float]]:
    """A word is in the quarter of the sentence where its middle is."""
    gold = words.gold.annotation
    quarter = (4 * _positions(gold) + 2) // np.repeat(gold.lengths, gold.lengths)
    return _score_groups(words, {str(q + 1): quarter == q for q in range(4)})


def _positions(gold: Annotation) -> Ints:
    return np.arange(gold.starts[-1]) - np.repeat(gold.starts[:-1], gold.lengths)


def _bands(values: Ints, lows: list[int]) -> dict[str, Bools]:
    bands = {
        f"{low}-{high - 1}" if high > low + 1 else str(low): (low <= values) & (values < high)
        for low, high in pairwise(lows)
    }
    return bands | {f"{lows[-1]}+": values >= lows[-1]}


def _score_groups(words: Alignment, groups: dict[str, Bools]) -> dict[str, dict[str, float]]:
    return {
        name: {
            "words": total,
            "uas": percent(words.attached[group].sum(), total),
            "las": percent(words.labelled[group].sum(), total),
        }
        for name, group in groups.items()
        if (total := int(words.gold.scored[group].sum()))
    }


def _by_relation(words: Alignment) -> dict[str, dict[str, float]]:
    gold, system, right = (
        np.bincount(labels, minlength=len(words.relations)).tolist()
        for labels in (
            words.gold.labels[words.gold.scored],
            words.system.labels[words.system.scored],
            words.gold.labels[words.labelled],
        )
    )
    return {
        words.relations[r]: {
            "gold": gold[r],
            "system": system[r],
            "precision": percent(right[r], system[r]),
            "recall": percent(right[r], gold[r]),
            "f1": percent(2 * right[r], gold[r] + system[r]),
        }
        for r in sorted(range(len(gold)), key=lambda r: (-gold[r], words.relations[r]))
        if gold[r] or system[r]
    }


def _confusions(words: Alignment) -> list[dict[str, Any]]:
    wanted, given = words.gold.labels, words.beside_gold(words.system.labels)
    wrong = words.gold.scored & words.matched & (wanted != given)
    pairs = zip(wanted[wrong].tolist(), given[wrong].tolist(), strict=True)
    return [
        {"gold": words.relations[gold], "system": words.relations[system], "count": count}
        for (gold, system), count in Counter(pairs).most_common(CONFUSIONS)
    ]
