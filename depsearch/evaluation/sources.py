"""Gold's sentences beside a system's."""

import os
import unicodedata
from collections.abc import Iterator
from itertools import zip_longest

from depsearch.runtime.errors import DepsearchError
from depsearch.runtime.files import display_name
from depsearch.treebank import FORM, Sentence
from depsearch.treebank.sources import Trees, sentences_of


def names_of(gold: Trees, *systems: Trees) -> list[str]:
    roles = ["gold"] + ["system"] * len(systems)
    return [
        display_name(trees) if isinstance(trees, str | os.PathLike) else f"the {role} input"
        for trees, role in zip((gold, *systems), roles, strict=True)
    ]


def in_step(gold: Trees, *systems: Trees) -> Iterator[tuple[Sentence, ...]]:
    """The versions of each sentence, checked to have the same words."""
    names, number = names_of(gold, *systems), 0
    for number, found in enumerate(zip_longest(*map(sentences_of, (gold, *systems))), 1):
        versions = tuple(filter(None, found))
        if len(versions) < len(found):
            raise ends_early(names[found.index(None)], number - 1, versions[0].locate())
        for sentence in versions[1:]:
            if sentence.column(FORM) != versions[0].column(FORM):
                _check_same_words(versions[0], sentence)
        yield versions
    if not number:
        raise DepsearchError(f"{names[0]}: holds no sentences")


def ends_early(name: str, sentences: int, place: str) -> DepsearchError:
    fault = f"ends after sentence {sentences}" if sentences else "holds no sentences"
    return DepsearchError(f"{name}: {fault}, but there is more at {place}")


def decomposed(text: str) -> str:
    """One spelling of accents, and the same wherever the text is cut."""
    return unicodedata.normalize("NFD", text)


def spelling(form: str) -> str:
    """What a form adds to the text. Spaces are no part of that, unless the form has no more."""
    return "".join(decomposed(form).split()) or " "


def _check_same_words(gold: Sentence, system: Sentence) -> None:
    for word, forms in enumerate(zip_longest(gold.column(FORM), system.column(FORM)), 1):
        if None in forms or spelling(forms[0]) != spelling(forms[1]):
            ours, theirs = (f"`{form[:40]}`" if form else "the sentence's end" for form in forms)
            raise DepsearchError(
                f"the words differ: {gold.locate(word)} has {ours},"
                f" but {system.locate(word)} has {theirs}. Two trees can be drawn together only"
                " over the same words; `eval` also scores text that is split in other ways"
            )
