"""What is drawn of a sentence, whatever it is drawn on."""

import unicodedata
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from depsearch.evaluation.arcs import judge_arcs, relation_ids
from depsearch.evaluation.sources import in_step
from depsearch.runtime.files import PathLike
from depsearch.treebank import DEPREL, FORM, ROOT, UPOS, Sentence, heads_of, label_of
from depsearch.treebank.propositions import has_frame_column, propositions_of, read_open

MAX_WORDS = 2_000  # a drawing's area can grow with the square of its length


class Arc(NamedTuple):
    head: int
    dependent: int
    label: str


class Word(NamedTuple):
    form: str
    upos: str
    arc: Arc
    gold: Arc | None  # only where it differs, as `eval` counts


class Drawing(NamedTuple):
    title: str
    words: list[Word]
    roles: Sequence[Arc] = ()  # from predicates; a frame is an arc from the root


def drawings(path: PathLike, gold: PathLike | None = None) -> Iterator[Drawing]:
    pairs = in_step(gold, path) if gold else ((s, s) for s in read_open(path) if s.words)
    is_plain = True  # or else any further columns are declared, and no propositions
    for number, (reference, sentence) in enumerate(pairs, 1):
        sentence.check_length(MAX_WORDS, "drawing")
        is_plain &= not any("global.columns" in line for _, line in sentence.others)
        arcs = _arcs(sentence)
        wanted = _corrections(arcs, _arcs(reference)) if gold else [None] * len(arcs)
        words = [
            Word(row[FORM], row[UPOS], arc, right)
            for row, arc, right in zip(sentence.words, arcs, wanted, strict=True)
        ]
        yield Drawing(
            sentence.sent_id or f"sentence {number}", words, _roles(sentence) if is_plain else ()
        )


def is_right_to_left(text: str) -> bool:
    """By the majority of its letters, since a first word may be a Latin name or a number."""
    kinds = list(map(unicodedata.bidirectional, text))
    return kinds.count("R") + kinds.count("AL") > kinds.count("L")


def stack_up(spans: list[tuple[int, int]], size: int) -> list[int]:
    """A level for each half-open span, above all the earlier ones that it overlaps."""
    skyline, levels = [0] * size, []
    for start, end in spans:
        levels.append(level := 1 + max(skyline[start:end]))
        skyline[start:end] = [level] * (end - start)
    return levels


def _arcs(sentence: Sentence) -> list[Arc]:
    rows = zip(heads_of(sentence), sentence.words, strict=True)
    return [Arc(head, word, label_of(row[DEPREL])) for word, (head, row) in enumerate(rows, 1)]


def _roles(sentence: Sentence) -> list[Arc]:
    arcs = []
    for predicate, frame, arguments in (
        propositions_of(sentence) if has_frame_column(sentence) else ()
    ):
        arcs.append(Arc(ROOT, predicate, frame))
        arcs += (
            Arc(predicate, word, role) for word, role in arguments.items() if word != predicate
        )
    return arcs


def _corrections(arcs: list[Arc], gold: list[Arc]) -> list[Arc | None]:
    """The gold arc in place of each wrong one."""
    heads = np.reshape([arc.head for arc in gold + arcs], (2, -1))
    relations = relation_ids(arc.label for arc in gold + arcs)[:-1].reshape(2, -1)
    scored, _, labelled = judge_arcs(heads[0], relations[0], heads[1], relations[1])
    return [arc if wrong else None for arc, wrong in zip(gold, scored & ~labelled, strict=True)]
