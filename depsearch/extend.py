"""The public interface for a transition system, method or loss of one's own.

docs/extending.md has an example of each.
"""

from depsearch.learning.imitation import DAGGER, STATIC, Costs, Plan, imitate
from depsearch.learning.losses import Loss
from depsearch.learning.methods import Method
from depsearch.options import LOSSES, METHODS, OPTIONS, SYSTEMS, Option
from depsearch.runtime.jit import helper, kernel, methods
from depsearch.search.episode import Episode, replay
from depsearch.search.problem import Problem, Reference
from depsearch.tasks.parse.systems import arc_standard, configuration
from depsearch.tasks.parse.systems.system import LEFT, RIGHT, System

__all__ = [
    "DAGGER", "LEFT", "LOSSES", "METHODS", "OPTIONS", "RIGHT", "STATIC", "SYSTEMS", "Costs",
    "Episode", "Loss", "Method", "Option", "Plan", "Problem", "Reference", "System",
    "arc_standard", "configuration", "helper", "imitate", "kernel", "main", "methods", "replay",
]  # fmt: skip


def main() -> None:
    """The command line, with all that has been registered by now."""
    from depsearch import cli

    cli.main()
