"""Between our rows and what Python users hold: lists of words and `conllu.TokenList`s."""

from collections.abc import Sequence
from copy import copy
from typing import Any, TypeAlias

from conllu import Token, TokenList
from conllu.parser import parse_dict_value
from conllu.serializer import serialize_field

from depsearch.runtime.errors import DepsearchError
from depsearch.treebank.sentence import COLUMNS, DEPREL, FORM, HEAD, ID, MISC, UPOS, Sentence

Words: TypeAlias = Sequence[str] | TokenList

_READ = [(COLUMNS[index], index) for index in range(FORM + 1, DEPREL + 1)]
_BLANK = dict.fromkeys(COLUMNS) | {"lemma": "_", "upos": "_"}  # as conllu reads an empty row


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
        for name, index in _READ:
            if (value := token.get(name)) is not None:
                row[index] = (value if isinstance(value, str) else serialize_field(value)) or "_"
    return sentence


def to_tokenlist(words: Words, parsed: Sentence) -> TokenList:
    """A copy of what the caller gave, with the cells that the parser filled."""
    if isinstance(words, TokenList):
        result = TokenList([Token(token) for token in words], copy(words.metadata))
    else:
        result = TokenList([Token(_BLANK, id=int(r[ID]), form=r[FORM]) for r in parsed.words])
    for token, row in zip(_word_tokens(result), parsed.words, strict=True):
        token["head"], token["deprel"] = int(row[HEAD]), row[DEPREL]
        if row[UPOS] != "_":
            token["upos"] = row[UPOS]
        if row[MISC] != "_":
            token["misc"] = _pairs(token.get("misc")) | _pairs(row[MISC])
    return result


def _pairs(misc: dict[str, Any] | str | None) -> dict[str, Any]:
    return dict((parse_dict_value(misc) if isinstance(misc, str) else misc) or {})


def _word_tokens(tokens: TokenList) -> list[Token]:
    """Ranges and empty nodes have tuples for IDs."""
    return [token for token in tokens if not isinstance(token.get("id"), tuple)]
