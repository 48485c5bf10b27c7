"""Word vectors in the text format of word2vec and fastText."""

import logging
from collections.abc import Sequence
from functools import lru_cache
from itertools import chain, starmap
from typing import Any

import numpy as np

from depsearch.network.vocabulary import CACHED_VALUES
from depsearch.runtime.archive import Arrays
from depsearch.runtime.arrays import Floats
from depsearch.runtime.errors import DepsearchError
from depsearch.runtime.files import PathLike
from depsearch.treebank import normalise
from depsearch.treebank.lines import BOM, chunks, numbered

# Such files list words by frequency. Past this many, only the training words are kept.
MAX_WORDS = 200_000

log = logging.getLogger(__name__)


class WordVectors:
    def __init__(self, words: list[str], table: Floats) -> None:
        """The table has a last row, for unknown words."""
        self.words, self.table, self.width = words, table, table.shape[1]
        rows = {word: row for row, word in enumerate(words)}

        @lru_cache(CACHED_VALUES)
        def row_of(form: str) -> int:
            return next((rows[key] for key in _spellings(form) if key in rows), len(words))

        self._row_of = row_of

    @classmethod
    def read(cls, path: PathLike, forms: Sequence[str]) -> "WordVectors":
        needed = {spelling for form in set(forms) for spelling in _spellings(form)}
        vectors: dict[str, Floats] = {}
        width = promised = count = 0
        for number, line in chain.from_iterable(starmap(numbered, chunks(path))):
            line = line.lstrip(BOM)
            cells = line.replace("\t", " ").strip(" ").split(" ", 1 if width else -1)
            if not width and len(cells) == 2 and all(map(str.isdecimal, cells)):
                promised, width = map(int, cells)
            elif line.strip():
                count += 1
                width = width or len(cells) - 1
                if len(vectors) < MAX_WORDS or normalise(cells[0]) in needed:
                    word, vector = _read_row(line, width, f"{path}:{number}")
                    vectors.setdefault(word, vector)
        if not vectors:
            raise DepsearchError(f"{path}: holds no word vectors")
        if count < promised:
            raise DepsearchError(f"{path}: is truncated: it has {count:,} of {promised:,} vectors")
        table = np.array([*vectors.values(), np.zeros(width)], np.float16)
        table[-1] = table[:-1].mean(axis=0, dtype=np.float32)
        self = cls(list(vectors), table)
        covered = sum(self._row_of(form) < len(vectors) for form in forms) / len(forms)
        log.info(f"Kept {len(vectors):,} vectors, which cover {covered:.0%} of the training words.")
        return self

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "WordVectors":
        return cls(arrays["words"].tobytes().decode().split("\n"), arrays["table"])

    def saved(self) -> tuple[dict[str, Any], Arrays]:
        words = np.frombuffer("\n".join(self.words).encode(), np.uint8)
        description = {"vectors": len(self.words), "width": self.width}
        return description, {"words": words, "table": self.table}

    def __call__(self, sentences: Sequence[Sequence[str]]) -> Floats:
        return self.table[list(map(self._row_of, chain.from_iterable(sentences)))]


def _spellings(form: str) -> list[str]:
    form = normalise(form)
    joined = form.replace(" ", "_")
    return [form, joined, form.lower(), joined.lower()]


def _read_row(line: str, width: int, place: str) -> tuple[str, Floats]:
    word, *cells = line.replace("\t", " ").rstrip(" ").rsplit(" ", width)
    try:
        vector = np.array(cells, np.float32)
    except ValueError:
        vector = np.zeros(0, np.float32)
    surplus = " " in word and word.split(" ")[-1].lstrip("-").replace(".", "", 1).isdecimal()
    if not width or len(vector) != width or surplus or not (abs(vector) < 6e4).all():
        numbers = f"{width} finite numbers" if width else "its numbers"
        raise DepsearchError(f"{place}: a word and {numbers} are needed, with spaces between")
    return normalise(word), vector.astype(np.float16)
