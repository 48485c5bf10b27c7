"""UTF-8 text in runs of whole lines, within bounded memory."""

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


def chunks(path: PathLike, live: bool = False) -> Iterator[tuple[int, str]]:
    """Runs of lines that each end in LF, with the number of the run's first line.

    If `live`, an empty run says that the writer of a pipe has paused.
    """
    number = 1
    with reading(path) as stream:
        for index, burst in enumerate(bursts(stream) if live else [stream]):
            if index:
                yield number, ""
            for text in _runs(burst):
                if fault := _fault_in(text):
                    number += text.count("\n", 0, fault[0])
                    raise DepsearchError(f"{display_name(path)}:{number}: {fault[1]}")
                yield number, text + "\n"
                number += text.count("\n") + 1


def _runs(stream: IO[bytes]) -> Iterator[str]:
    # Bad bytes are let in as surrogates, so that the message can name their line.
    lines = io.TextIOWrapper(stream, "utf-8", "surrogateescape")
    try:
        while text := lines.read(_CHUNK):
            yield (text + lines.readline(MAX_LINE + 1)).removesuffix("\n")
    finally:
        if not stream.closed:
            lines.detach()  # it is not ours to close


def numbered(first: int, text: str) -> Iterator[tuple[int, str]]:
    """The lines of a run. `splitlines` would also break at characters that words may hold."""
    return enumerate(text.split("\n")[:-1], first)


def _fault_in(text: str) -> tuple[int, str] | None:
    try:
        text.encode()
        position = text.find("\0")
    except UnicodeEncodeError as error:
        position = error.start
    if position >= 0:
        return position, (
            "not UTF-8 text; save it as UTF-8, or convert it from the encoding that it has,"
            " as in `iconv -f ITS_ENCODING -t UTF-8`. A compressed file's name must end in one of "
            + ", ".join(SUFFIXES)
        )
    if len(text) - text.rfind("\n") - 1 > MAX_LINE:
        return len(text), f"a line of more than {MAX_LINE:,} characters is past the limit"
    return None
