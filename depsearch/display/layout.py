"""A tree as a row of words with arcs in levels, as both the page and the figure show it."""

from typing import NamedTuple

from depsearch.display.drawing import Arc, Drawing, Word, is_right_to_left, stack_up
from depsearch.treebank import ROOT, UNKNOWN


class Arch(NamedTuple):
    arc: Arc
    level: int
    kind: str  # "wrong", "gold", "role", or empty


class Layout(NamedTuple):
    title: str
    words: list[Word]
    second: str
    right_to_left: bool
    arcs: list[Arch]  # above the words
    gold: list[Arch]  # below them
    roles: list[Arch]  # likewise; a tree has either these or corrections


def lay_out(drawing: Drawing) -> Layout:
    words = drawing.words
    arcs = {word.arc: "wrong" if word.gold else "" for word in words if word.arc.head != UNKNOWN}
    gold = {word.gold: "gold" for word in words if word.gold}
    right_to_left = is_right_to_left("".join(word.form for word in words))
    stacks = (
        _stacked(each, len(words)) for each in (arcs, gold, dict.fromkeys(drawing.roles, "role"))
    )
    return Layout(drawing.title, words, drawing.second, right_to_left, *stacks)


def _stacked(kinds: dict[Arc, str], words: int) -> list[Arch]:
    """Short arcs lie under long ones, and arcs that cross never share a level."""
    inner = sorted((a for a in kinds if a.head != ROOT), key=lambda a: abs(a.head - a.dependent))
    spans = [(min(arc[:2]), max(arc[:2])) for arc in inner]
    levels = dict(zip(inner, stack_up(spans, words + 1), strict=True))
    top = 1 + max(levels.values(), default=0)
    return [Arch(arc, levels.get(arc, top), kind) for arc, kind in kinds.items()]
