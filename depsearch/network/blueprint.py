"""What a network is built from."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from depsearch.network.vocabulary import Vocabulary
from depsearch.options import Sizes
from depsearch.runtime.arrays import Floats


@dataclass(frozen=True)
class Blueprint:
    """All that makes a network, but for its weights."""

    sizes: Sizes
    features: list[str] = field(default_factory=lambda: [""])
    tags: list[int] = field(default_factory=list)  # the features that the tagger predicts
    labels: list[str] = field(default_factory=list)
    root_labels: list[str] = field(default_factory=list)  # seen on an arc from the root
    word_labels: list[str] = field(default_factory=list)  # seen on any other arc
    # Each pretrained dimension's mean and standard deviation on the training words.
    vector_mean: list[float] = field(default_factory=list)
    vector_spread: list[float] = field(default_factory=list)

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.features)

    def standardising(self, vectors: Floats) -> "Blueprint":
        """With an input for vectors like these. A few dimensions of an encoder dwarf the rest."""
        sample = vectors[:: 1 + len(vectors) // 20_000].astype(np.float32)
        mean, spread = sample.mean(axis=0), sample.std(axis=0)
        spread = np.maximum(spread, spread.mean() / 10) + 1e-4  # one may be all but constant
        return replace(self, vector_mean=mean.tolist(), vector_spread=spread.tolist())
