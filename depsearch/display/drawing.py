"""What is drawn of a sentence, whatever it is drawn on."""

import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from depsearch.evaluation.arcs import judge_arcs, relation_ids
from depsearch.evaluation.sources import in_step
from depsearch.runtime.errors import DepsearchError
from depsearch.runtime.files import PathLike
from depsearch.treebank import DEPREL, FORM, MISC, ROOT, UPOS, Sentence, heads_of, label_of
from depsearch.treebank.columns import Treebank
from depsearch.treebank.misc import confidence_in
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
    confidence: float | None = None

    @property
    def caption(self) -> str:
        sure = [] if self.confidence is None else [f"{self.confidence:.2f}"]
        return " ".join([self.upos] * (self.upos != "_") + sure)


class Drawing(NamedTuple):
    title: str
    words: list[Word]
    second: str = "gold"  # what the words' other arcs are
    roles: Sequence[Arc] = ()  # from predicates; a frame is an arc from the root


def drawings(path: PathLike, gold: PathLike | None = None) -> Iterator[Drawing]:
    own = (sentence for sentence in read_open(path) if sentence.words)
    pairs = in_step(gold, path) if gold else ((sentence, None) for sentence in own)
    is_plain = True  # or else any further columns are declared, and no propositions
    for number, pair in enumerate(pairs, 1):
        sentence, reference = pair[::-1] if gold else pair
        assert sentence
        is_plain &= not any("global.columns" in line for _, line in sentence.others)
        drawing = drawing_of(sentence, sentence.sent_id or f"sentence {number}", reference)
        yield drawing._replace(roles=_roles(sentence)) if is_plain else drawing


def drawing_of(sentence: Sentence, title: str, gold: Sentence | None = None) -> Drawing:
    sentence.check_length(MAX_WORDS, "drawing")
    arcs = _arcs(sentence)
    wanted = _corrections(arcs, _arcs(gold)) if gold else [None] * len(arcs)
    words = [
        Word(row[FORM], row[UPOS], arc, right, confidence_in(row[MISC]))
        for row, arc, right in zip(sentence.words, arcs, wanted, strict=True)
    ]
    return Drawing(title, words)


def picked(
    every: Iterable[Drawing], names: Sequence[str], errors: bool, below: float | None
) -> Iterator[Drawing]:
    """Those that pass each test that was asked for. A name is a sent_id or a number."""
    missing, has_confidence = set(names), below is None
    for number, drawing in enumerate(every, 1):
        missing -= (own := {drawing.title, str(number)})
        sure = [word.confidence for word in drawing.words if word.confidence is not None]
        has_confidence |= bool(sure)
        if (
            (not names or not own.isdisjoint(names))
            and (not errors or any(word.gold for word in drawing.words))
            and (below is None or min(sure, default=1) < below)
        ):
            yield drawing
    if missing:
        raise DepsearchError(f"there is no sentence {min(missing)}")
    if not has_confidence:
        raise DepsearchError("--below needs a file from `parse --confidence`")


def of_suspects(
    treebank: Treebank, words: list[int], suspects: list[dict[str, Any]]
) -> Iterator[Drawing]:
    """Each one's annotated tree, with the proposed arc."""
    forms, tags, labels = (treebank.columns[column] for column in (FORM, UPOS, DEPREL))
    for word, suspect in zip(words, suspects, strict=True):
        start = word - suspect["id"] + 1
        end, own = treebank.starts[np.searchsorted(treebank.starts, word, "right")], []
        for i in range(start, end):
            arc = Arc(int(treebank.heads[i]), i - start + 1, labels[i])
            other = Arc(suspect["proposed"]["head"], arc.dependent, suspect["proposed"]["deprel"])
            own.append(Word(forms[i], tags[i], arc, other if i == word else None))
        yield Drawing(f"{suspect['sent_id']}, word {suspect['id']}", own, "proposed")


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
