"""The patterns that find pieces. They hold Unicode's classes, and nothing of any one language."""

from enum import IntEnum
from functools import cache
from typing import Any


class Kind(IntEnum):
    """Of a piece."""

    LOWER = 0
    CAPITAL = 1  # or letters without case
    UNSPACED = 2  # one grapheme of a script without spaces
    NUMBER = 3
    LINK = 4  # a mark inside a word, such as a hyphen
    STOP = 5
    AFTER_STOP = 6  # the quote or bracket in `."` or `?)`
    COMMA = 7
    QUOTE = 8
    OPEN = 9
    CLOSE = 10
    SYMBOL = 11
    ADDRESS = 12
    EMOJI = 13


SMILE = "\U0001f642"  # stands for every emoji sequence
EMOJI = r"[\p{Extended_Pictographic}\p{Regional_Indicator}\p{Emoji_Modifier}]|.\ufe0f?\u20e3"
GRAPHEME = r"\p{Regional_Indicator}{2}(?=\p{Regional_Indicator})|\X"  # \X is slow in a run of flags

_UNSPACED = r"[[\p{lb=ID}\p{lb=CJ}\p{lb=SA}\p{Han}\p{Hiragana}\p{Katakana}]&&[\p{L}\p{M}\p{Nl}]]"
_LETTER = rf"[[\p{{L}}\p{{M}}\p{{Cf}}]--{_UNSPACED}]"
_ALPHANUMERIC = rf"[{_LETTER}\d]"
_RUN = "{1,200}"  # bounded, so that endless tokens have places to be cut

_LABEL = rf"{_ALPHANUMERIC}[{_ALPHANUMERIC}\-]{{0,62}}+"
_IN_URL = rf"(?:[{_ALPHANUMERIC}/#%&+=@_~$\-]|(?<=[/=#]){_UNSPACED}++)"
_URL_TAIL = rf"(?:[.,:;!?'*|]{{0,9}}+(?:{_IN_URL}|\([\w.,%\-]*+\)|\[\w*+\]))"
_DOMAIN = (
    rf"(?:(?:{_LABEL}\.){{1,6}}(?:com|org|net|edu|gov|mil|int|info|biz|app|dev|io)"
    rf"|(?:{_LABEL}\.){{0,5}}[a-z][a-z\d\-]{{2,62}}+(?:\.[a-z]{{2}}){{1,2}})"
    rf"(?!\.?{_ALPHANUMERIC})(?::\d++)?(?:/{_URL_TAIL}*+)?"
)
_ADDRESS = (
    rf"(?:[A-Za-z]{{2,16}}+://|(?i:www\.|mailto:)){_URL_TAIL}++"
    rf"|{_ALPHANUMERIC}[{_ALPHANUMERIC}._%+\-]{{0,63}}+@{_LABEL}(?:\.{_LABEL}){{0,6}}|{_DOMAIN}"
)
_CLOSERS = r"[\"'\p{Pe}]"

# The first that matches decides.
_PIECES = {
    Kind.ADDRESS: rf"(?=[^.:@]{{1,64}}+[.:@].)(?:{_ADDRESS})",
    Kind.LOWER: rf"(?=\p{{Ll}}){_LETTER}{_RUN}",
    Kind.CAPITAL: _LETTER + _RUN,
    Kind.UNSPACED: _UNSPACED,
    Kind.NUMBER: rf"\d{_RUN}(?:[.,:]\d{{1,9}}+(?!\d)){{0,9}}",
    Kind.LINK: rf"(?<={_ALPHANUMERIC})[\-'._&](?={_ALPHANUMERIC})",
    Kind.STOP: rf"[.\u2026]{_RUN}|[\p{{Sentence_Terminal}}--.]{_RUN}",
    Kind.AFTER_STOP: rf"(?<=[\p{{Sentence_Terminal}}\u2026]{_CLOSERS}{{0,4}})(?:''|{_CLOSERS})",
    Kind.COMMA: r"\p{Terminal_Punctuation}",
    Kind.QUOTE: r"``|''|[\"'`]",
    Kind.OPEN: r"[\p{Ps}\u00a1\u00bf]",
    Kind.CLOSE: r"\p{Pe}",
    Kind.EMOJI: SMILE,
    Kind.SYMBOL: r"(?P<mark>.)(?P=mark){0,199}",
}
PIECE = "|".join(f"(?P<{kind.name}>{pattern})" for kind, pattern in _PIECES.items())
WORD = rf"{_LETTER}++(?:'{_LETTER}++)?"


@cache
def compiled(pattern: str) -> Any:
    import regex  # slow to import and to compile, and only raw text needs it

    return regex.compile(pattern, regex.VERSION1 | regex.DOTALL)
