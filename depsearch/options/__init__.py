"""What a user can ask of training, and the presets. Light enough for `--help`."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any, TypedDict, cast

from depsearch.runtime.errors import DepsearchError

MAX_BEAM = 128
MAX_TRAINING_WORDS = 2_000  # in one sentence

CHOICES = {
    "preset": ("fast", "default", "accurate"),
    "system": ("swap", "arc-standard", "arc-eager"),
    "method": ("lols", "dagger", "static", "searn", "search-oracle", "reinforce", "beam"),
    "roll_in": ("reference", "learned", "mixed", "hybrid"),
    "roll_out": ("reference", "learned", "mixed"),
    "prune": ("gold", "none"),
    "loss": ("log", "expected-cost", "csoaa", "hinge", "all-pairs"),
    "sampler": ("single", "oracle", "random", "memory"),
    "update": ("early", "max-violation", "latest"),
    "restart": ("none", "oracle", "explore"),
    "oracle": ("static", "dynamic"),
}
RANGES: dict[str, tuple[float, float]] = {
    "epochs": (1, 100_000),
    "seed": (0, 2**32 - 1),
    "beta": (0.001, 1),
    "samples": (1, 64),
    "beam": (1, MAX_BEAM),
}

DEFAULTS: dict[str, Any] = {"preset": "default", "system": "swap", "method": "lols", "seed": 1}
# The options that apply to each method, with their defaults.
METHOD_OPTIONS: dict[str, dict[str, Any]] = {
    "lols": {"roll_in": "hybrid", "roll_out": "learned", "prune": "gold", "loss": "expected-cost"},
    "dagger": {"loss": "log"},
    "static": {"loss": "log"},
    "searn": {"beta": 0.3, "prune": "gold", "loss": "expected-cost"},
    "search-oracle": {"prune": "gold", "loss": "log"},
    "reinforce": {"sampler": "random", "samples": 8},
    "beam": {
        "beam": 8,
        "update": "max-violation",
        "restart": "explore",
        "oracle": "dynamic",
        "local_term": True,
    },
}


@dataclass(frozen=True)
class Sizes:
    """The widths of the layers."""

    embedding: int
    lstm: int  # a direction
    layers: int
    heads: int
    moves: int
    labels: int
    members: int = 1  # more make an ensemble


@dataclass(frozen=True)
class Preset:
    """`epochs` and `batch` suit 20,000 words, and are scaled to the treebank."""

    sizes: Sizes
    epochs: int
    batch: int
    rate: float
    dropout: float

    def epochs_for(self, words: int, has_encoder: bool) -> int:
        """An encoder leaves less to learn, and makes each epoch dearer."""
        scale = min(2, (20_000 / words) ** 0.4) * (0.5 if has_encoder else 1)
        return max(4, round(self.epochs * scale))

    def batch_for(self, words: int) -> int:
        return max(50, round(self.batch * min(4, (words / 20_000) ** 0.4)))


_DEFAULT = Sizes(embedding=64, lstm=128, layers=3, heads=64, moves=64, labels=96)
_FAST = Sizes(embedding=48, lstm=64, layers=2, heads=48, moves=32, labels=64)
PRESETS = {
    "fast": Preset(_FAST, epochs=36, batch=400, rate=0.007, dropout=0.15),
    "default": Preset(_DEFAULT, epochs=44, batch=320, rate=0.005, dropout=0.3),
    "accurate": Preset(replace(_DEFAULT, members=3), epochs=38, batch=320, rate=0.005, dropout=0.3),
}


class Options(TypedDict, total=False):
    """The options of `depsearch train` that shape the model."""

    preset: str
    system: str
    method: str
    epochs: int
    seed: int
    encoder: str
    vectors: str
    roll_in: str
    roll_out: str
    prune: str
    loss: str
    beta: float
    sampler: str
    samples: int
    beam: int
    update: str
    restart: str
    oracle: str
    local_term: bool


def resolve(given: Mapping[str, Any]) -> Options:
    """Check options, and add the defaults of all but `epochs`, which follows the treebank."""
    given = {name: value for name, value in given.items() if value is not None}
    given = {name: check(name, value) for name, value in given.items()}
    method = given.get("method", DEFAULTS["method"])
    for name in given:
        if (users := methods_with(name)) and method not in users:
            raise DepsearchError(
                f"{flag(name)} does not apply to --method {method}, only to {', '.join(users)}"
            )
    if "encoder" in given and "vectors" in given:
        raise DepsearchError("--encoder and --vectors do not go together; choose one")
    options = DEFAULTS | METHOD_OPTIONS[method] | given
    if options.get("sampler") == "random" and options["samples"] == 1:
        raise DepsearchError(
            "one random sample has no other to be weighed against; use --sampler single"
        )
    if options.get("sampler") in ("single", "oracle"):
        if "samples" in given:
            raise DepsearchError(f"--samples does not apply to --sampler {options['sampler']}")
        del options["samples"]
    return cast(Options, options)


def check(name: str, value: Any) -> Any:
    """An option's value as plain Python, if it is allowed."""
    if name not in Options.__annotations__:
        raise DepsearchError(f"there is no training option {name!r}")
    if name in CHOICES and value not in CHOICES[name]:
        choices = ", ".join(CHOICES[name])
        raise DepsearchError(f"{flag(name)} must be one of {choices}, not {value!r}")
    if name in RANGES:
        low, high = RANGES[name]
        if not (
            isinstance(value, Integral if isinstance(low, int) else Real)
            and low <= float(value) <= high
        ):
            raise DepsearchError(f"{flag(name)} must be from {low} to {high}, not {value!r}")
        return type(low)(value)
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def methods_with(option: str) -> list[str]:
    return [method for method, options in METHOD_OPTIONS.items() if option in options]


def flag(option: str) -> str:
    return "--" + option.replace("_", "-")
