"""Locally optimal learning to search (Chang et al. 2015), with any roll-in and roll-out."""

from depsearch.learning.imitation import ROLL_OUT, Plan, dagger_plan, static_plan
from depsearch.learning.lesson import Lesson
from depsearch.learning.methods.base import Context, Method
from depsearch.options import Options

REFERENCE_SHARE = {"reference": 1.0, "mixed": 0.5, "learned": 0.0, "hybrid": 0.0}


class Lols(Method):
    warm_share = 0.5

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

    def warm_plan(self, loss: int) -> Plan:
        """The dynamic oracle teaches recovery first, or roll-outs would finish at random."""
        return static_plan(loss) if self.epoch < self.warm_epochs // 2 else dagger_plan(loss)

    def explore(self, lesson: Lesson, context: Context) -> None:
        self.imitate(self.plan, lesson, context)
