"""Locally optimal learning to search (Chang et al. 2015), with any roll-in and roll-out."""

from depsearch.learning.imitation import ROLL_OUT, Plan
from depsearch.learning.lesson import Lesson
from depsearch.learning.methods.base import Context, Method
from depsearch.settings import Options

REFERENCE_SHARE = {"reference": 1.0, "mixed": 0.5, "learned": 0.0, "hybrid": 0.0}


class Lols(Method):
    warm_share = 1 / 3

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        # A hybrid roll-in takes its moves from the policy and its labels from the reference.
        self.learns_built_arcs = options["roll_in"] in ("learned", "mixed")
        self.plan = Plan(
            ROLL_OUT,
            self.loss,
            reference_in=REFERENCE_SHARE[options["roll_in"]],
            reference_out=REFERENCE_SHARE[options["roll_out"]],
            prune=self.prune,
        )

    def explore(self, lesson: Lesson, context: Context) -> None:
        self.imitate(self.plan, lesson, context)
