"""Transition systems, each with its oracle."""

from depsearch.tasks.parse.systems.arc_eager import ArcEager
from depsearch.tasks.parse.systems.arc_standard import ArcStandard
from depsearch.tasks.parse.systems.swap import Swap
from depsearch.tasks.parse.systems.system import System

SYSTEMS: dict[str, System] = {
    "swap": Swap(),
    "arc-standard": ArcStandard(),
    "arc-eager": ArcEager(),
}

__all__ = ["SYSTEMS", "System"]
