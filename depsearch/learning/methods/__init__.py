"""The training methods. They share the network, the search code and the training loop."""

from depsearch.learning.methods.base import Context, Method
from depsearch.learning.methods.beam import GlobalTraining
from depsearch.learning.methods.lols import Lols
from depsearch.learning.methods.oracles import Dagger, SearchOracle, Static
from depsearch.learning.methods.reinforce import Reinforce
from depsearch.learning.methods.searn import Searn

METHODS: dict[str, type[Method]] = {
    "lols": Lols,
    "dagger": Dagger,
    "static": Static,
    "searn": Searn,
    "search-oracle": SearchOracle,
    "reinforce": Reinforce,
    "beam": GlobalTraining,
}

__all__ = ["METHODS", "Context", "Method"]
