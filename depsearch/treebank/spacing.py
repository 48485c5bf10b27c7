"""The MISC attributes from which a text can be rebuilt. They are UDPipe's."""

import re
from functools import lru_cache

from depsearch.treebank.segments import ZERO_WIDTH

# At the end of a document, where the validator forbids SpaceAfter=No if another follows.
NOTHING_AFTER = "SpacesAfter="
USUAL = {" ": "_", "": "SpaceAfter=No"}

_ESCAPES = {" ": r"\s", "\t": r"\t", "\r": r"\r", "\n": r"\n", "|": r"\p", "\\": "\\\\"}
_TO_ESCAPE = re.compile(rf"[\s|\\{ZERO_WIDTH}]")


def attribute(name: str, text: str) -> str:
    """Other spaces are written by number: the validator rejects a cell that ends in one."""
    escaped = _TO_ESCAPE.sub(lambda c: _ESCAPES.get(c[0]) or rf"\u{ord(c[0]):04X}", text)
    return f"{name}={escaped}"


def spaces_after(gap: str) -> str:
    return (_remembered if len(gap) < 100 else attribute)("SpacesAfter", gap)


_remembered = lru_cache(256)(attribute)


def joined(cell: str, more: str) -> str:
    return more if cell == "_" else f"{cell}|{more}"
