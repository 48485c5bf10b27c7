"""Sampling bias: how unlike the configurations of training are to those of parsing."""

import numpy as np

from depsearch.learning.learner import signature_tags
from depsearch.learning.lesson import Tally, count_signature
from depsearch.network.batches import Batch
from depsearch.network.network import Network
from depsearch.network.scorer import Scorer
from depsearch.runtime.arrays import Ints
from depsearch.runtime.jit import kernel
from depsearch.search.policy import greedy_move
from depsearch.tasks.parse.systems import System
from depsearch.tasks.parse.systems.configuration import allocate, is_final, start
from depsearch.tasks.parse.systems.system import is_forced


def parsing_signatures(network: Network, system: System, sentences: Batch) -> Ints:
    """Counts of the configurations in which greedy parsing has a choice."""
    signatures = Tally.empty().signatures
    for batch, _ in sentences.by_length():
        tags, c = signature_tags(network.members[0], batch.features), allocate(batch.lengths[0])
        _count(system, network.read(batch)[1], batch.starts, tags, c, signatures)
    return signatures


def divergence(parsing: Ints, training: Ints) -> float:
    """KL(parsing ‖ training) in nats.

    Training's distribution is smoothed by a fixed share, not a fixed count, so that a method is
    not favoured for merely visiting more configurations.
    """
    met = parsing > 0
    if not met.any():
        return 0.0
    p = parsing[met] / parsing.sum()
    q = 0.99 * training[met] / max(1, training.sum()) + 0.01 / met.sum()
    return float(np.sum(p * np.log(p / q)))


@kernel
def _count(system: System, scorer: Scorer, starts: Ints, tags: Ints, c: Ints, counts: Ints) -> None:
    for i in range(len(starts) - 1):
        start(c, starts[i], starts[i + 1] - starts[i])
        while not is_final(c):
            if not is_forced(system.legal(c)):
                count_signature(system, c, tags, counts)
            system.apply(c, greedy_move(system, scorer, c))
