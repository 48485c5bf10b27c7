"""The measures of the CoNLL 2018 shared task. Each is an F1 score."""

from dataclasses import dataclass
from typing import Any, NamedTuple, SupportsFloat

import numpy as np

from depsearch.evaluation.alignment import Alignment, Side, align
from depsearch.evaluation.columns import BLANK
from depsearch.evaluation.matching import same_spans
from depsearch.evaluation.schemes import CONTENT_RELATIONS, FUNCTION_RELATIONS, among
from depsearch.runtime.arrays import Bools, Ints, offsets
from depsearch.treebank import DEPREL, FEATS, LEMMA, ROOT, UPOS, XPOS
from depsearch.treebank.sources import Trees

# The columns of gold without which a measure means nothing.
_NEEDS = {
    "clas": {DEPREL},
    "mlas": {DEPREL, UPOS},
    "blex": {DEPREL, LEMMA},
    "upos": {UPOS},
    "xpos": {XPOS},
    "ufeats": {FEATS},
    "alltags": {UPOS, XPOS, FEATS},
    "lemmas": {LEMMA},
}


@dataclass(frozen=True)
class Scores:
    """Percentages, but for two counts. A measure that gold does not define is None."""

    uas: float
    las: float
    clas: float | None
    words: int  # of gold, whose arcs were scored
    sentences: int  # of gold
    mlas: float | None
    blex: float | None
    upos: float | None
    xpos: float | None
    ufeats: float | None
    alltags: float | None
    lemmas: float | None
    tokens_f1: float
    sentences_f1: float
    words_f1: float


class Counts(NamedTuple):
    """What each gold sentence adds to an F1 score's numerator and denominator."""

    parts: Ints  # twice the items that are right
    wholes: Ints  # gold's items, and those of the system that begin in the sentence


def evaluate(
    gold: Trees, system: Trees, *, punctuation: bool = True, subtypes: bool = False
) -> Scores:
    """Score a system's output. Each side is a CoNLL-U file's path, or `conllu.TokenList`s."""
    return scores_of(align(gold, [system], punctuation, subtypes)[0])


def scores_of(words: Alignment) -> Scores:
    shares = {
        name: percent(parts.sum(), wholes.sum())
        for name, (parts, wholes) in counts_of(words).items()
    }
    scores: dict[str, Any] = dict.fromkeys(_NEEDS) | shares
    gold = words.gold
    return Scores(**scores, words=int(gold.scored.sum()), sentences=len(gold.annotation.lengths))


def counts_of(words: Alignment) -> dict[str, Counts]:
    """The measures that gold defines."""
    gold, system = words.gold, words.system
    sentences = _sentence_bounds(gold)
    ours, theirs = gold.annotation.starts, np.searchsorted(system.starts, sentences)

    def count(right: Bools, in_gold: Bools, in_system: Bools) -> Counts:
        wholes = _sums(in_gold, ours) + _sums(in_system, theirs)
        return Counts(2 * _sums(right & in_gold, ours), wholes)

    def count_spans(in_gold: Ints, in_system: Ints) -> Counts:
        cuts, others = np.searchsorted(in_gold, sentences), np.searchsorted(in_system, sentences)
        return Counts(2 * _sums(same_spans(in_gold, in_system)[0], cuts), np.diff(cuts + others))

    upos, xpos, feats = map(words.agree, (UPOS, XPOS, FEATS))
    lemmas = words.agree(LEMMA) | (words.matched & (gold.annotation.cells[LEMMA] == BLANK))
    kept, scored = (gold.kept, system.kept), (gold.scored, system.scored)
    content = _with_relation(words, CONTENT_RELATIONS)
    counts = {
        "uas": count(words.attached, *scored),
        "las": count(words.labelled, *scored),
        "clas": count(words.labelled, *content),
        "mlas": count(_with_function_words(words, words.labelled & upos & feats), *content),
        "blex": count(words.labelled & lemmas, *content),
        "upos": count(upos, *kept),
        "xpos": count(xpos, *kept),
        "ufeats": count(feats, *kept),
        "alltags": count(upos & xpos & feats, *kept),
        "lemmas": count(lemmas, *kept),
        "tokens_f1": count_spans(_token_bounds(gold), _token_bounds(system)),
        "sentences_f1": count_spans(sentences, _sentence_bounds(system)),
        "words_f1": count(words.matched, *kept),
    }
    given = _given_columns(words)
    return {name: each for name, each in counts.items() if _NEEDS.get(name, set()) <= given}


def percent(part: SupportsFloat, whole: SupportsFloat) -> float:
    return 100 * (float(part) / float(whole)) if float(whole) else 0.0


def _given_columns(words: Alignment) -> set[int]:
    """In a UD treebank an empty column is an answer too, and the official scorer marks it."""
    cells = words.gold.annotation.cells
    filled = {column for column in cells if (cells[column] != BLANK).any()}
    if not words.ud:
        return filled - {DEPREL}
    return set(cells) if UPOS in filled else filled


def _with_relation(words: Alignment, relations: frozenset[str]) -> tuple[Bools, Bools]:
    """Those scored words of gold, and of the system."""
    wanted, gold, system = among(words.relations, relations), words.gold, words.system
    return gold.scored & wanted[gold.labels], system.scored & wanted[system.labels]


def _with_function_words(words: Alignment, right: Bools) -> Bools:
    """The right words whose function words, in gold and in the system, are all right too."""
    in_gold, in_system = _with_relation(words, FUNCTION_RELATIONS)
    in_system[words.partners[right]] = False
    ours = _heads_of_any(words.gold, in_gold & ~right)
    theirs = _heads_of_any(words.system, in_system)
    return right & ~ours & ~theirs.take(words.partners, mode="clip")


def _heads_of_any(side: Side, dependents: Bools) -> Bools:
    heads, found = side.annotation.parents[dependents], np.zeros_like(dependents)
    found[heads[heads > ROOT] - 1] = True
    return found


def _token_bounds(side: Side) -> Ints:
    return side.starts[side.annotation.tokens.firsts]


def _sentence_bounds(side: Side) -> Ints:
    return side.starts[side.annotation.starts]


def _sums(marks: Bools, cuts: Ints) -> Ints:
    """How many are marked between each cut and the next."""
    return np.diff(offsets(marks)[cuts])
