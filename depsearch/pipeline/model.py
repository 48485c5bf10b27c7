"""What a model file holds."""

import os
from dataclasses import dataclass, field, replace
from typing import Any

from depsearch.network.network import Network
from depsearch.pipeline import components
from depsearch.pipeline.migration import migrate
from depsearch.runtime import archive
from depsearch.runtime.errors import DepsearchError
from depsearch.runtime.files import PathLike, writing
from depsearch.tasks.parse.task import PARSER, Parsing
from depsearch.tasks.segment import SEGMENTER, Segmentation, Segmenter
from depsearch.tasks.task import Annotator

KIND = "model"


@dataclass(frozen=True)
class Model:
    network: Network[Annotator[Any]]
    options: dict[str, Any]  # of training; like `record`, they play no part in parsing
    record: dict[str, Any]  # the release, the training data and the dev scores
    source: dict[str, Any] = field(default_factory=dict)  # of pretrained vectors, if any
    source_arrays: archive.Arrays = field(default_factory=dict)
    segmenter: Segmenter | None = None
    format: int = archive.VERSION  # of the file that it came from

    @staticmethod
    def load(path: PathLike) -> "Model":
        return Model.from_bytes(archive.load(KIND, path), str(path))

    @staticmethod
    def from_bytes(data: bytes, name: str = KIND) -> "Model":
        contents, version = archive.unpack(KIND, data, name), archive.version_of(KIND, data, name)
        try:
            saved, arrays = migrate(contents, version)
            network = components.restore(saved["components"], arrays, components.ANNOTATORS)
            source = saved["source"], archive.group(arrays, "source")
            segmenter = None
            if own := saved["components"].get(SEGMENTER):
                weights = archive.group(arrays, SEGMENTER)
                segmenter = Segmenter(components.restore(own, weights, {SEGMENTER: Segmentation}))
            return Model(network, saved["options"], saved["record"], *source, segmenter, version)
        except (LookupError, TypeError, ValueError):
            raise archive.altered(name) from None

    @property
    def parsing(self) -> Parsing:
        parsing = self.network.tasks[PARSER]
        assert isinstance(parsing, Parsing)
        return parsing

    @property
    def tagged_columns(self) -> list[int]:
        """The columns that `--tag` can fill."""
        return sorted(c for task in self.network.tasks.values() for c in task.tagged_columns)

    def with_encoder_at(self, encoder: str | None) -> "Model":
        if not encoder:
            return self
        if "encoder" not in self.source:
            raise DepsearchError("--encoder does not apply: this model was trained without one")
        return replace(self, source=self.source | {"encoder": os.fspath(encoder)})

    def to_bytes(self) -> bytes:
        parts, weights = components.describe(self.network), self.network.weights
        if self.segmenter:  # it reads pieces of text, not words, so it has an encoder of its own
            parts[SEGMENTER] = components.describe(self.segmenter.network)
            weights = weights | archive.grouped({SEGMENTER: self.segmenter.network.weights})
        description = {"options": self.options, "record": self.record, "source": self.source}
        arrays = components.half_precision(weights) | archive.grouped(
            {"source": self.source_arrays}
        )
        return archive.pack(KIND, description | {"components": parts}, arrays)

    def save(self, path: PathLike) -> None:
        with writing(path) as stream:
            stream.write(self.to_bytes())
