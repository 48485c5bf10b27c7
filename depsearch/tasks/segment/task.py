"""The segmenter's task: what it learned by counting, and its head."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from depsearch.network.batches import Batch
from depsearch.network.features import FORM_FIELD, Vocabulary
from depsearch.network.layer import SPECIAL_ROWS, Gradients, Linear, Store, cross_entropy, softmax
from depsearch.runtime.arrays import Floats, Ints
from depsearch.tasks.segment.boundaries import BOUNDARIES
from depsearch.tasks.segment.suffixes import Rules
from depsearch.tasks.task import Step, Task
from depsearch.treebank import FORM

SEGMENTER = "segmenter"  # its name among a model's components
BOUNDARY, MULTIWORD = slice(0, BOUNDARIES), slice(BOUNDARIES, BOUNDARIES + 2)  # of the scores
HIDDEN = 48
TAG_WEIGHT = 0.7


def vocabulary_of(features: Sequence[str]) -> Vocabulary:
    return Vocabulary(features, {FORM: FORM_FIELD})


class Head:
    """Scores what follows a piece, from its state and the next one's."""

    def __init__(self, store: Store, inputs: int, tags: int) -> None:
        self.sides = Linear(store, "sides", inputs, 2 * HIDDEN)
        self.output = Linear(store, "output", HIDDEN, MULTIWORD.stop)
        self.tags = Linear(store, "tags", inputs, tags, gain=0.5)  # only to aid training

    def __call__(self, states: Floats, batch: Batch) -> tuple[Floats, Floats]:
        """The scores, and the hidden layer."""
        sides = self.sides(states)
        sides[batch.starts[:-1], HIDDEN:] = 0  # so that no window sees the next
        hidden = sides[:, :HIDDEN].copy()
        hidden[:-1] += sides[1:, HIDDEN:]
        return self.output(np.maximum(hidden, 0, out=hidden)), hidden

    def backward(
        self, states: Floats, batch: Batch, hidden: Floats, d_scores: Floats, gradients: Gradients
    ) -> Floats:
        d_hidden = self.output.backward(hidden, d_scores, gradients) * (hidden > 0)
        d_sides = np.hstack([d_hidden, np.roll(d_hidden, 1, axis=0)])
        d_sides[batch.starts[:-1], HIDDEN:] = 0
        return self.sides.backward(states, d_sides, gradients)


@dataclass(frozen=True)
class Segmentation(Task[Head]):
    cuts: Rules  # where a token may end inside a run of letters
    expansions: Rules  # the words of multiword tokens
    attested: list[int]  # see boundaries.py
    verdicts: dict[str, int]  # see context.py
    tags: int  # how many

    def head(self, store: Store, inputs: int) -> Head:
        return Head(store, inputs, self.tags)

    def learn(self, head: Head, step: Step, targets: Ints) -> tuple[float, Floats]:
        """A target is a piece's boundary, whether it ends a multiword token, and its tag."""
        states, batch = step.states[SPECIAL_ROWS:], step.minibatch.batch
        scores, hidden = head(states, batch)
        outputs = scores[:, BOUNDARY], scores[:, MULTIWORD], head.tags(states)
        losses, (*d_scores, d_tags) = zip(
            *map(cross_entropy, map(softmax, outputs), targets.T), strict=True
        )
        gradients, d_states = step.tape.gradients, np.zeros_like(step.states)
        d_states[SPECIAL_ROWS:] = head.backward(
            states, batch, hidden, np.hstack(d_scores), gradients
        ) + head.tags.backward(states, TAG_WEIGHT * d_tags, gradients)
        return losses[0] + losses[1] + TAG_WEIGHT * losses[2], d_states
