"""Trees written to a file, in the format that its name asks for."""

import re
from collections.abc import Iterable
from pathlib import Path

from depsearch.display.drawing import Drawing
from depsearch.display.figure import write_figure
from depsearch.display.layout import lay_out
from depsearch.display.pages import write_page
from depsearch.runtime.compression import is_compressed
from depsearch.runtime.errors import DepsearchError
from depsearch.runtime.files import PathLike

# A date, or the long random ending of a temporary file, names no format.
_EXTENSION = re.compile(r"\.[a-z][a-z0-9]{0,7}$")


def write_trees(drawings: Iterable[Drawing], source: PathLike, output: PathLike) -> None:
    title, trees = Path(source).name, map(lay_out, drawings)
    name = Path(output).stem if is_compressed(output) else Path(output).name
    match _EXTENSION.findall(name.lower()):
        case [] | [".html" | ".htm"]:
            write_page("trees.html", output, title=title, trees=trees)
        case [".svg"]:
            write_figure(trees, output)
        case [other]:
            raise DepsearchError(f"{output}: trees are drawn as .html or .svg, not as {other}")
