"""UTF-8 text in runs of whole lines, or in pieces, within bounded memory."""

import io
from collections.abc import Iterator
from typing import IO

from depsearch.runtime.compression import SUFFIXES
from depsearch.runtime.errors import DepsearchError
from depsearch.runtime.files import PathLike, display_name, reading
from depsearch.runtime.pipes import bursts

MAX_LINE = 1_000_000  # characters
BOM = "\ufeff"

_CHUNK = 1 << 14
_PIECE = 1 << 12
_NO_TEXT = (
    "not UTF-8 text; save it as UTF-8, or convert it from the encoding that it has,"
    " as in `iconv -f ITS_ENCODING -t UTF-8`. A compressed file's name must end in one of "
    + ", ".join(SUFFIXES)
)


def chunks(path: PathLike, live: bool = False) -> Iterator[tuple[int, str]]:
    """Runs of lines that each end in LF, with the number of the run's first line.

    If `live`, an empty run says that the writer of a pipe has paused.
    """
    with reading(path) as stream:
        for number, text in _runs(stream, display_name(path), live, None, _CHUNK, MAX_LINE + 1):
            lines = text.removesuffix("\n")
            if len(lines) - lines.rfind("\n") - 1 > MAX_LINE:
                raise DepsearchError(
                    f"{display_name(path)}:{number + line_breaks(lines)}: a line of more than"
                    f" {MAX_LINE:,} characters is past the limit"
                )
            yield number, text and lines + "\n"


def pieces(path: PathLike, live: bool = False) -> Iterator[str]:
    """A file's characters as they are, a few thousand at a time, however long its lines.

    If `live`, an empty piece says that the writer of a pipe has paused.
    """
    with reading(path) as stream:
        yield from pieces_of(stream, display_name(path), live)


def pieces_of(stream: IO[bytes], source: str, live: bool = False) -> Iterator[str]:
    return (text for _, text in _runs(stream, source, live, "", _PIECE, _PIECE))


def line_breaks(text: str) -> int:
    returns = text.count("\r") - text.count("\r\n") if "\r" in text else 0
    return text.count("\n") + returns


def numbered(first: int, text: str) -> Iterator[tuple[int, str]]:
    """The lines of a run. `splitlines` would also break at characters that words may hold."""
    return enumerate(text.split("\n")[:-1], first)


def first_fault(text: str) -> int:
    """Where the first NUL or surrogate is, or else -1."""
    try:
        text.encode()
    except UnicodeEncodeError as error:
        return error.start
    return text.find("\0")


def _runs(
    stream: IO[bytes], source: str, live: bool, newline: str | None, size: int, rest: int
) -> Iterator[tuple[int, str]]:
    """Runs of `size` characters and up to `rest` more to finish a line, with their line numbers."""
    number = 1
    for index, burst in enumerate(bursts(stream) if live else [stream]):
        if index:
            yield number, ""
        # Bad bytes are let in as surrogates, so that the message can name their line.
        lines = io.TextIOWrapper(burst, "utf-8", "surrogateescape", newline)
        try:
            while text := lines.read(size):
                text += lines.readline(rest)
                if (fault := first_fault(text)) >= 0:
                    raise DepsearchError(
                        f"{source}:{number + line_breaks(text[:fault])}: {_NO_TEXT}"
                    )
                yield number, text
                number += line_breaks(text)
        finally:
            if not burst.closed:
                lines.detach()  # it is not ours to close
