"""Telling CoNLL-U from raw text, where the user has not said which a file holds."""

import re
from collections.abc import Sequence
from pathlib import PurePath

from depsearch.runtime.compression import is_compressed
from depsearch.runtime.errors import DepsearchError
from depsearch.runtime.files import PathLike, display_name, is_stream
from depsearch.treebank.layout import layout_of
from depsearch.treebank.lines import BOM, pieces
from depsearch.treebank.sentence import DEPREL, HEAD

UNSPLIT = "raw", "lines"  # the formats that need a tokeniser

_METADATA = re.compile(r"# *(?:sent_id|text|newdoc id|global\.columns) *=")
_FIRST_ID = re.compile(r'[ "]*(?:1(?:-[0-9]+|\.0)?|0\.1)[ "]*')
_HEAD = re.compile(r'[ "]*(?:_?|-?[0-9]+(?:\.0)?)[ "]*')


def unpacked(path: PathLike) -> PurePath:
    """A path without the suffix of its compression."""
    return PurePath(path).with_suffix("") if is_compressed(path) else PurePath(path)


def is_txt(path: PathLike) -> bool:
    return unpacked(path).suffix.lower() == ".txt"


def format_of(paths: Sequence[PathLike], usual: str = "conllu") -> str:
    """A .txt file that does not start as CoNLL-U is raw. One that is blank suits either format.

    Where text is `usual`, every file is judged as a .txt is.
    """
    found: dict[str, PathLike] = {}
    for path in paths:
        if not is_txt(path) and usual == "conllu":
            found.setdefault("conllu", path)
        elif is_stream(path):  # a look at it would use it up
            found.setdefault("raw", path)
        elif (start := next(pieces(path), "")).lstrip(BOM).strip():
            found.setdefault("conllu" if starts_as_conllu(start) else "raw", path)
    if len(found) > 1:
        raise DepsearchError(
            f"{found['raw']}: is raw text, but {display_name(found['conllu'])} is taken as CoNLL-U;"
            " parse them separately, or give --input-format"
        )
    return next(iter(found), "raw")


def starts_as_conllu(start: str) -> bool:
    """Whether its usual comments or a first word's row come first, in any layout."""
    text = start.replace("\r\n", "\n").replace("\r", "\n") + "\n"
    layout = layout_of(text, ())
    for line in text.split("\n"):
        cells = layout.cells(line)
        if isinstance(cells, str):
            if _METADATA.match(cells):
                return True
        elif cells:
            is_row = len(cells) > DEPREL and ("\t" in line or _HEAD.fullmatch(cells[HEAD]))
            return bool(is_row and _FIRST_ID.fullmatch(cells[0]))
    return False
