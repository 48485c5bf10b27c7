"""The one training loop: an epoch of batches, each shared among the threads."""

from collections.abc import Callable
from concurrent.futures import Executor
from functools import partial
from typing import TypeVar

import numpy as np

from depsearch.learning.corpus import Corpus
from depsearch.learning.exercises import deal, exercise
from depsearch.learning.lesson import (
    LOSS,
    SIGNATURE_TAGS,
    Lesson,
    Tally,
)
from depsearch.learning.methods import METHODS, Context
from depsearch.network.batches import cut
from depsearch.network.labeller import Arcs
from depsearch.network.layer import SPECIAL_ROWS, Dropout, Gradients
from depsearch.network.member import Member
from depsearch.network.network import Network
from depsearch.network.optimiser import FINE_TUNING, FROM_SCRATCH, Optimiser
from depsearch.network.vocabulary import SLOTS
from depsearch.options import PRESETS, Options
from depsearch.runtime.arrays import Floats, Ints
from depsearch.treebank import UNKNOWN, UPOS

Result = TypeVar("Result")

SMALLEST_SHARD = 80  # words; below this, a thread costs more than it saves
WARM_UP, COOL_DOWN = 0.03, 0.6  # the shares of training in which the rate rises, and falls to zero
NO_ODDS = 0.3  # sentences whose moves go without head selection, to learn something of their own


def signature_tags(member: Member, features: Ints) -> Ints:
    """Each word's UPOS as a small number, to describe configurations by."""
    column = member.tagger.column_of[features[:, SLOTS[UPOS].start]]
    return np.where(column < min(len(member.tagger.upos), SIGNATURE_TAGS - 3), column + 3, 2)


class Learner:
    def __init__(
        self, network: Network, corpus: Corpus, options: Options, threads: int, fine_tune: bool
    ) -> None:
        self.network, self.corpus, self.options = network, corpus, options
        self.preset = PRESETS[options["preset"]]
        self.batch_size = self.preset.batch_for(len(corpus.heads))
        self.shards = max(1, min(threads, self.batch_size // SMALLEST_SHARD))
        self.method = METHODS[options["method"]](options)
        temper = FINE_TUNING if fine_tune else FROM_SCRATCH
        self.optimisers = [Optimiser(member.weights, temper) for member in network.members]
        self.words = len(corpus.heads) * len(network.members)  # learned from in an epoch

    def epoch(self, epoch: int, pool: Executor, advance: Callable[[int], object]) -> Tally:
        """All randomness hangs on the seed and the place in training, so a run can be resumed."""
        self.method.begin_epoch(epoch, self.network)
        lengths, tally = self.corpus.sentences.lengths, Tally.empty()
        for m, member in enumerate(self.network.members):
            seed, optimiser = [self.options["seed"], epoch, m], self.optimisers[m]
            shares = optimiser.shares(self.shards)
            shuffled = np.random.default_rng(seed).permutation(len(lengths))
            batches = cut(shuffled, lengths, self.batch_size)
            for step, sentences in enumerate(batches):
                tasks = [
                    partial(self._learn, member, hand, np.random.default_rng([*seed, step, i]))
                    for i, hand in enumerate(deal(sentences, lengths, self.shards), 1)
                ]
                gradients, tallies = zip(*_together(pool, tasks), strict=True)
                rate = self._rate((epoch + (step + 0.5) / len(batches)) / self.options["epochs"])
                _together(pool, [partial(optimiser.update, s, gradients, rate) for s in shares])
                for totals, signatures in tallies:
                    tally.totals[:] += totals
                    tally.signatures[:] += signatures
                advance(int(lengths[sentences].sum()))
        return tally

    def _rate(self, done: float) -> float:
        return self.preset.rate * min(done / WARM_UP, 1, (1 - done) / COOL_DOWN)

    @np.errstate(all="ignore")  # weights that diverge are caught, and reported, after the epoch
    def _learn(
        self, member: Member, sentences: Ints, rng: np.random.Generator
    ) -> tuple[Gradients, Tally]:
        gradients: Gradients = {}
        task = exercise(self.corpus, sentences, rng)
        batch = task.batch
        states, backprop = member.encode(batch, Dropout(rng, self.preset.dropout))
        odds, learn_heads = member.heads(states, batch.starts)
        shown = np.repeat(rng.random((len(sentences), 1)) >= NO_ODDS, batch.lengths, axis=0)
        scorer, backprop_moves = member.moves(states, odds * shown, batch.starts)

        tags = signature_tags(member, task.features)
        lesson = Lesson.of(scorer, batch.starts, task.heads, task.labels, tags)
        self.method.teach(lesson, context := Context(task, member, states, rng))
        d_states = backprop_moves(lesson.gradient, gradients)

        head_loss, d_heads = learn_heads(task.heads, gradients)
        label_loss, d_labels = self._learn_labels(context, lesson.built, gradients)
        hidden = batch.features[:, SLOTS[UPOS]] == 0
        _, d_tags = member.tagger.learn(states[SPECIAL_ROWS:], task.features, hidden, gradients)
        d_states += d_heads
        d_states += d_labels
        d_states[SPECIAL_ROWS:] += d_tags
        backprop(d_states, gradients)
        lesson.tally.totals[LOSS] += head_loss + label_loss
        return gradients, lesson.tally

    def _learn_labels(
        self, context: Context, built: Ints, gradients: Gradients
    ) -> tuple[float, Floats]:
        """On the gold arcs and, for some methods, on the wrong ones that the policy built."""
        task, labeller = context.exercise, context.member.labeller
        candidates = [(task.heads, task.heads != UNKNOWN)]
        if self.method.learns_built_arcs:
            candidates.append((built, built != task.heads))
        chosen = []
        for heads, wanted in candidates:
            arcs = Arcs.of(task.batch, heads)
            wanted &= (task.labels != UNKNOWN) & labeller.legal[arcs.from_root, task.labels]
            chosen.append(np.array([*arcs, task.labels])[:, wanted])
        heads, dependents, labels = np.ascontiguousarray(np.concatenate(chosen, axis=1))
        return labeller(context.states, Arcs(heads, dependents))[1](labels, gradients)


def _together(pool: Executor, tasks: list[partial[Result]]) -> list[Result]:
    """The first task runs here, so that this thread neither sleeps nor needs waking."""
    others = [pool.submit(task) for task in tasks[1:]]
    return [tasks[0](), *(other.result() for other in others)]
