"""Learning from an oracle: static, dynamic, or search-based."""

import numpy as np

from depsearch.learning.imitation import DAGGER, STATIC, Costs, Plan, imitate
from depsearch.learning.methods.base import Method
from depsearch.search.episode import Episode

SEARCH_EVERY = 4  # sentences


class Static(Method):
    """Only the gold derivation is seen, and only its action is right."""

    def explore(self, episode: Episode) -> None:
        imitate(episode, STATIC, self.loss)


class Dagger(Method):
    """After Goldberg and Nivre (2012), exploring by sampling the policy."""

    warm_share = 0.25

    def explore(self, episode: Episode) -> None:
        imitate(episode, DAGGER, self.loss)


class SearchOracle(Dagger):
    """After Straka et al. (2015): now and then, follow the move whose learned roll-out is best."""

    def explore(self, episode: Episode) -> None:
        searched = (episode.instances + self.epoch) % SEARCH_EVERY == 0
        search = Plan(Costs.ROLL_OUT, follow_cheapest=True, prune=self.prune)
        imitate(episode, search, self.loss, np.flatnonzero(searched))
        imitate(episode, DAGGER, self.loss, np.flatnonzero(~searched))
