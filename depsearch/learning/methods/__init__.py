"""The training methods. They share the network, the search code and the training loop."""

from depsearch.learning.methods.base import Method

__all__ = ["Method"]
