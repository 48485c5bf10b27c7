"""The text that two files share, and where in it each one's tokens lie."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from depsearch.evaluation.annotation import Annotation, Tokens
from depsearch.evaluation.sources import decomposed, ends_early, spelling
from depsearch.runtime.arrays import Ints, offsets
from depsearch.runtime.errors import DepsearchError
from depsearch.treebank import FORM


@dataclass(frozen=True)
class Text:
    """A file's tokens, end to end with no spaces."""

    annotation: Annotation
    tokens: Tokens
    spellings: list[str]  # of each form

    @cached_property
    def bounds(self) -> Ints:
        """The character at which each token starts, and the text's length."""
        return offsets(np.array(list(map(len, self.spellings)))[self.tokens.forms])

    @property
    def starts(self) -> Ints:
        """The same for words. Each lies wherever its token does."""
        return np.append(self._by_word(self.bounds[:-1]), self.bounds[-1])

    @property
    def ends(self) -> Ints:
        return self._by_word(self.bounds[1:])

    def _by_word(self, values: Ints) -> Ints:
        return np.repeat(values, np.diff(self.tokens.firsts))

    def __str__(self) -> str:
        # Marks that tokens have parted may be out of their canonical order until they are joined.
        return decomposed("".join(np.array(self.spellings, object)[self.tokens.forms].tolist()))


class _Difference(NamedTuple):
    word: int  # of gold
    error: DepsearchError


def shared_text(gold: Annotation, system: Annotation) -> tuple[Text, Text]:
    """That of the tokens or, failing that, of the words: many tools drop multiword tokens."""
    spellings = list(map(spelling, gold.values[FORM]))
    differences = []
    for tokens_of in (_surface_tokens, _words_as_tokens):
        ours, theirs = (Text(each, tokens_of(each), spellings) for each in (gold, system))
        if not (difference := _first_difference(ours, theirs)):
            return ours, theirs
        differences.append(difference)
    # The earlier one is only in the multiword tokens, which alone would have been no fault.
    raise max(differences, key=lambda difference: difference.word).error


def _surface_tokens(annotation: Annotation) -> Tokens:
    return annotation.tokens


def _words_as_tokens(annotation: Annotation) -> Tokens:
    forms = annotation.cells[FORM]
    return Tokens(np.arange(len(forms) + 1), forms, np.zeros(len(forms), bool))


def _first_difference(gold: Text, system: Text) -> _Difference | None:
    ours, theirs = str(gold), str(system)
    if ours == theirs:
        return None
    pairs = enumerate(zip(ours, theirs, strict=False))
    position = next((i for i, (a, b) in pairs if a != b), min(len(ours), len(theirs)))
    word = int(gold.tokens.firsts[_token_at(gold, position)])
    for short, long in ((gold, system), (system, gold)):
        if position == short.bounds[-1]:
            name, sentences = short.annotation.name, len(short.annotation.lengths)
            return _Difference(word, ends_early(name, sentences, _describe(long, position)[0]))
    if (position in gold.bounds) != (position in system.bounds):
        position -= 1  # one token has stopped short: show it, not the next
    found = ("{} has `{:.40}`".format(*_describe(text, position)) for text in (gold, system))
    return _Difference(word, DepsearchError(f"the texts differ: {', but '.join(found)}"))


def _token_at(text: Text, position: int) -> int:
    return int(np.searchsorted(text.bounds, position, "right")) - 1


def _describe(text: Text, position: int) -> tuple[str, str]:
    """The place and the form of the token that holds a character."""
    first, form, multiword = (each[_token_at(text, position)] for each in text.tokens)
    return text.annotation.locate(first, multiword), text.annotation.text_of(FORM, form)
