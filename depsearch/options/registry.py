"""The transition systems, methods and losses, by name. Options and help follow from these."""

from collections.abc import Iterator, Mapping
from pkgutil import resolve_name
from typing import Any


class Registry(Mapping[str, Any]):
    """Classes by name. One that is given as "module:Class" is imported on first use."""

    def __init__(self, package: str) -> None:
        self._package = package
        self._classes: dict[str, type | str] = {}
        self.options: dict[str, dict[str, Any]] = {}

    def add(self, name: str, cls: type | str, **options: Any) -> None:
        """`options` are the options of training that apply to this entry, with their defaults."""
        self._classes[name], self.options[name] = cls, options

    def __getitem__(self, name: str) -> Any:
        if isinstance(cls := self._classes[name], str):
            return resolve_name(self._package + cls if cls.startswith(".") else cls)
        return cls

    def __contains__(self, name: object) -> bool:
        return name in self._classes

    def __iter__(self) -> Iterator[str]:
        return iter(self._classes)

    def __len__(self) -> int:
        return len(self._classes)


SYSTEMS = Registry("depsearch.tasks.parse.systems")
SYSTEMS.add("swap", ".swap:Swap")
SYSTEMS.add("arc-standard", ".arc_standard:ArcStandard")
SYSTEMS.add("arc-eager", ".arc_eager:ArcEager")
SYSTEMS.add("easy-first", ".easy_first:EasyFirst")

METHODS = Registry("depsearch.learning.methods")
METHODS.add(
    "lols", ".lols:Lols", roll_in="hybrid", roll_out="learned", prune="gold", loss="expected-cost"
)
METHODS.add("dagger", ".oracles:Dagger", loss="log")
METHODS.add("static", ".oracles:Static", loss="log")
METHODS.add("searn", ".searn:Searn", beta=0.3, prune="gold", loss="expected-cost")
METHODS.add("search-oracle", ".oracles:SearchOracle", prune="gold", loss="log")
METHODS.add("reinforce", ".reinforce:Reinforce", sampler="random", samples=8)
METHODS.add(
    "beam", ".beam:GlobalTraining",
    beam=8, update="max-violation", restart="explore", oracle="dynamic", local_term=True,
)  # fmt: skip

LOSSES = Registry("depsearch.learning")
LOSSES.add("log", ".losses:Log")
LOSSES.add("expected-cost", ".losses:ExpectedCost")
LOSSES.add("csoaa", ".losses:CostRegression")
LOSSES.add("hinge", ".losses:Hinge")
LOSSES.add("all-pairs", ".losses:AllPairs")
