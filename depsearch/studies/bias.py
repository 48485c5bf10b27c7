"""Sampling bias: how unlike the configurations of training are to those of parsing.

A configuration's signature is the UPOS of its last three focus words.
"""

import threading
from collections import Counter
from typing import Any

import numpy as np

from depsearch.learning.learner import Learner
from depsearch.network.batches import Batch
from depsearch.network.features import SLOTS
from depsearch.network.network import Network
from depsearch.network.scorer import Examples
from depsearch.runtime.arrays import Ints
from depsearch.runtime.jit import kernel
from depsearch.search.episode import add_example
from depsearch.search.policy import Policy, best, weigh
from depsearch.search.problem import allocate
from depsearch.tasks.parse.task import PARSER
from depsearch.tasks.task import Minibatch
from depsearch.treebank import UPOS

Signatures = Counter[tuple[int, ...]]


def observe(learner: Learner) -> Signatures:
    """Counts that grow as the method learns, after its warm start."""
    counts, lock = Signatures(), threading.Lock()

    def observer(minibatch: Minibatch, examples: Examples) -> None:
        if learner.method and learner.method.epoch >= learner.method.warm_epochs:
            with lock:
                features = learner.corpus.sentences.features[minibatch.words]
                counts.update(_signatures(examples, features))

    learner.observer = observer
    return counts


def parsing_signatures(network: Network[Any], sentences: Batch) -> Signatures:
    """Of the configurations in which greedy parsing has a choice."""
    counts = Signatures()
    for batch, _ in sentences.by_length():
        policy = network.tasks[PARSER].policy(network.heads(PARSER), network.encode(batch), batch)
        steps = policy.problem.steps_per_word * len(batch.features)
        examples = Examples.allocate(policy.scorer, steps, steps * policy.problem.most_actions)
        _parse(policy, allocate(policy.problem), examples)
        counts.update(_signatures(examples, batch.features))
    return counts


def divergence(parsing: Signatures, training: Signatures) -> float:
    """KL(parsing ‖ training) in nats.

    Training's distribution is smoothed by a fixed share, not a fixed count, so that a method is
    not favoured for merely visiting more configurations.
    """
    if not parsing:
        return 0.0
    p = np.array(list(parsing.values())) / parsing.total()
    seen = np.array([training[signature] for signature in parsing])
    q = 0.99 * seen / max(1, training.total()) + 0.01 / len(parsing)
    return float(np.sum(p * np.log(p / q)))


def _signatures(examples: Examples, features: Ints) -> list[tuple[int, ...]]:
    tags = np.concatenate([[-2, -1], features[:, SLOTS[UPOS].start]])  # after the special rows
    return list(map(tuple, tags[examples.rows[examples.starts[: examples.size[0]], 1:4]].tolist()))


@kernel
def _parse(policy: Policy, state: Ints, examples: Examples) -> None:
    problem = policy.problem
    for i in range(len(problem.starts) - 1):
        problem.start(state, i)
        while not problem.is_final(state):
            count = weigh(policy, state)
            if count > 1:
                add_example(policy, state, count, examples)
            problem.apply(state, policy.actions[best(policy.scores[:count])])
