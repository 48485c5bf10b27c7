"""Sentences as arrays, and the batches cut from them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from depsearch.runtime.arrays import Floats, Ints, offsets, spans

PARSING_BATCH = 2_000  # words: enough for BLAS to reach its speed, and few enough for the cache

# glibc hands freed arrays back to the system, so each batch would fault its pages in anew, at a
# quarter of parsing's time. Once it has seen one this large come and go, it keeps and reuses them.
np.empty(31 << 20, np.uint8)


@dataclass
class Batch:
    """Sentences with their words laid end to end. The network wants the longest first."""

    lengths: Ints
    features: Ints  # [words, slots]
    vectors: Floats | None = None  # [words, width], from a pretrained source

    @cached_property
    def starts(self) -> Ints:
        return offsets(self.lengths)

    def take(self, sentences: Ints, lengths: Ints) -> tuple["Batch", Ints]:
        """A copy of the first words of some sentences, and where each word came from."""
        words = spans(self.starts[sentences], lengths)
        vectors = None if self.vectors is None else np.asarray(self.vectors[words], np.float32)
        return Batch(lengths, self.features[words], vectors), words

    def by_length(self) -> Iterator[tuple["Batch", Ints]]:
        """Batches for parsing. They depend on the input alone, as BLAS's rounding does on them."""
        longest_first = np.argsort(-self.lengths, kind="stable")
        for sentences in cut(longest_first, self.lengths, PARSING_BATCH):
            yield self.take(sentences, self.lengths[sentences])


def cut(sentences: Ints, lengths: Ints, size: int) -> list[Ints]:
    """Cut a list of sentences into even runs of about `size` words."""
    ends = np.cumsum(lengths[sentences])
    count = max(1, round(int(ends[-1]) / size))
    runs = np.split(sentences, np.searchsorted(ends, np.arange(1, count) * ends[-1] / count) + 1)
    return [run for run in runs if len(run)]
