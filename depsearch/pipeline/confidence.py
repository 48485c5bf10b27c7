"""`Confidence=` in MISC.

The network trusts the tags that it is given. Those that it would have predicted itself may well
come from an earlier `--tag`, and are then no evidence. So a sentence that has only such tags gets
the confidence that its words alone would give.
"""

import re
from operator import itemgetter
from typing import Any

import numpy as np

from depsearch.network.features import TAGS, WORD
from depsearch.network.network import Network
from depsearch.runtime.arrays import Bools
from depsearch.tasks.blanks import BLANK
from depsearch.tasks.parse.confidence import confidence
from depsearch.tasks.parse.task import PARSER, Trees
from depsearch.tasks.task import Reading
from depsearch.treebank import FEATS, LEMMA, MISC

KEY = "Confidence="
_OURS = re.compile(rf" *{KEY}[01]\.\d{{3}} *")
_TAG_CELLS = slice(LEMMA, FEATS + 1)


def forget_confidence(rows: list[list[str]]) -> None:
    """That of an earlier parse would be taken for this one's."""
    if KEY in "".join(map(itemgetter(MISC), rows)):
        for row in rows:
            items = [item for item in row[MISC].split("|") if not _OURS.fullmatch(item)]
            row[MISC] = "|".join(items) or "_"


def write_confidence(
    network: Network[Any], reading: Reading, given: list[list[str]], trees: Trees
) -> None:
    """`given` is the rows as they came."""
    batch, parsing, evidence = reading.batch, network.tasks[PARSER], trees.evidence
    tagged = np.repeat(batch.by_sentence(batch.features[:, TAGS].any(axis=1)) > 0, batch.lengths)
    if tagged.any():
        bare = _from_words_alone(network, reading)
        if (echoes := tagged & _agree(network, bare, given)).any():
            doubted = echoes[:, None] & np.isfinite(evidence)
            evidence = np.where(
                doubted, parsing.evidence(network.heads(PARSER), bare, trees), evidence
            )
            tagged &= ~echoes
    with_tags, without = (
        confidence(evidence, parsing.calibration[k]) for k in ("tagged", "untagged")
    )
    for row, probability in zip(
        reading.rows, np.where(tagged, with_tags, without).tolist(), strict=True
    ):
        items = [] if row[MISC].strip() in BLANK else row[MISC].split("|")
        items = [item for item in items if not item.startswith(KEY)]
        row[MISC] = "|".join([*items, f"{KEY}{probability:.3f}"])


def _from_words_alone(network: Network[Any], reading: Reading) -> Reading:
    batch = reading.batch.take(np.arange(len(reading.rows)), reading.batch.lengths)
    batch.features[:, WORD.stop :] = 0
    rows = [[*row[:LEMMA], "_", "_", "_", "_"] for row in reading.rows]
    return Reading([], rows, batch, network.encode(batch))


def _agree(network: Network[Any], bare: Reading, given: list[list[str]]) -> Bools:
    """For each word, whether its sentence's filled cells are all the network's own choice."""
    for name, task in network.tasks.items():
        if task.tagged_columns:
            task.annotate(network.heads(name), bare, {"tag": True})
    differs = [
        any(
            ours != theirs != "_" for ours, theirs in zip(a[_TAG_CELLS], b[_TAG_CELLS], strict=True)
        )
        for a, b in zip(bare.rows, given, strict=True)
    ]
    return np.repeat(bare.batch.by_sentence(np.array(differs)) == 0, bare.batch.lengths)
