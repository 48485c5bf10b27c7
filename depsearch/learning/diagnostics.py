"""What training reports besides its loss: arcs out of reach, and dev scores."""

from typing import NamedTuple

import numpy as np

from depsearch.evaluation.alignment import universal
from depsearch.learning.corpus import Corpus
from depsearch.network.batches import cut
from depsearch.network.network import Network
from depsearch.network.vocabulary import WORD
from depsearch.runtime.arrays import Bools, Floats, Ints
from depsearch.runtime.jit import kernel
from depsearch.runtime.threads import lazy_map
from depsearch.search.decode import decode
from depsearch.tasks.parse.confidence import calibrate
from depsearch.tasks.parse.systems import System
from depsearch.tasks.parse.systems.configuration import allocate, is_final
from depsearch.tasks.parse.systems.gold import Gold, arc_loss
from depsearch.tasks.parse.systems.system import arc, begin, reference
from depsearch.treebank import UNKNOWN

DEV_BLOCK = 2_500  # words


def out_of_reach(system: System, corpus: Corpus) -> int:
    """The number of gold arcs that the reference does not build."""
    longest, starts = int(corpus.sentences.lengths.max()), corpus.sentences.starts
    return _missed(system, starts, corpus.heads, allocate(longest), Gold.allocate(longest))


@kernel
def _missed(system: System, starts: Ints, heads: Ints, c: Ints, gold: Gold) -> int:
    missed = 0
    for i in range(len(starts) - 1):
        begin(system, c, gold, heads, starts[i], starts[i + 1] - starts[i])
        while not is_final(c):
            move = reference(system, c, gold)
            head, dependent = arc(system, c, move)
            missed += arc_loss(gold, head, dependent)
            system.apply(c, move)
    return missed


class Marks(NamedTuple):
    """One entry for each dev word that has a gold head."""

    attached: Bools
    labelled: Bools
    evidence: Floats


class Dev:
    """Scores a network on held-out trees, as `eval` would."""

    def __init__(self, corpus: Corpus, system: System, beam: int, threads: int) -> None:
        self.corpus, self.system, self.beam, self.threads = corpus, system, beam, threads
        self.relations = np.array([universal(label) for label in corpus.label_names])
        lengths = corpus.sentences.lengths
        self.runs = cut(np.argsort(lengths, kind="stable"), lengths, DEV_BLOCK)

    def scores(self, network: Network, tagged: bool = True) -> tuple[float, float]:
        marks = self.marks(network, tagged)
        return 100 * float(marks.attached.mean()), 100 * float(marks.labelled.mean())

    def calibration(self, network: Network) -> list[float]:
        """Fitted to input with and without its tags."""
        marks = [self.marks(network, tagged) for tagged in (True, False)]
        evidence = np.concatenate([each.evidence for each in marks])
        return calibrate(evidence, np.concatenate([each.labelled for each in marks]))

    def marks(self, network: Network, tagged: bool) -> Marks:
        corpus = self.corpus

        def mark(run: Ints) -> Marks:
            batch, words = corpus.sentences.take(run, corpus.sentences.lengths[run])
            if not tagged:
                batch.features[:, WORD.stop :] = 0
            trees = decode(network, self.system, batch, self.beam)
            heads, labels = corpus.heads[words], corpus.labels[words]
            attached, known = trees.heads == heads, heads != UNKNOWN
            same = (self.relations[trees.labels] == self.relations[labels]) | (labels == UNKNOWN)
            return Marks(attached[known], (attached & same)[known], trees.evidence[known])

        parts = zip(*lazy_map(mark, self.runs, self.threads), strict=True)
        return Marks(*map(np.concatenate, parts))
