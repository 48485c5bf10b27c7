"""A treebank in memory: read and checked, then turned into arrays."""

import hashlib
import logging
import os
import sys
import tempfile
from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from pathlib import Path

import numpy as np
from tqdm import tqdm

from depsearch.network.batches import Batch, cut
from depsearch.network.blueprint import Blueprint
from depsearch.network.pretrained import Source
from depsearch.network.tagger import tagger_outputs
from depsearch.network.vocabulary import SLOTS, TAG_COLUMNS
from depsearch.runtime.arrays import Bools, Floats, Ints, offsets
from depsearch.runtime.errors import DepsearchError, TreeError
from depsearch.runtime.files import PathLike, display_name
from depsearch.runtime.threads import lazy_map
from depsearch.treebank import DEPREL, FORM, LEMMA, ROOT, UNKNOWN, heads_of, label_of, read

MAX_LABELS = 2_000
RARE = 1.5  # a feature seen this often is dropped half of the time
ENCODING_BLOCK = 2_500  # words
VECTORS_IN_MEMORY = 200_000_000  # bytes; more are kept on disk

log = logging.getLogger(__name__)


class Treebank:
    """The columns of some files. Equal cells share one string, so that millions fit."""

    def __init__(self, paths: Sequence[PathLike], longest: int, skip_invalid: bool) -> None:
        self.names = [Path(display_name(path)).name for path in paths]
        self.columns: dict[int, list[str]] = {column: [] for column in [*SLOTS, DEPREL]}
        heads, lengths = array("i"), array("i")
        skipped: list[str] = []
        for path in paths:
            before = len(lengths) + len(skipped)
            for sentence in read(path):
                try:
                    sentence.check_length(longest, "training")
                    heads.extend(heads_of(sentence))
                except TreeError as error:
                    if not skip_invalid:
                        raise TreeError(f"{error} (--skip-invalid leaves it out)") from None
                    skipped.append(str(error))
                    continue
                if sentence.words:
                    lengths.append(len(sentence.words))
                    cells = list(zip(*sentence.words, strict=True))
                    for column, values in self.columns.items():
                        values += map(sys.intern, cells[column])
            if len(lengths) + len(skipped) == before:
                raise DepsearchError(f"{display_name(path)}: holds no sentences")
        if skipped:
            plural = "s" * (len(skipped) > 1)
            log.warning(f"Skipped {len(skipped):,} invalid sentence{plural}. First: {skipped[0]}")
        self.heads, self.lengths = np.array(heads, np.int32), np.array(lengths, np.int64)
        if not (self.heads != UNKNOWN).any():
            where = ", ".join(map(display_name, paths))
            raise DepsearchError(f"{where}: no word has a HEAD, so there are no trees to use")
        self.forms = self.columns[FORM]
        names = {cell: label_of(cell) for cell in set(self.columns[DEPREL])}
        self.labels = list(map(names.__getitem__, self.columns.pop(DEPREL)))

    def summary(self) -> dict[str, object]:
        return {"files": self.names, "sentences": len(self.lengths), "words": len(self.heads)}

    def warn_of_unique_columns(self) -> None:
        """A column that holds an ID or a gloss teaches nothing, and hints at a mix-up."""
        words = len(self.heads)
        columns = {"FORM": FORM, "LEMMA": LEMMA, **TAG_COLUMNS}
        cells = {name: self.columns[column] for name, column in columns.items()}
        for name, values in (cells | {"DEPREL": self.labels}).items():
            distinct = len(set(values))
            share, enough = (0.9, 500) if name in ("FORM", "LEMMA") else (0.5, 100)
            if words >= enough and distinct > share * words:
                log.warning(
                    f"{name} is nearly unique per word ({distinct:,} values for {words:,} words),"
                    " so little can be learned from it. Does it hold what it should?"
                )

    def extend(self, blueprint: Blueprint) -> Blueprint:
        """The blueprint, with this treebank's features and labels after its own."""
        vocabulary = blueprint.vocabulary.extended(self.columns)
        seen = set(zip(self.labels, self.heads.clip(max=1).tolist(), strict=True))
        on_root = {label for label, head in seen if head == ROOT} | {*blueprint.root_labels}
        on_word = {label for label, head in seen if head > ROOT} | {*blueprint.word_labels}
        every = sorted({label for label, _ in seen} - {"_"})  # also those without a head
        if len(every) > MAX_LABELS:
            raise DepsearchError(
                f"{', '.join(self.names)}: {len(every):,} different labels in DEPREL are past"
                f" the limit of {MAX_LABELS:,}"
            )
        # Every arc needs some label, even if the data shows none for its kind.
        root_labels = sorted(on_root - {"_"}) or ["root"]
        word_labels = sorted(on_word - {"_"}) or ["dep"]
        return replace(
            blueprint,
            features=vocabulary.features,
            tags=tagger_outputs(vocabulary, blueprint.tags),
            labels=list(dict.fromkeys([*blueprint.labels, *root_labels, *word_labels, *every])),
            root_labels=root_labels,
            word_labels=word_labels,
        )

    def _vectors(self, source: Source, threads: int, progress: bool) -> Floats:
        """Every word's pretrained vector, computed once for all epochs."""
        shape = len(self.heads), source.width
        vectors: Floats
        if 2 * shape[0] * shape[1] > VECTORS_IN_MEMORY:
            with tempfile.TemporaryFile() as file:  # the mapping outlives it
                if hasattr(os, "posix_fallocate"):  # else a full disk would come as a crash
                    os.posix_fallocate(file.fileno(), 0, 2 * shape[0] * shape[1])
                vectors = np.memmap(file, np.float16, "w+", shape=shape)
        else:
            vectors = np.empty(shape, np.float16)
        forms, starts = self.forms, offsets(self.lengths)

        def encode(run: Ints) -> int:
            bounds = starts[run[0] : run[-1] + 2]
            vectors[bounds[0] : bounds[-1]] = source([forms[a:b] for a, b in pairwise(bounds)])
            return int(bounds[-1] - bounds[0])

        runs = cut(np.arange(len(self.lengths)), self.lengths, ENCODING_BLOCK)
        hidden = None if progress else True
        with tqdm(desc="Encoding", total=shape[0], unit="word", leave=False, disable=hidden) as bar:
            for words in lazy_map(encode, runs, threads):
                bar.update(words)
        return vectors

    def as_corpus(
        self, blueprint: Blueprint, source: Source | None, threads: int, progress: bool
    ) -> "Corpus":
        vectors = self._vectors(source, threads, progress) if source else None
        names = list(dict.fromkeys([*blueprint.labels, *sorted(set(self.labels) - {"_"})]))
        numbers = {label: number for number, label in enumerate(names)} | {"_": UNKNOWN}
        features = blueprint.vocabulary.encode(self.columns.__getitem__)
        labels = np.fromiter(map(numbers.__getitem__, self.labels), np.int32)
        batch = Batch(self.lengths, features, vectors)
        return Corpus(batch, self.heads, labels, names, np.fromiter(self._stops(), np.bool_))

    def _stops(self) -> Iterator[bool]:
        for start, end in pairwise(offsets(self.lengths).tolist()):
            is_mark = not any(map(str.isalnum, self.forms[end - 1]))
            is_leaf = end - start not in self.heads[start:end] and self.heads[end - 1] != ROOT
            yield is_mark and is_leaf and end - start > 1


@dataclass
class Corpus:
    sentences: Batch
    heads: Ints
    labels: Ints
    label_names: list[str]  # the model's, then any others
    has_stop: Bools  # for each sentence: it ends in punctuation that could be left out

    @cached_property
    def rarity(self) -> Floats:
        """How often to drop each feature, after Kiperwasser and Goldberg (2016)."""
        counts = np.zeros(self.sentences.features.max() + 1, np.float32)
        for slot in self.sentences.features.T:
            counts += np.bincount(slot, minlength=len(counts))
        rarity: Floats = RARE / (RARE + counts)
        return rarity

    def digest(self) -> str:
        digest = hashlib.sha256()
        for part in (self.sentences.lengths, self.sentences.features, self.heads, self.labels):
            digest.update(part.data)
        return digest.hexdigest()
