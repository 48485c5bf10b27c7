"""A method turns a lesson into a gradient for the move scorer."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from depsearch.learning.exercises import Exercise
from depsearch.learning.imitation import Plan, imitate, static_plan
from depsearch.learning.lesson import Lesson
from depsearch.learning.losses import CSOAA, HINGE, LOG, LOSSES
from depsearch.network.member import Member
from depsearch.network.network import Network
from depsearch.network.scorer import Scorer
from depsearch.options import Options
from depsearch.runtime.archive import Arrays
from depsearch.runtime.arrays import Floats, Ints
from depsearch.tasks.parse.systems import SYSTEMS


class Context(NamedTuple):
    """What goes with a lesson, but cannot enter compiled code."""

    exercise: Exercise
    member: Member
    states: Floats
    rng: np.random.Generator


class Method(ABC):
    warm_share = 0.0  # of the epochs, since a policy that knows nothing explores badly
    learns_built_arcs = False  # whether the labeller also learns on the arcs of `lesson.built`

    def __init__(self, options: Options) -> None:
        self.options = options
        self.system = SYSTEMS[options["system"]]
        self.loss = LOSSES[options.get("loss", "log")]
        self.prune = options.get("prune") != "none"
        self.warm_epochs = int(self.warm_share * options["epochs"])
        self.epoch = 0

    def begin_epoch(self, epoch: int, network: Network) -> None:
        self.epoch = epoch

    def teach(self, lesson: Lesson, context: Context) -> None:
        if self.epoch < self.warm_epochs:
            # Scores that are margins or costs cannot start out as log-probabilities.
            loss = self.loss if self.loss in (CSOAA, HINGE) else LOG
            self.imitate(self.warm_plan(loss), lesson, context)
        else:
            self.explore(lesson, context)

    def warm_plan(self, loss: int) -> Plan:
        return static_plan(loss)

    @abstractmethod
    def explore(self, lesson: Lesson, context: Context) -> None:
        """The method proper, after its warm start. Threads call it side by side."""

    def imitate(
        self,
        plan: Plan,
        lesson: Lesson,
        context: Context,
        sentences: Ints | None = None,
        actor: Scorer | None = None,
    ) -> None:
        """By default, on all sentences, and acting with the scorer that learns."""
        sentences = np.arange(len(lesson.starts) - 1) if sentences is None else sentences
        labels, seed = context.member.labeller.legal, seed_from(context.rng)
        imitate(self.system, lesson, actor or lesson.scorer, plan, sentences, labels, seed)

    def state(self) -> Arrays:
        """What a checkpoint must keep."""
        return {}

    def restore(self, state: Arrays, network: Network) -> None:  # noqa: B027 (most have no state)
        """Take back what `state` gave."""


def seed_from(rng: np.random.Generator) -> int:
    """For a kernel's own random numbers."""
    return int(rng.integers(2**32))
