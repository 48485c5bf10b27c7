"""Between our rows and what Python users hold: lists of words and `conllu.TokenList`s."""

from collections.abc import Sequence
from copy import deepcopy
from typing import Any, TypeAlias

from conllu import Metadata, Token, TokenList
from conllu.parser import parse_comment_line, parse_dict_value, parse_line
from conllu.serializer import serialize_field

from depsearch.runtime.errors import DepsearchError
from depsearch.treebank.sentence import (
    COLUMNS,
    DEPREL,
    FEATS,
    FORM,
    HEAD,
    LEMMA,
    MISC,
    UPOS,
    XPOS,
    Sentence,
)

Words: TypeAlias = Sequence[str] | TokenList

_READ = [(COLUMNS[index], index) for index in (LEMMA, UPOS, XPOS, FEATS, HEAD, DEPREL, MISC)]
_TAGS = [(COLUMNS[index], index) for index in (LEMMA, UPOS, XPOS)]
_PAIRS = [(COLUMNS[index], index) for index in (FEATS, MISC)]
_BLANK = dict.fromkeys(COLUMNS) | {"lemma": "_", "upos": "_", "deprel": "_"}  # as conllu reads it
_OLD_NAMES = {"upostag": "upos", "xpostag": "xpos"}
_IMMUTABLE = {str, int, float, bool, type(None)}


def to_sentence(words: Words, number: int) -> Sentence:
    """The rows of the `number`th sentence that a caller gave."""
    tokens = _word_tokens(words) if isinstance(words, TokenList) else []
    is_list = isinstance(words, Sequence) and not isinstance(words, str)
    forms = [token.get("form") for token in tokens] if isinstance(words, TokenList) else words
    if not is_list or not all(isinstance(form, str) for form in forms):
        raise DepsearchError(
            f"sentence {number} must be a list of words or a conllu.TokenList, not {words!r:.60}"
        )
    sentence = Sentence.of_forms(f"sentence {number}", 0, list(forms))
    for token, row in zip(tokens, sentence.words, strict=False):
        cells = _by_name(token)
        for name, index in _READ:
            if (value := cells.get(name)) is not None:
                row[index] = (value or "_") if type(value) is str else _cell(value)
    return sentence


def to_tokenlist(words: Words, parsed: Sentence) -> TokenList:
    """A copy of what the caller gave, which shares nothing with it, with what the parser wrote."""
    if isinstance(words, TokenList):
        result = _in_columns(words)
    else:
        result = TokenList([Token(_BLANK, form=row[FORM]) for row in parsed.words])
    for number, (token, row) in enumerate(zip(_word_tokens(result), parsed.words, strict=True), 1):
        token["id"] = number if token["id"] is None else token["id"]
        token["head"], token["deprel"] = int(row[HEAD]), row[DEPREL]
        for name, index in _TAGS:
            if row[index] != "_" and row[index] != token[name]:
                token[name] = row[index]
        for name, index in _PAIRS:
            if row[index] != ("_" if token[name] is None else _cell(token[name])):
                token[name] = _updated(token[name], row[index])
    return result


def as_read(parsed: Sentence) -> TokenList:
    """What conllu would read from a sentence that was made from raw text, but sooner."""
    tokens = [
        Token(
            id=number,
            form=row[FORM],
            lemma=row[LEMMA],
            upos=row[UPOS],
            xpos=None if row[XPOS] == "_" else row[XPOS],
            feats=parse_dict_value(row[FEATS]),
            head=int(row[HEAD]),
            deprel=row[DEPREL],
            deps=None,
            misc=parse_dict_value(row[MISC]),
        )
        for number, row in enumerate(parsed.words, 1)
    ]
    metadata = Metadata()
    for _, line in parsed.others:
        metadata.update(parse_comment_line(line) if line[0] == "#" else ())
    for before, line in reversed(parsed.others):
        if line[0] != "#":
            tokens.insert(before, parse_line(line, COLUMNS))
    return TokenList(tokens, metadata, COLUMNS)


def _in_columns(tokens: TokenList) -> TokenList:
    """`serialize` writes a token's values as they come, so all get the same keys in one order."""
    given, blank = list(map(_by_name, tokens)), _BLANK.copy()
    for cells in given:
        if not cells.keys() <= blank.keys():
            blank = blank | {name: None for name in cells if name not in blank}
    copies = [Token(blank | cells) for cells in given]
    for token in copies:
        for name, value in token.items():
            if type(value) not in _IMMUTABLE:
                token[name] = _copy(value)
    metadata = Metadata(_copy(dict(tokens.metadata)))
    if "global.columns" in metadata:
        metadata["global.columns"] = " ".join(blank).upper()
    return TokenList(copies, metadata, tuple(blank))


def _by_name(token: Token) -> dict[str, Any]:
    if "upostag" in token or "xpostag" in token:
        return {_OLD_NAMES.get(name, name): value for name, value in token.items()}
    return dict(token)


def _copy(value: Any) -> Any:
    is_flat = type(value) is dict and _IMMUTABLE.issuperset(map(type, value.values()))
    return value.copy() if is_flat else deepcopy(value)


def _cell(value: Any) -> str:
    if isinstance(value, dict):  # whose values may be of any type, which conllu would refuse
        pairs = [f"{k}={'_' if v is None else v}" if v != "" else f"{k}" for k, v in value.items()]
        return "|".join(pairs) or "_"
    return serialize_field(value) or "_"


def _updated(value: Any, cell: str) -> dict[str, Any] | None:
    """The pairs of a cell that the parser changed. Those that it left keep their own types."""
    old, new = parse_dict_value(_cell(value)) or {}, parse_dict_value(cell) or {}
    given = value if isinstance(value, dict) else old
    changed = {key for key, _ in old.items() ^ new.items()}
    kept = {key: each for key, each in given.items() if key not in changed}
    return kept | {key: each for key, each in new.items() if key in changed} or None


def _word_tokens(tokens: TokenList) -> list[Token]:
    """Ranges and empty nodes have tuples for IDs."""
    return [token for token in tokens if not isinstance(dict.get(token, "id"), tuple)]
