"""A network as named components: its encoder and its tasks, each with a description and weights."""

from collections.abc import Mapping
from dataclasses import asdict, fields
from typing import Any

import numpy as np

from depsearch.network.blueprint import Blueprint
from depsearch.network.layer import Weights
from depsearch.network.network import ENCODER, Network
from depsearch.tasks.lemmatise.task import Lemmatisation
from depsearch.tasks.parse.task import PARSER, Parsing
from depsearch.tasks.tag.task import Tagging
from depsearch.tasks.task import Annotator

# The tasks on the words' encoder, in the order in which they fill a sentence.
ANNOTATORS: dict[str, type[Annotator[Any]]] = {
    "tagger": Tagging,
    "lemmatiser": Lemmatisation,
    PARSER: Parsing,
}


def describe(network: Network[Any]) -> dict[str, Any]:
    parts = {ENCODER: network.blueprint, **network.tasks}
    described = {
        name: {field.name: getattr(part, field.name) for field in fields(part)}
        for name, part in parts.items()
    }
    described[ENCODER]["sizes"] = asdict(network.blueprint.sizes)
    return described


def restore(described: dict[str, Any], weights: Weights, tasks: Mapping[str, Any]) -> Network[Any]:
    """With those of the given kinds of task that are described."""
    present = {name: task(**described[name]) for name, task in tasks.items() if name in described}
    owners = tuple(f"{name}/" for name in (ENCODER, *present))
    own = {name: w.astype(np.float32) for name, w in weights.items() if name.startswith(owners)}
    return Network(Blueprint.restore(described[ENCODER]), present, own)


def is_storable(weights: Weights) -> bool:
    """Whether every weight is finite, and will still be in half precision."""
    largest = np.finfo(np.float16).max
    return all(np.abs(weight).max(initial=0) <= largest for weight in weights.values())


def half_precision(weights: Weights) -> Weights:
    return {name: weight.astype(np.float16) for name, weight in weights.items()}
