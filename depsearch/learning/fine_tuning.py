"""Starting from a trained model.

What a model knows of the language must be guarded from a little new data. But with as much data
as it has seen, or with another language, small steps would only keep it from learning.
"""

import os
from collections.abc import Iterator
from typing import Any

from depsearch.network.layer import Weights
from depsearch.network.optimiser import Hyperparameters
from depsearch.options import METHODS, OPTIONS, Options, flag
from depsearch.pipeline.model import Model
from depsearch.runtime.errors import DepsearchError

# Only real errors move the weights.
GENTLE = Hyperparameters(rate=0.25, weight_decay=0.0, epsilon=3.0)
FAMILIAR = 30.0  # LAS from the words alone; a model of another language stays far below
ENOUGH_DATA = 0.75  # of the words that the model has seen
KEPT = 0.4  # of the weights, at the full rate


def inherit(options: Options, start: Model) -> dict[str, Any]:
    """The options that the weights were made for, and the method unless another is given."""
    given: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
    old = {"context": "full"} | start.options
    if "vectors" in given:
        given["vectors"] = os.path.basename(given["vectors"])
    for name in ("preset", "system", "context", "vectors"):
        if given.get(name) not in (None, old.get(name)):
            has = f"{flag(name)} {old[name]}" if name in old else f"no {flag(name)}"
            raise DepsearchError(f"--init keeps its model's network, which has {has}")
    kept = ["preset", "system", "context", "vectors", "encoder", "parser_only"]
    if given.get("method", old["method"]) == old["method"]:
        kept += ["method", *METHODS.options.get(old["method"], ())]
        if given.get("sampler") in ("single", "oracle"):
            kept.remove("samples")
    return {name: old[name] for name in kept if name in old and name in OPTIONS} | given


def words_seen(record: dict[str, Any]) -> int:
    """By a model, or by any that it started from."""
    return max(int(record["train"]["words"]), words_seen(record["init"]) if "init" in record else 0)


def loosened(weights: Weights, fresh: Weights) -> Weights:
    """Shrink and perturb (Ash and Adams 2020): weights that are set in their ways learn worse."""
    return {name: KEPT * weights[name] + (1 - KEPT) * fresh[name] for name in weights}


def retreat(weights: Weights, first: Weights) -> Iterator[Weights]:
    """Blends that lie ever nearer to the first weights."""
    for share in (0.5, 0.25):
        yield {name: first[name] + share * (weights[name] - first[name]) for name in weights}
