"""Every option of training: its values, its default and its help."""

import os
from collections.abc import Collection, Mapping
from enum import IntEnum, auto
from numbers import Integral, Real
from typing import Any, NamedTuple, Self, TypedDict, cast

from depsearch.options.presets import PRESETS
from depsearch.options.registry import LOSSES, METHODS, SYSTEMS
from depsearch.runtime.errors import DepsearchError


class Choice(IntEnum):
    """The values of an option that compiled code tells apart."""

    @classmethod
    def names(cls) -> list[str]:
        return [member.name.lower().replace("_", "-") for member in cls]

    @classmethod
    def named(cls, name: str) -> Self:
        return cls[name.upper().replace("-", "_")]


class Update(Choice):
    EARLY, MAX_VIOLATION, LATEST = auto(), auto(), auto()


class Restart(Choice):
    NONE, ORACLE, EXPLORE = auto(), auto(), auto()


class Option(NamedTuple):
    """One of `choices`, a number within `limits`, a path if it has a `metavar`, or a switch."""

    help: str
    choices: Collection[str] = ()
    limits: tuple[float, float] | None = None  # whole numbers, if the first is one
    metavar: str | None = None
    default: Any = None  # a method's own options have theirs in its registry entry


OPTIONS = {
    "preset": Option("The network's size and its schedule.", PRESETS, default="default"),
    "system": Option("The transition system.", SYSTEMS, default="swap"),
    "context": Option(
        "What the encoder sees of the sentence.  [default: full]", ("full", "left", "none")
    ),
    "method": Option("How to train.", METHODS, default="lols"),
    "epochs": Option("Passes over the data.  [default: by preset and size]", limits=(1, 100_000)),
    "seed": Option("For all randomness.", limits=(0, 2**32 - 1), default=1),
    "encoder": Option("A frozen Hugging Face encoder to read with.", metavar="NAME_OR_FOLDER"),
    "vectors": Option("Word vectors, from word2vec, fastText or GloVe.", metavar="FILE"),
    "parser_only": Option("Learn no tokeniser, lemmas, XPOS or FEATS."),
    "roll_in": Option(
        "The policy that reaches configurations.", ("reference", "learned", "mixed", "hybrid")
    ),
    "roll_out": Option(
        "The policy that finishes the parse after each candidate.",
        ("reference", "learned", "mixed"),
    ),
    "prune": Option("Roll out only actions with the gold label, or all.", ("gold", "none")),
    "loss": Option("What turns costs into a gradient.", LOSSES),
    "beta": Option("The weight of each new policy in the mixture.", limits=(0.001, 1)),
    "sampler": Option("The derivations to reinforce.", ("single", "oracle", "random", "memory")),
    "samples": Option("Derivations a sentence, for random and memory.", limits=(1, 64)),
    "beam": Option("The beam's width.", limits=(1, 128)),
    "update": Option("The step to update at.", Update.names()),
    "restart": Option("Where to go on from after an update.", Restart.names()),
    "oracle": Option("One correct derivation, or all the cheapest.", ("static", "dynamic")),
    "local_term": Option("Add the loss of each action."),
}


class Options(TypedDict, total=False):
    """The options of `depsearch train` that shape the model, for type checkers."""

    preset: str
    system: str
    context: str
    method: str
    epochs: int
    seed: int
    encoder: str
    vectors: str
    parser_only: bool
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
    given = {name: check(name, value) for name, value in given.items() if value is not None}
    defaults = {name: each.default for name, each in OPTIONS.items() if each.default is not None}
    method = given.get("method", defaults["method"])
    for name in given:
        if (users := methods_with(name)) and method not in users:
            raise DepsearchError(
                f"{flag(name)} does not apply to --method {method}, only to {', '.join(users)}"
            )
    if "encoder" in given and "vectors" in given:
        raise DepsearchError("--encoder and --vectors do not go together; choose one")
    if "encoder" in given and given.get("context", "full") != "full":
        raise DepsearchError("--encoder sees the whole sentence, so it needs --context full")
    options = defaults | METHODS.options[method] | given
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
    if not (option := OPTIONS.get(name)):
        raise DepsearchError(f"there is no training option {name!r}")
    if option.choices and value not in list(option.choices):
        choices = ", ".join(option.choices)
        raise DepsearchError(f"{flag(name)} must be one of {choices}, not {value!r}")
    if option.limits:
        low, high = option.limits
        if not (
            isinstance(value, Integral if isinstance(low, int) else Real)
            and low <= float(value) <= high
        ):
            raise DepsearchError(f"{flag(name)} must be from {low} to {high}, not {value!r}")
        return type(low)(value)
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def methods_with(option: str) -> dict[str, Any]:
    """The methods that an option belongs to, each with its default."""
    return {name: own[option] for name, own in METHODS.options.items() if option in own}


def flag(option: str) -> str:
    return "--" + option.replace("_", "-")
