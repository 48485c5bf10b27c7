"""Trees for LaTeX's tikz-dependency, as a document whose figures can be copied out."""

from collections.abc import Iterable, Iterator

from depsearch.display.layout import Arch, Layout
from depsearch.runtime.errors import printable
from depsearch.runtime.files import PathLike, writing
from depsearch.treebank import ROOT

_OPENING = r"""\documentclass[multi=tree, border=6pt]{standalone}
\usepackage{iftex}
\ifPDFTeX \usepackage[T1]{fontenc} \else \usepackage{fontspec} \fi
\usepackage{tikz-dependency}
\newenvironment{tree}{}{}
\begin{document}
"""
# By number, since tikz-dependency takes \& to part its cells. Braces break up ligatures.
_ESCAPES = {ord(c): rf"{{\char{ord(c)}}}" for c in '\\{}$&#^_%~<>|"'} | {
    ord(c): f"{{{c}}}{{}}" for c in "-[],=`';:!?"
}
_STYLES = {
    "": "",
    "wrong": "edge style={red}, label style={text=red}, ",
    "gold": "edge below, edge style={green!50!black, dashed}, ",
    "role": "edge below, edge style={blue}, ",
}


def write_latex(trees: Iterable[Layout], output: PathLike) -> None:
    with writing(output) as stream:
        stream.write(_OPENING.encode())
        for tree in trees:
            stream.write("".join(f"{line}\n" for line in _lines(tree)).encode())
        stream.write(b"\\end{document}\n")


def _lines(tree: Layout) -> Iterator[str]:
    way = -1 if tree.right_to_left else 1
    column = [0, *range(1, len(tree.words) + 1)[::way]]
    yield f"% {printable(tree.title).replace('^', '')}"  # ^^M would end the comment
    yield r"\begin{tree}\begin{dependency}"
    yield r"  \begin{deptext}[column sep=1em]"
    for cells in ([w.form for w in tree.words], [w.caption for w in tree.words]):
        if any(cells):
            yield "    " + r" \& ".join(map(_escaped, cells[::way])) + r" \\"
    yield r"  \end{deptext}"
    yield from (_edge(arch, column) for arch in tree.arcs + tree.gold + tree.roles)
    yield r"\end{dependency}\end{tree}"


def _edge(arch: Arch, column: list[int]) -> str:
    (head, word, label), level, kind = arch
    if head == ROOT:
        height = rf"\deproot[{_STYLES[kind]}edge height={3 * level + 1}ex]"
        return f"  {height}{{{column[word]}}}{{{_escaped(label)}}}"
    height = rf"\depedge[{_STYLES[kind]}edge height={3 * level}ex]"
    return f"  {height}{{{column[head]}}}{{{column[word]}}}{{{_escaped(label)}}}"


def _escaped(text: str) -> str:
    return printable(text).translate(_ESCAPES)
