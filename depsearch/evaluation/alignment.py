"""A gold file and a system's, word by word, as arrays."""

import os
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count, zip_longest
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from depsearch.evaluation.arcs import Verdicts, judge_arcs
from depsearch.evaluation.schemes import follows_ud, is_punctuation, universal
from depsearch.runtime.arrays import Bools, Ints, offsets
from depsearch.runtime.errors import DepsearchError
from depsearch.runtime.files import PathLike, display_name
from depsearch.treebank import (
    DEPREL,
    FORM,
    UNKNOWN,
    UPOS,
    Sentence,
    heads_of,
    label_of,
    normalise,
    read,
)

if TYPE_CHECKING:
    from conllu import TokenList

Trees: TypeAlias = "PathLike | Iterable[TokenList] | Iterable[Sentence]"


__all__ = ["Alignment", "Trees", "align", "in_step", "universal"]


@dataclass(frozen=True)
class Alignment:
    """One entry a word, but for `lengths` and `relations`."""

    lengths: Ints
    relations: list[str]
    gold_heads: Ints
    gold_labels: Ints
    system_heads: Ints
    system_labels: Ints
    scored: Bools  # not a word without a gold head, nor punctuation that was left out
    ud: bool  # whether gold has UD's relations

    @cached_property
    def starts(self) -> Ints:
        return offsets(self.lengths)

    @cached_property
    def _verdicts(self) -> Verdicts:
        heads = np.where(self.scored, self.gold_heads, UNKNOWN)
        return judge_arcs(heads, self.gold_labels, self.system_heads, self.system_labels)

    @property
    def attached(self) -> Bools:
        return self._verdicts.attached

    @property
    def labelled(self) -> Bools:
        return self._verdicts.labelled


def align(
    gold: Trees,
    systems: Sequence[Trees],
    punctuation: bool = True,
    subtypes: bool = False,
) -> list[Alignment]:
    """Each system with gold, in one pass, so that any of them may be a pipe."""
    cells: defaultdict[str, int] = defaultdict(count().__next__)  # a number for each distinct cell
    lengths, forms, tags = array("i"), array("i"), array("i")
    heads = [array("i") for _ in range(1 + len(systems))]
    labels = [array("i") for _ in heads]
    for versions in in_step(gold, *systems):
        lengths.append(len(versions[0].words))
        for side, sentence in enumerate(versions):
            heads[side].fromlist(tree := heads_of(sentence))
            labels[side].fromlist([cells[row[DEPREL]] for row in sentence.words])
            if side and UNKNOWN in tree:
                _check_parsed(versions[0], sentence)
        if not punctuation:
            forms.fromlist([cells[row[FORM]] for row in versions[0].words])
            tags.fromlist([cells[row[UPOS]] for row in versions[0].words])

    names = [label_of(cell) if subtypes else universal(label_of(cell)) for cell in cells]
    relations = sorted({*names, "_"})
    numbers = {name: number for number, name in enumerate(relations)}
    relation_of = np.array([numbers[name] for name in names], np.int32)
    gold_heads, *system_heads = map(np.array, heads)
    gold_labels, *system_labels = (relation_of[each] for each in labels)
    scored = gold_heads != UNKNOWN
    ud = follows_ud(relations, gold_labels)
    if not punctuation:
        texts, words = list(cells), zip(forms, tags, labels[0], strict=True)
        scored &= [not is_punctuation(texts[f], names[t], names[r], ud) for f, t, r in words]
    if not scored.any():
        raise DepsearchError(f"{_name(gold, 'gold')}: no word has a HEAD to be scored against")
    any_label = gold_labels == numbers["_"]
    return [
        Alignment(
            np.array(lengths), relations, gold_heads, np.where(any_label, labels, gold_labels),
            heads, labels, scored, ud,
        )
        for heads, labels in zip(system_heads, system_labels, strict=True)
    ]  # fmt: skip


def in_step(gold: Trees, *systems: Trees) -> Iterator[tuple[Sentence, ...]]:
    """The versions of each sentence, checked to have the same words."""
    names = [_name(gold, "gold"), *(_name(system, "system") for system in systems)]
    number = 0
    for number, versions in enumerate(zip_longest(*map(_sentences, (gold, *systems))), 1):
        if not all(versions):
            short, extra = names[versions.index(None)], next(filter(None, versions))
            fault = f"ends after sentence {number - 1}" if number > 1 else "holds no sentences"
            raise DepsearchError(f"{short}: {fault}, but there is one more at {extra.locate()}")
        for sentence in versions[1:]:
            if sentence.column(FORM) != versions[0].column(FORM):
                _check_same_words(versions[0], sentence)
        yield versions
    if not number:
        raise DepsearchError(f"{names[0]}: holds no sentences")


def _name(trees: Trees, role: str) -> str:
    return display_name(trees) if isinstance(trees, str | os.PathLike) else f"the {role} input"


def _sentences(trees: Trees) -> Iterator[Sentence]:
    given: Iterable[Any] = read(trees) if isinstance(trees, str | os.PathLike) else trees
    for number, each in enumerate(given, 1):
        if not isinstance(each, Sentence):
            from depsearch.treebank.tokenlists import to_sentence

            each = to_sentence(each, number)
        if each.words:
            yield each


def _check_same_words(gold: Sentence, system: Sentence) -> None:
    def spelling(form: str | None) -> str | None:  # the official scorer ignores spaces too
        return form and "".join(normalise(form).split())

    for word, forms in enumerate(zip_longest(gold.column(FORM), system.column(FORM)), 1):
        if spelling(forms[0]) != spelling(forms[1]):
            ours, theirs = (f"`{form[:40]}`" if form else "the sentence's end" for form in forms)
            raise DepsearchError(
                f"the words differ: {gold.locate(word)} has {ours},"
                f" but {system.locate(word)} has {theirs}"
            )


def _check_parsed(gold: Sentence, system: Sentence) -> None:
    for word, heads in enumerate(zip(heads_of(gold), heads_of(system), strict=True), 1):
        if heads[0] != UNKNOWN and heads[1] == UNKNOWN:
            raise DepsearchError(f"{system.locate(word)}: HEAD is `_`; has this file been parsed?")
