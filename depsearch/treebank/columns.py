"""A treebank in memory, a column at a time."""

import hashlib
import logging
import os
import sys
from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress, pairwise
from pathlib import Path

import numpy as np

from depsearch.runtime.arrays import Bools, Ints, offsets
from depsearch.runtime.errors import DepsearchError, TreeError
from depsearch.runtime.files import display_name
from depsearch.treebank.placeholders import CAUSE, placeholders
from depsearch.treebank.sentence import (
    DEPREL,
    FEATS,
    FORM,
    LEMMA,
    MISC,
    UPOS,
    XPOS,
    Sentence,
    label_of,
    normalise,
)
from depsearch.treebank.sources import Trees, sentences_of
from depsearch.treebank.trees import UNKNOWN, heads_of

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Treebank:
    """Equal cells share one string, so that millions fit. DEPREL holds clean labels."""

    names: list[str]
    columns: dict[int, list[str]]
    heads: Ints
    lengths: Ints
    shells: list[Sentence]  # each sentence without its words: its place, comments and ranges

    @staticmethod
    def read(paths: Sequence[Trees], longest: int, skip_invalid: bool = False) -> "Treebank":
        faults: list[str] = []

        def refuse(fault: str) -> None:
            if not skip_invalid:
                raise TreeError(f"{fault} (--skip-invalid leaves it out)")
            faults.append(fault)

        columns: dict[int, list[str]] = {
            column: [] for column in (FORM, LEMMA, UPOS, XPOS, FEATS, DEPREL, MISC)
        }
        heads, lengths, shells = array("i"), array("i"), []
        for path in paths:
            before = len(lengths) + len(faults)
            for sentence in sentences_of(path):
                try:
                    sentence.check_length(longest, "training")
                    heads.extend(heads_of(sentence))
                except TreeError as error:
                    refuse(str(error))
                    continue
                lengths.append(len(sentence.words))
                shells.append(replace(sentence, words=[]))
                cells = list(zip(*sentence.words, strict=False))
                for column, values in columns.items():
                    values += map(sys.intern, cells[column])
            if len(lengths) + len(faults) == before:
                raise DepsearchError(f"{_name(path)}: holds no sentences")
        labels = {cell: label_of(cell) for cell in set(columns[DEPREL])}
        columns[DEPREL] = list(map(labels.__getitem__, columns[DEPREL]))
        names = [Path(_name(path)).name for path in paths]
        self = Treebank(names, columns, np.array(heads, np.int32), np.array(lengths, int), shells)
        if shells:
            fake = placeholders(self.heads, self.filled(DEPREL), self.lengths)
            for shell in compress(shells, fake):
                refuse(f"{shell.locate()}: {CAUSE}")
            self = self.only(~fake)
        if faults:
            plural = "s" * (len(faults) > 1)
            log.warning(f"Skipped {len(faults):,} invalid sentence{plural}. First: {faults[0]}")
        if not (self.heads != UNKNOWN).any():
            where = ", ".join(map(_name, paths))
            raise DepsearchError(f"{where}: no word has a HEAD, so there are no trees to use")
        return self

    @cached_property
    def starts(self) -> Ints:
        return offsets(self.lengths)

    def only(self, sentences: Bools) -> "Treebank":
        if sentences.all():
            return self
        words = np.repeat(sentences, self.lengths)
        columns = {c: list(compress(cells, words.tolist())) for c, cells in self.columns.items()}
        shells = list(compress(self.shells, sentences))
        return Treebank(self.names, columns, self.heads[words], self.lengths[sentences], shells)

    def __add__(self, other: "Treebank") -> "Treebank":
        columns = {c: cells + other.columns[c] for c, cells in self.columns.items()}
        heads, lengths = np.append(self.heads, other.heads), np.append(self.lengths, other.lengths)
        return Treebank(self.names, columns, heads, lengths, self.shells + other.shells)

    def filled(self, column: int) -> Bools:
        """For each word, whether its cell holds something."""
        cells = self.columns[column]
        blank = {cell for cell in set(cells) if normalise(cell) in ("_", "")}
        return ~np.fromiter(map(blank.__contains__, cells), np.bool_, len(cells))

    def in_any(self, words: Bools) -> Bools:
        """For each sentence, whether it has any of the given words."""
        sentences: Bools = np.logical_or.reduceat(words, self.starts[:-1])
        return sentences

    def by_sentence(self, column: int) -> Iterator[list[str]]:
        return (self.columns[column][a:b] for a, b in pairwise(self.starts.tolist()))

    def sentences(self) -> Iterator[Sentence]:
        """Rebuilt one by one, without their heads."""
        for shell, (start, end) in zip(self.shells, pairwise(self.starts.tolist()), strict=True):
            words = Sentence.of_forms("", 0, self.columns[FORM][start:end]).words
            for column, cells in self.columns.items():
                for row, cell in zip(words, cells[start:end], strict=True):
                    row[column] = cell
            yield replace(shell, words=words)

    def locate(self, word: int) -> str:
        sentence = int(np.searchsorted(self.starts, word, "right")) - 1
        return self.shells[sentence].locate(word - int(self.starts[sentence]) + 1)

    def summary(self) -> dict[str, object]:
        return {"files": self.names, "sentences": len(self.lengths), "words": len(self.heads)}

    def digest(self) -> str:
        digest = hashlib.sha256(self.heads.tobytes() + self.lengths.tobytes())
        for cells in self.columns.values():
            digest.update("\t".join(cells).encode())
        return digest.hexdigest()


def _name(trees: Trees) -> str:
    return display_name(trees) if isinstance(trees, str | os.PathLike) else "the sentences"
