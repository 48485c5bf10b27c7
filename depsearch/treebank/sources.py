"""Sentences from whatever a caller gave: a path, `conllu.TokenList`s, or our own."""

import os
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, TypeAlias

from depsearch.runtime.files import PathLike
from depsearch.treebank.reader import read
from depsearch.treebank.sentence import Sentence

if TYPE_CHECKING:
    from conllu import TokenList

Trees: TypeAlias = "PathLike | Iterable[TokenList] | Iterable[Sentence]"


def sentences_of(trees: Trees) -> Iterator[Sentence]:
    given: Iterable[Any] = read(trees) if isinstance(trees, str | os.PathLike) else trees
    for number, each in enumerate(given, 1):
        sentence = each if isinstance(each, Sentence) else _with_ranges(each, number)
        if sentence.words:
            yield sentence


def _with_ranges(tokens: "TokenList", number: int) -> Sentence:
    from depsearch.treebank.tokenlists import to_sentence

    sentence = to_sentence(tokens, number)
    for token in tokens if len(tokens) > len(sentence.words) else ():
        match token.get("id"):
            case (int(first), "-", int(last)):
                misc = (
                    "SpaceAfter=No" if (token.get("misc") or {}).get("SpaceAfter") == "No" else "_"
                )
                cells = f"{first}-{last}", str(token.get("form")), *"_" * 7, misc
                sentence.others.append((first - 1, "\t".join(cells)))
    if isinstance(text := getattr(tokens, "metadata", {}).get("text"), str):
        sentence.others.insert(0, (0, f"# text = {text}"))
    return sentence
