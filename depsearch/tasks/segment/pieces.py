"""Text cut at every place where a token might end: spaces, and changes of character class."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from itertools import accumulate, chain, pairwise
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from depsearch.network.typography import plain, plainer
from depsearch.runtime.arrays import Bools, Ints, offsets
from depsearch.tasks.segment.patterns import EMOJI, GRAPHEME, PIECE, SMILE, WORD, Kind, compiled
from depsearch.tasks.segment.suffixes import Rules, split_form
from depsearch.treebank.segments import ZERO_WIDTH

CACHED_CHUNKS, LONGEST_CACHED = 100_000, 40  # keep memory flat, however large the input
CHUNK = re.compile(rf"[^\s{ZERO_WIDTH}]+")

# Latin, Greek and Cyrillic letters that are whole graphemes, and have one spelling.
_LETTERS = "A-Za-z\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u024f\u03a3-\u03ce\u0400-\u0481"
_SIMPLE, _SIMPLE_WORD = re.compile(f"[!-~{_LETTERS}]*"), re.compile(f"[{_LETTERS}]{{1,40}}")
_KINDS = {kind.name: kind.value for kind in Kind}
_LOWER, _CAPITAL = _KINDS["LOWER"], _KINDS["CAPITAL"]

# A dash is no hyphen, and a full-width comma is no part of a number or a URL.
_plain_but_breaks = plainer(
    keep="\u2012\u2013\u2014\u2015\uff01\uff08\uff09\uff0c\uff1a\uff1b\uff1f"
)


class Piece(NamedTuple):
    form: str  # as it is looked up
    length: int  # in the text
    kind: int


class Pieces(NamedTuple):
    forms: list[str]
    kinds: Ints
    starts: Ints
    ends: Ints

    @property
    def spaced(self) -> Bools:
        """Whether a space follows each piece."""
        return np.append(self.starts[1:] > self.ends[:-1], True)


class Splitter(dict[str, list[Piece]]):
    """Holds the pieces of each chunk between spaces, as most chunks come again."""

    def __init__(self, cuts: Rules) -> None:
        self.cuts = cuts

    def __call__(self, text: str, breaks: Sequence[int]) -> Pieces:
        stretches = (CHUNK.findall(text, start, end) for start, end in pairwise([0, *breaks]))
        pieces = list(chain.from_iterable(map(self.__getitem__, chain.from_iterable(stretches))))
        lengths, kinds = (np.fromiter(map(itemgetter(i), pieces), np.intp) for i in (1, 2))
        solid, bounds = _solid_characters(text), offsets(lengths)
        forms = list(map(itemgetter(0), pieces))
        return Pieces(forms, kinds, solid[bounds[:-1]], solid[bounds[1:] - 1] + 1)

    def __missing__(self, chunk: str) -> list[Piece]:
        if not self.cuts and _SIMPLE_WORD.fullmatch(chunk):  # as most are
            pieces = [Piece(chunk, len(chunk), _LOWER if chunk[0].islower() else _CAPITAL)]
        else:
            letters, bounds = skeleton(chunk)
            spans = ((chunk[bounds[a] : bounds[b]], kind) for a, b, kind in self._spans(letters))
            pieces = [Piece(spelling(form), len(form), kind) for form, kind in spans]
        if len(chunk) <= LONGEST_CACHED:
            if len(self) >= CACHED_CHUNKS:
                self.clear()
            self[chunk] = pieces
        return pieces

    def _spans(self, letters: str) -> Iterator[tuple[int, int, int]]:
        cuts = set()
        for word in compiled(WORD).finditer(letters) if self.cuts else ():
            parts = split_form(self.cuts, word[0])[:-1]
            cuts |= {word.start() + end for end in accumulate(map(len, parts))}
        for match in compiled(PIECE).finditer(letters):
            (start, end), kind = match.span(), _KINDS[match.lastgroup]
            if cuts and kind <= _CAPITAL:
                for cut in filter(cuts.__contains__, range(start + 1, end)):
                    yield start, cut, kind
                    start = cut
            yield start, end, kind


def spelling(form: str) -> str:
    return form if _SIMPLE.fullmatch(form) else plain(unicodedata.normalize("NFC", form))


def skeleton(chunk: str) -> tuple[str, Sequence[int]]:
    """One plain character for each grapheme, and the graphemes' bounds in the chunk.

    Patterns match this, so they cannot end inside a grapheme or be misled by typography.
    """
    if _SIMPLE.fullmatch(chunk):
        return chunk, range(len(chunk) + 1)
    graphemes = compiled(GRAPHEME).findall(chunk)
    return "".join(map(_stand_in, graphemes)), [0, *accumulate(map(len, graphemes))]


@lru_cache(10_000)
def _stand_in(grapheme: str) -> str:
    if compiled(EMOJI).match(grapheme):
        return SMILE
    first = unicodedata.normalize("NFC", grapheme[:4])[0]
    return plainly if len(plainly := _plain_but_breaks(first)) == 1 else first


def _solid_characters(text: str) -> Ints:
    """The offsets of all but the spaces."""
    codes = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)
    return np.flatnonzero(_solid_table().take(codes, mode="clip"))


@cache
def _solid_table() -> Bools:
    """By code point. No space lies beyond the first plane."""
    characters = np.arange(0x10000, dtype=np.uint32).view("U1")
    return ~(np.strings.isspace(characters) | np.isin(characters, list(ZERO_WIDTH)))
