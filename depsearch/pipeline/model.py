"""What a model file holds."""

import os
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

from depsearch.network.blueprint import Blueprint
from depsearch.network.layer import Weights
from depsearch.network.network import Network
from depsearch.options import Options, Sizes, resolve
from depsearch.runtime import archive
from depsearch.runtime.errors import DepsearchError
from depsearch.runtime.files import PathLike, writing

KIND = "model"


@dataclass(frozen=True)
class Model:
    network: Network
    options: Options
    calibration: list[float]
    record: dict[str, Any]  # the release, the training data and the dev scores
    source: dict[str, Any] = field(default_factory=dict)  # of pretrained vectors, if any
    source_arrays: archive.Arrays = field(default_factory=dict)

    @staticmethod
    def load(path: PathLike) -> "Model":
        return Model.from_bytes(archive.load(KIND, path), str(path))

    @staticmethod
    def from_bytes(data: bytes, name: str = KIND) -> "Model":
        saved, arrays = archive.unpack(KIND, data, name)
        try:
            parts = saved["blueprint"]
            blueprint = Blueprint(**parts | {"sizes": Sizes(**parts["sizes"])})
            return Model(
                Network(blueprint, full_precision(archive.group(arrays, "weights"))),
                resolve(saved["options"]),
                saved["calibration"],
                saved["record"],
                saved["source"],
                archive.group(arrays, "source"),
            )
        except (LookupError, TypeError, ValueError):
            raise archive.altered(name) from None

    def with_encoder_at(self, encoder: str | None) -> "Model":
        if not encoder:
            return self
        if "encoder" not in self.source:
            raise DepsearchError("--encoder does not apply: this model was trained without one")
        return replace(self, source=self.source | {"encoder": os.fspath(encoder)})

    def to_bytes(self) -> bytes:
        description = {
            "blueprint": asdict(self.network.blueprint),
            "options": self.options,
            "calibration": self.calibration,
            "record": self.record,
            "source": self.source,
        }
        arrays = {"weights": half_precision(self.network.weights), "source": self.source_arrays}
        return archive.pack(KIND, description, archive.grouped(arrays))

    def save(self, path: PathLike) -> None:
        with writing(path) as stream:
            stream.write(self.to_bytes())


def is_storable(weights: Weights) -> bool:
    """Whether every weight is finite, and will still be in half precision."""
    largest = np.finfo(np.float16).max
    return all(np.abs(weight).max(initial=0) <= largest for weight in weights.values())


def half_precision(weights: Weights) -> Weights:
    return {name: weight.astype(np.float16) for name, weight in weights.items()}


def full_precision(weights: Weights) -> Weights:
    return {name: weight.astype(np.float32) for name, weight in weights.items()}
