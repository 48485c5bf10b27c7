"""Files of word vectors: the text of word2vec, fastText and GloVe, and word2vec's binary."""

import codecs
import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from typing import IO

import numpy as np

from depsearch.network.pretrained.spelling import spell
from depsearch.runtime.arrays import Floats
from depsearch.runtime.errors import DepsearchError
from depsearch.runtime.files import PathLike, reading

_BLOCK = 1 << 20  # bytes, which no entry is longer than
_ENOUGH = 1_000  # unreadable entries, to judge a file without reading on
_FASTTEXT_MODEL = (793712314).to_bytes(4, "little")
_HEADER = re.compile(rb"\s*(\d{1,12})[ \t]+(\d{1,5})[ \t]*(\r\n?|\n|\Z)")
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x1f]")
_ENDS_IN_A_FRACTION = re.compile(rb"\s-?\d+\.\d+(e-?\d+)?$")

log = logging.getLogger(__name__)


def read_vectors(path: PathLike, limit: int, needed: set[str]) -> dict[str, Floats]:
    """The first `limit` words, and any `needed` one after them, in half precision."""
    vectors: dict[str, Floats] = {}
    openings = {word.partition(" ")[0] for word in needed}
    skipped: list[int] = []
    count = read = 0
    with reading(path) as stream:
        file = _File(path, stream)
        for count, entry in enumerate(file.entries, 1):
            if len(vectors) >= limit and _opening(entry) not in openings:
                continue
            try:
                vectors.setdefault(*file.decode(entry))
                read += 1
            except ValueError:
                skipped.append(count)
                if len(skipped) > max(read, _ENOUGH):
                    break
    if len(skipped) > read:
        raise DepsearchError(
            f"{path}: most of it cannot be read as word vectors, such as entry {skipped[0]:,}."
            " Each needs a UTF-8 word and equally many finite numbers, with spaces between,"
            " as in `the 0.5 -0.25`"
        )
    if count < file.promised:
        raise DepsearchError(f"{path}: is truncated: it has {count:,} of {file.promised:,} vectors")
    if not vectors:
        raise DepsearchError(f"{path}: holds no word vectors")
    if skipped:
        log.warning(
            f"{path}: skipped {len(skipped):,} of {count:,} entries as unreadable,"
            f" the first being entry {skipped[0]:,}."
        )
    return vectors


class _File:
    """Knows its format from its first block, whatever its name."""

    def __init__(self, path: PathLike, stream: IO[bytes]) -> None:
        head = stream.read(_BLOCK).removeprefix(codecs.BOM_UTF8)
        if head.startswith(_FASTTEXT_MODEL):
            raise DepsearchError(f"{path}: is a fastText model; give the .vec file of its vectors")
        if header := _HEADER.match(head):
            self.promised, self.width, head = int(header[1]), int(header[2]), head[header.end() :]
        else:  # a word may hold spaces, so the first line alone cannot tell the width
            widths = Counter(len(line.split()) - 1 for line in head.splitlines() if line.strip())
            self.promised, self.width = 0, max(widths, key=widths.__getitem__, default=0)
        # Among the bytes of floats, about one in twelve is a control character.
        self.binary = bool(header) and len(_CONTROL.findall(head)) > len(head) / 50
        blocks = chain([head], iter(partial(stream.read, _BLOCK), b""))
        self.entries = _records(blocks, 4 * self.width) if self.binary else _lines(blocks)

    def decode(self, entry: bytes) -> tuple[str, Floats]:
        """Raises ValueError, as for a word that word2vec cut in the middle of a character."""
        if self.binary:
            word, _, numbers = entry.partition(b" ")
            vector = np.frombuffer(numbers, "<f4")
        else:
            word, *cells = entry.rsplit(None, self.width)
            vector = np.array([float(cell) for cell in cells])
        # `route 66` is a word, but `route 0.66` is one with a number too many.
        fits = 0 < len(vector) == self.width and not _ENDS_IN_A_FRACTION.search(word)
        if not (fits and (abs(vector) < 6e4).all()):
            raise ValueError
        return spell(word.decode()), vector.astype(np.float32).astype(np.float16)


def _opening(entry: bytes) -> str:
    """The start of an entry's word, which is far quicker to find than its numbers."""
    return spell(b"".join(entry.split(None, 1)[:1]).decode(errors="replace")).partition(" ")[0]


def _lines(blocks: Iterable[bytes]) -> Iterator[bytes]:
    rest = b""
    for block in chain(blocks, [b"\n"]):
        *lines, rest = (rest[:_BLOCK] + block).replace(b"\r", b"\n").split(b"\n")
        yield from filter(None, map(bytes.strip, lines))


def _records(blocks: Iterable[bytes], size: int) -> Iterator[bytes]:
    """A word, a space and `size` bytes. Only some writers add a line feed."""
    rest = b""
    for block in blocks:
        data, start = rest[:_BLOCK] + block, 0
        while 0 <= (space := data.find(b" ", start)) < len(data) - size:
            yield data[start : space + 1 + size].lstrip(b"\n")
            start = space + 1 + size
        rest = data[start:]
