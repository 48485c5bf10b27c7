"""From batches to labelled trees."""

from typing import NamedTuple

import numpy as np

from depsearch.network.batches import Batch
from depsearch.network.head_selection import odds_of
from depsearch.network.labeller import Arcs
from depsearch.network.network import Network
from depsearch.runtime.arrays import Floats, Ints
from depsearch.search.beam import beam_search
from depsearch.search.greedy import greedy_search
from depsearch.search.repair import Constraints, repair
from depsearch.tasks.parse.systems import System


class Trees(NamedTuple):
    """One entry a word."""

    heads: Ints
    labels: Ints
    tags: Ints  # if asked for
    evidence: Floats  # [words, 2]: the probabilities of the head and of the label


def decode(
    network: Network,
    system: System,
    sentences: Batch,
    beam: int = 1,
    tag: bool = False,
    constraints: Constraints | None = None,
) -> Trees:
    heads, labels, tags = np.zeros((3, len(sentences.features)), np.int32)
    evidence = np.empty((len(heads), 2), np.float32)
    for batch, words in sentences.by_length():
        states, scorer = network.read(batch)
        if constraints:
            kept = Constraints(constraints.heads[words], constraints.may_be_root[words])
            found = beam_search(system, scorer, batch.starts, beam, kept.heads)
            repair(found, kept, batch.starts)
        elif beam > 1:
            found = beam_search(system, scorer, batch.starts, beam)
        else:
            found = greedy_search(system, scorer, batch.starts)
        arcs = Arcs.of(batch, found)
        probabilities = network.label(states, arcs)
        heads[words], labels[words] = found, probabilities.argmax(axis=1)
        evidence[words, 0] = odds_of(scorer.odds, arcs)
        evidence[words, 1] = probabilities[np.arange(len(words)), labels[words]]
        if tag:
            tags[words] = network.tag(states)
    return Trees(heads, labels, tags, evidence)
