"""Trees written to a file, in the format that its name asks for."""

import re
from collections.abc import Callable, Iterable
from pathlib import Path

from depsearch.display.drawing import Drawing
from depsearch.display.figure import write_figure
from depsearch.display.latex import write_latex
from depsearch.display.layout import lay_out
from depsearch.display.pages import write_page
from depsearch.runtime.compression import is_compressed
from depsearch.runtime.errors import DepsearchError
from depsearch.runtime.files import PathLike

# A date, or the long random ending of a temporary file, names no format.
_EXTENSION = re.compile(r"\.[a-z][a-z0-9]{0,7}$")


def writer_for(output: PathLike) -> Callable[[Iterable[Drawing], str], None]:
    """It takes the drawings and their title. A bad name is refused now, before any work."""
    name = Path(output).stem if is_compressed(output) else Path(output).name
    match _EXTENSION.findall(name.lower()):
        case [] | [".html" | ".htm"]:
            return lambda each, title: write_page(
                "trees.html", output, title=title, trees=map(lay_out, each)
            )
        case [".svg"]:
            return lambda each, _: write_figure(map(lay_out, each), output)
        case [".tex"]:
            return lambda each, _: write_latex(map(lay_out, each), output)
        case other:
            raise DepsearchError(
                f"{output}: trees are drawn as .html, .svg or .tex, not as {other[0]}"
            )
