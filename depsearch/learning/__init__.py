"""One training loop, and a module for each family of methods."""

from depsearch.learning.training import train

__all__ = ["train"]
