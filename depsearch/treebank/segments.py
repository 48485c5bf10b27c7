"""Where the tokens and sentences of a text are: what a segmenter returns."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from depsearch.runtime.arrays import Ints

# These may stand between tokens as white space does, but are not `isspace()`.
ZERO_WIDTH = "\u200b\u2060\ufeff"


class Segments(NamedTuple):
    """Every character outside the tokens is white space or in ZERO_WIDTH."""

    starts: Ints  # of each token, in characters of the text
    ends: Ints
    sentences: Ints  # for each sentence, the index one past its last token
    words: dict[int, list[str]]  # of the multiword tokens, by index


class Segmenting(Protocol):
    """A segmenter, as the readers of raw text see it."""

    def __call__(self, text: str, breaks: Sequence[int], split_sentences: bool = True) -> Segments:
        """Cut `text` up. A sentence ends at each offset in `breaks`.

        The offsets are sorted and include `len(text)`. Unless `split_sentences`,
        no sentence ends anywhere else.
        """
