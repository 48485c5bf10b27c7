"""A method turns an episode into a gradient for the scorer."""

from abc import ABC, abstractmethod
from typing import Any

from depsearch.learning.imitation import STATIC, Plan, imitate
from depsearch.learning.losses import Log, Loss
from depsearch.network.network import Network
from depsearch.options import LOSSES, Options
from depsearch.runtime.archive import Arrays
from depsearch.search.episode import Episode


class Method(ABC):
    warm_share = 0.0  # of the epochs, since a policy that knows nothing explores badly

    def __init__(self, options: Options) -> None:
        self.options = options
        self.loss: Loss = LOSSES[options.get("loss", "log")]()
        self.prune = options.get("prune") != "none"
        self.warm_epochs = int(self.warm_share * options["epochs"])
        self.epoch = 0

    def begin_epoch(self, epoch: int, network: Network[Any]) -> None:
        self.epoch = epoch

    def teach(self, episode: Episode) -> None:
        if self.epoch < self.warm_epochs:
            # Scores that are margins or costs cannot start out as log-probabilities.
            imitate(episode, self.warm_plan(), Log() if self.loss.probabilistic else self.loss)
        else:
            self.explore(episode)

    def warm_plan(self) -> Plan:
        return STATIC

    @abstractmethod
    def explore(self, episode: Episode) -> None:
        """The method proper, after its warm start. Threads call it side by side."""

    def state(self) -> Arrays:
        """What a checkpoint must keep."""
        return {}

    def restore(self, state: Arrays, network: Network[Any]) -> None:  # noqa: B027 (most have none)
        """Take back what `state` gave."""
