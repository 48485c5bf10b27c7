"""Self-contained HTML. The templates escape all that they are given, and run no script."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from depsearch.display.drawing import Arc, Drawing, is_right_to_left, stack_up
from depsearch.runtime.files import PathLike, writing
from depsearch.treebank import ROOT, UNKNOWN

_TEMPLATES = Environment(
    loader=PackageLoader("depsearch.display"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def write_page(template: str, output: PathLike, **values: Any) -> None:
    with writing(output) as stream:
        page = _TEMPLATES.get_template(template).stream(values)
        page.enable_buffering(1000)
        page.dump(stream, "utf-8", "replace")


def write_trees(drawings: Iterable[Drawing], source: PathLike, output: PathLike) -> None:
    write_page("trees.html", output, title=Path(source).name, trees=map(_lay_out, drawings))


def _lay_out(drawing: Drawing) -> dict[str, Any]:
    words = drawing.words
    return {
        "drawing": drawing,
        "direction": "rtl" if is_right_to_left("".join(word.form for word in words)) else "ltr",
        "arcs": _with_levels([word.arc for word in words if word.arc.head != UNKNOWN], len(words)),
        "gold": _with_levels([word.gold for word in words if word.gold], len(words)),
    }


def _with_levels(arcs: list[Arc], words: int) -> list[tuple[Arc, int]]:
    """Short arcs lie under long ones, and arcs that cross never share a level."""
    inner = sorted((a for a in arcs if a.head != ROOT), key=lambda a: abs(a.head - a.dependent))
    levels = stack_up([(min(arc[:2]), max(arc[:2])) for arc in inner], words + 1)
    top = 1 + max(levels, default=0)
    return [*zip(inner, levels, strict=True), *((arc, top) for arc in arcs if arc.head == ROOT)]
