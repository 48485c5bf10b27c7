"""The layout of Universal Propositions: CoNLL-U, a column of frames, and one for each predicate."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from depsearch.runtime.errors import DepsearchError
from depsearch.runtime.files import PathLike
from depsearch.treebank.reader import read
from depsearch.treebank.sentence import COLUMNS, FORM, Sentence, label_of
from depsearch.treebank.trees import preorder

FRAME = len(COLUMNS)
MAX_WORDS = 2_000  # each predicate adds a column
_UNANNOTATED = re.compile(r"#\s*propbank\s*=\s*no-up")
_SPAN = re.compile(r"# span [0-9]+ [0-9]+ \S+ =")


class Proposition(NamedTuple):
    """Words count from 1."""

    predicate: int
    frame: str
    arguments: dict[int, str]  # each one's head word, with its role


def read_open(path: PathLike) -> Iterator[Sentence]:
    """With any further columns."""
    return read(path, open_ended=True)


def is_annotated(sentence: Sentence) -> bool:
    return not any(_UNANNOTATED.match(line) for _, line in sentence.others)


def has_frame_column(sentence: Sentence) -> bool:
    return any(len(row) > FRAME for row in sentence.words)


def predicates_of(sentence: Sentence) -> list[int]:
    cells = [row[FRAME] if len(row) > FRAME else "_" for row in sentence.words]
    return [word for word, cell in enumerate(cells, 1) if cell != "_" and label_of(cell) != "_"]


def propositions_of(sentence: Sentence) -> list[Proposition]:
    """A spreadsheet drops empty cells at a row's end, so those count as `_`."""
    predicates = predicates_of(sentence)
    rows = [list(map(label_of, row[FRAME:])) for row in sentence.words]
    found = [Proposition(word, rows[word - 1][0], {}) for word in predicates]
    for word, row in enumerate(rows, 1):
        if set(row[1 + len(found) :]) - {"_"} or (
            word in predicates[-1:] and len(row) <= len(found)
        ):
            raise DepsearchError(
                f"{sentence.locate(word)}: {FRAME + len(row)} columns where"
                f" {FRAME + 1 + len(found)} are needed: ten, the frame, and one for each predicate"
            )
        for proposition, role in zip(found, row[1:], strict=False):
            if role not in ("_", "V"):
                proposition.arguments[word] = role
    return found


def fill(sentence: Sentence, propositions: list[Proposition]) -> None:
    """In place of any that the sentence had."""
    blanks = ["_"] * (1 + len(propositions))
    for row in sentence.words:
        row[FRAME:] = blanks
    for column, (predicate, frame, arguments) in enumerate(propositions, FRAME + 1):
        sentence.words[predicate - 1][FRAME] = frame
        for word, role in {predicate: "V", **arguments}.items():
            sentence.words[word - 1][column] = role
    sentence.others = [
        (at, line if line[0] == "#" else "\t".join(line.split("\t")[:FRAME] + blanks))
        for at, line in sentence.others
        if not _SPAN.match(line)
    ]


def add_spans(sentence: Sentence, heads: list[int], propositions: list[Proposition]) -> None:
    order, forms = preorder(heads)[1:], sentence.column(FORM)
    comments = []
    for predicate, _, arguments in propositions:
        for word, role in sorted(arguments.items()):
            text = " ".join(forms[i - 1] for i in span_of(heads, order, predicate, word))
            comments.append((0, f"# span {predicate} {word} {role} = {text}"))
    end = sum(not at and line[0] == "#" for at, line in sentence.others)
    sentence.others[end:end] = comments


def span_of(heads: list[int], order: list[int], predicate: int, argument: int) -> list[int]:
    """An argument's subtree, without the branch that holds the predicate."""
    branch, inside = predicate, {argument}
    while branch > 0 and heads[branch - 1] != argument:
        branch = heads[branch - 1]
    for word in order:
        if heads[word - 1] in inside and word != branch:
            inside.add(word)
    return sorted(inside)
