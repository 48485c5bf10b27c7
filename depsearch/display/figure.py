"""Trees as one SVG figure, in pixels. With no font to measure, widths are estimates."""

import unicodedata
from collections.abc import Iterable
from itertools import accumulate
from math import ceil
from typing import Any, NamedTuple

from depsearch.display.drawing import is_right_to_left
from depsearch.display.layout import Arch, Layout
from depsearch.display.pages import page_of, write_page
from depsearch.runtime.errors import printable
from depsearch.runtime.files import PathLike
from depsearch.treebank import ROOT

FONT, SMALL_FONT = 16, 11
MARGIN, HEADING, LEVEL, WORD_ROW, WORD_GAP = 16, 24, 22, 44, 16
CORNER, ARROW = 8, 7
HEAD_OFFSET = 8  # arcs leave a word beside the arrow that enters it

_NOT_XML = {0xFFFE: r"\ufffe", 0xFFFF: r"\uffff"}  # besides the control characters


class Text(NamedTuple):
    text: str
    x: int  # its middle
    y: int  # its baseline
    width: int
    right_to_left: bool


class Curve(NamedTuple):
    kind: str
    line: str
    arrow: str
    label: Text


class Panel(NamedTuple):
    """One tree, with the origin at its top left."""

    title: str
    note: str
    words: list[tuple[str, Text, Text]]  # a kind, a form and a tag
    curves: list[Curve]
    width: int
    height: int


def write_figure(trees: Iterable[Layout], output: PathLike) -> None:
    write_page("trees.svg", output, **_values(trees))


def figure_of(tree: Layout) -> str:
    return page_of("trees.svg", **_values([tree]))


def _values(trees: Iterable[Layout]) -> dict[str, Any]:
    panels = list(map(_panel, trees))  # the first line must give the size of them all
    *tops, height = accumulate((panel.height for panel in panels), initial=0)
    width = max((panel.width for panel in panels), default=MARGIN)
    sizes = {"width": width, "height": height + MARGIN, "margin": MARGIN}
    return {
        "panels": zip(tops, panels, strict=True),
        "font": FONT,
        "small_font": SMALL_FONT,
        **sizes,
    }


def _panel(tree: Layout) -> Panel:
    *edges, end = accumulate(columns := _columns(tree), initial=MARGIN)
    middles = [edge + column // 2 for edge, column in zip(edges, columns, strict=True)]
    if tree.right_to_left:
        middles = [end + MARGIN - middle for middle in middles]
    above, below = (
        LEVEL * max((a.level for a in arcs), default=0)
        for arcs in (tree.arcs, tree.gold + tree.roles)
    )
    top = MARGIN + HEADING + above
    words = [
        (
            "wrong" if word.gold else "",
            _text(word.form, FONT, x, top + WORD_ROW // 2 - 2),
            _text(word.caption, SMALL_FONT, x, top + WORD_ROW - 8),
        )
        for word, x in zip(tree.words, middles, strict=True)
    ]
    curves = [_curve(arch, middles, top, -1) for arch in tree.arcs]
    curves += [_curve(arch, middles, top + WORD_ROW, 1) for arch in tree.gold + tree.roles]
    note = f"· {len(tree.gold)} wrong, with {tree.second} arcs dashed below" if tree.gold else ""
    title = _legible(tree.title)
    width = max(end, MARGIN + _width(title + note, FONT)) + MARGIN
    return Panel(title, note, words, curves, width, top + WORD_ROW + below + MARGIN // 2)


def _columns(tree: Layout) -> list[int]:
    """Each word's width, with room for a label between it and its neighbour."""
    widths = [
        max(_width(w.form, FONT), _width(w.caption, SMALL_FONT)) + WORD_GAP for w in tree.words
    ]
    for arc, _, _ in tree.arcs + tree.gold + tree.roles:
        room = _width(arc.label, SMALL_FONT) + HEAD_OFFSET + 2 * CORNER
        for word in arc[:2] if abs(arc.head - arc.dependent) == 1 else [arc.dependent]:
            if word != ROOT:
                widths[word - 1] = max(widths[word - 1], room)
    return widths


def _curve(arch: Arch, middles: list[int], base: int, outward: int) -> Curve:
    """An arc that stands on `base`: upward if `outward` is -1, and downward if it is 1."""
    arc, level, kind = arch
    start = end = middles[arc.dependent - 1]
    crest, neck = base + outward * level * LEVEL, base + outward * ARROW
    line = f"M{end} {crest}V{neck}"
    if arc.head != ROOT:
        way = 1 if middles[arc.head - 1] < end else -1
        start, shoulder = middles[arc.head - 1] + way * HEAD_OFFSET, crest - outward * CORNER
        line = (
            f"M{start} {base}V{shoulder}Q{start} {crest} {start + way * CORNER} {crest}"
            f"H{end - way * CORNER}Q{end} {crest} {end} {shoulder}V{neck}"
        )
    arrow = f"M{end} {base}L{end - ARROW / 2} {neck}h{ARROW}z"
    label = _text(arc.label, SMALL_FONT, (start + end) // 2, crest + SMALL_FONT // 3)
    return Curve(kind, line, arrow, label)


def _text(text: str, font: int, x: int, y: int) -> Text:
    return Text(_legible(text), x, y, _width(text, font), is_right_to_left(text))


def _legible(text: str) -> str:
    """XML has no way to write some characters, so they are shown as escapes."""
    return printable(text).translate(_NOT_XML)


def _width(text: str, font: int) -> int:
    return ceil(font * sum(map(_ems, _legible(text))))


def _ems(character: str) -> float:
    """On the wide side for the usual sans-serif fonts."""
    if unicodedata.category(character) in ("Mn", "Me", "Cf"):
        return 0
    if unicodedata.east_asian_width(character) in "WF" or character in "mwMW@%—…":
        return 1.05
    return 0.64 if character.isascii() and not character.isupper() else 0.8
