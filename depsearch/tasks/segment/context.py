"""The features of a piece that its form does not give: its kind, its spaces and its neighbours."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from depsearch.runtime.arrays import Bools, Ints
from depsearch.tasks.segment.patterns import Kind

# How the treebank treats two pieces side by side.
NO_CHOICE, UNSEEN, APART, OFTEN_APART, MIXED, OFTEN_JOINED, JOINED = range(VERDICTS := 7)

_VALUES = {"kind": len(Kind), "after": 2 * VERDICTS, "before": 2 * VERDICTS}
FEATURES = ["", *(f"#{name}{i}" for name, count in _VALUES.items() for i in range(count))]
_FIRST = np.array([FEATURES.index(f"#{name}0") for name in _VALUES])


def context_features(kinds: Ints, spaced: Bools, verdicts: Ints) -> Ints:
    """[pieces, 3] numbers in FEATURES, with which a segmenter's vocabulary begins."""
    after = 2 * verdicts + spaced
    features: Ints = np.stack([kinds, after, np.roll(after, 1)], axis=1) + _FIRST
    return features.astype(np.int32)


def pairs_at(forms: Sequence[str], spaced: Bools, places: Ints) -> list[str]:
    """Each of some pieces with the next one."""
    return [
        (forms[i] + "| "[space] + forms[i + 1]).lower()
        for i, space in zip(places.tolist(), spaced[places].tolist(), strict=True)
    ]


def learn_verdicts(pairs: list[str], joins: list[bool]) -> tuple[dict[str, int], list[int]]:
    """The verdict on each pair, and on each occurrence as if the treebank lacked just that one.

    Trained on the first kind, the network would never meet a pair that is new or misleading.
    """
    counts = Counter(zip(pairs, joins, strict=True))
    lexicon = {pair: _verdict(counts[pair, True], counts[pair, False]) for pair, _ in counts}
    left_out = {
        (pair, join): _verdict(counts[pair, True] - join, counts[pair, False] - (not join))
        for pair, join in counts
    }
    return lexicon, list(map(left_out.__getitem__, zip(pairs, joins, strict=True)))


def _verdict(joined: int, apart: int) -> int:
    if not joined:
        return APART if apart else UNSEEN
    if not apart:
        return JOINED
    return OFTEN_JOINED if joined > 2 * apart else OFTEN_APART if apart > 2 * joined else MIXED
