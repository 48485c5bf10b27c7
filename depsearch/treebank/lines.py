"""UTF-8 text in runs of whole lines, within bounded memory."""

import io
from collections.abc import Iterator

from depsearch.runtime.errors import DepsearchError
from depsearch.runtime.files import PathLike, display_name, reading

MAX_LINE = 1_000_000  # characters
BOM = "\ufeff"

_CHUNK = 1 << 14


def chunks(path: PathLike) -> Iterator[tuple[int, str]]:
    """Runs of lines that each end in LF, with the number of the run's first line."""
    with reading(path) as stream:
        # Bad bytes are let in as surrogates, so that the message can name their line.
        lines = io.TextIOWrapper(stream, "utf-8", "surrogateescape")
        try:
            number = 1
            while text := lines.read(_CHUNK):
                text = (text + lines.readline(MAX_LINE + 1)).removesuffix("\n")
                if fault := _fault_in(text):
                    number += text.count("\n", 0, fault[0])
                    raise DepsearchError(f"{display_name(path)}:{number}: {fault[1]}")
                yield number, text + "\n"
                number += text.count("\n") + 1
        finally:
            lines.detach()  # standard input is not ours to close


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
            " as in `iconv -f LATIN1 -t UTF-8`. A compressed file must be named .gz or .xz"
        )
    if len(text) - text.rfind("\n") - 1 > MAX_LINE:
        return len(text), f"a line of more than {MAX_LINE:,} characters is past the limit"
    return None
