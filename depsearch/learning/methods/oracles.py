"""Learning from an oracle: static, dynamic, or search-based."""

import numpy as np

from depsearch.learning.imitation import CHEAPEST, ROLL_OUT, Plan, dagger_plan, static_plan
from depsearch.learning.lesson import Lesson
from depsearch.learning.methods.base import Context, Method

SEARCH_EVERY = 4  # sentences


class Static(Method):
    """Only the gold derivation is seen, and only its move is right."""

    def explore(self, lesson: Lesson, context: Context) -> None:
        self.imitate(static_plan(self.loss), lesson, context)


class Dagger(Method):
    """After Goldberg and Nivre (2012), exploring by sampling the policy."""

    warm_share = 0.25

    def explore(self, lesson: Lesson, context: Context) -> None:
        self.imitate(dagger_plan(self.loss), lesson, context)


class SearchOracle(Dagger):
    """After Straka et al. (2015): now and then, follow the move whose learned roll-out is best."""

    def explore(self, lesson: Lesson, context: Context) -> None:
        searched = (context.exercise.sentences + self.epoch) % SEARCH_EVERY == 0
        search = Plan(ROLL_OUT, self.loss, follow=CHEAPEST, prune=self.prune)
        self.imitate(search, lesson, context, np.flatnonzero(searched))
        self.imitate(dagger_plan(self.loss), lesson, context, np.flatnonzero(~searched))
