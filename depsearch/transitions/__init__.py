"""Transition systems, each with its oracle."""

from depsearch.transitions.arc_eager import ArcEager
from depsearch.transitions.arc_standard import ArcStandard
from depsearch.transitions.swap import Swap
from depsearch.transitions.system import System

SYSTEMS: dict[str, System] = {
    "swap": Swap(),
    "arc-standard": ArcStandard(),
    "arc-eager": ArcEager(),
}

__all__ = ["SYSTEMS", "System"]
