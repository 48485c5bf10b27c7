"""How a file's lines hold their cells: which columns, between what, and in quotes or not.

Whatever the layout, a row comes out as the ten standard cells and then any others.
"""

import csv
import re
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import dropwhile, takewhile

from depsearch.treebank.lines import BOM
from depsearch.treebank.sentence import COLUMNS, DEPREL, FORM, HEAD, ID

DECLARATION = re.compile(rf'^{BOM}?[ "]*# *global\.columns *=(.*)', re.MULTILINE)
BLANK = rf'{BOM}?(?:[^\S\n]|""|[,;])*'  # a line between sentences, in any layout

_SHORT = COLUMNS[: DEPREL + 1]
_SAMPLE = 1 << 14  # characters
_QUOTED = re.compile(r'"((?:[^"]|"")*)"')
_HEADER = re.compile(rf'{BOM}? *"?ID"?[\s,;]+"?FORM\b', re.IGNORECASE)
_COMMENT = re.compile(rf'{BOM}?[ "]*#')
_SEPARATOR = re.compile(r' *"?[0-9][-.0-9]*"? *([,;])[^\t]*')
_NUMBER = re.compile(r"-?[0-9]+(?:\.0)?")
_UNPADDED = re.compile(r"^[^\t\n]*\n", re.MULTILINE)


@dataclass(frozen=True)
class Layout:
    names: tuple[str, ...] = COLUMNS
    declared: bool = False  # by `# global.columns`, as in CoNLL-U Plus; if so, it is written back
    separator: str = "\t"
    quoted: bool = False  # by a spreadsheet; if so, quotes around a cell are not part of it
    filled: tuple[int, ...] = ()  # the columns that are to be written, even if they were not there
    open_ended: bool = False  # whether a row may go on past the named columns

    def declaring(self, declaration: re.Match[str]) -> "Layout":
        names = re.findall(r'[^\s,;"]+', declaration[1].lower())
        return replace(self, names=tuple(names), declared=True)

    @property
    def fault(self) -> str | None:
        if COLUMNS[FORM] not in self.names:
            return "global.columns names no FORM column"
        if len(set(self.names)) < len(self.names):
            return "global.columns names a column twice"
        return None

    @cached_property
    def added(self) -> tuple[str, ...]:
        return tuple(COLUMNS[index] for index in self.filled if COLUMNS[index] not in self.names)

    @property
    def written_names(self) -> tuple[str, ...]:
        return self.names + self.added if self.declared else COLUMNS

    @cached_property
    def written(self) -> tuple[int, ...] | None:
        """The cells of a row to write, unless that is all of them in order."""
        if self.written_names == self._row_names:
            return None
        return tuple(map(self._row_names.index, self.written_names))

    @property
    def is_plain(self) -> bool:
        """Whether a line's cells are a row as they stand."""
        return self.names == self._row_names and self.separator == "\t" and not self.quoted

    def row(self, cells: list[str]) -> list[str]:
        """The row of a line's cells, which are no fewer than the names."""
        if self.quoted or (self._id_is_first and _QUOTED.fullmatch(cells[0])):
            cells = list(map(_unquote, cells))
        further = [cell or "_" for cell in cells[len(self.names) :]]
        cells.append("_")
        return [cells[place] or "_" for place in self._places] + further

    def cells(self, line: str) -> str | list[str]:
        """A comment, or else a line's cells: none for a blank line or a header."""
        line = line.lstrip(BOM)
        if self.separator != "\t" and "\t" not in line:
            line = self._with_tabs(line)
        if line.startswith("#") and "\t" not in line:
            return line
        if not line.replace('""', "").strip():
            return []
        cells, width = line.split("\t") if "\t" in line else line.split(), len(self.names)
        if _COMMENT.match(line) and (self._id_is_first or line.count("\t") != width - 1):
            if line.count("\t") < width - 1:
                return _unquote(line).lstrip('" ')
            return "\t".join(map(_unquote, cells)).rstrip("\t").lstrip('" ')
        if _HEADER.match(line):
            names = [cell.strip('" ').lower() for cell in cells]
            if all(self.names.index(n) == i for i, n in enumerate(names) if n in self.names):
                return []
        while len(cells) > width and not _unquote(cells[-1]).strip():
            cells.pop()
        return cells

    def _with_tabs(self, line: str) -> str:
        if line.startswith("#"):  # it loses its padding, but not its own commas
            bare = line.rstrip(f"{self.separator} ")
            return bare if line.count(self.separator, len(bare)) > 1 else line
        try:
            rows = csv.reader([line], delimiter=self.separator, skipinitialspace=True)
            return "\t".join(next(rows, []))
        except csv.Error:  # and the row will lack columns
            return line

    @cached_property
    def _id_is_first(self) -> bool:
        return self.names[0] == COLUMNS[ID]

    @cached_property
    def _row_names(self) -> tuple[str, ...]:
        return COLUMNS + tuple(name for name in self.names if name not in COLUMNS)

    @cached_property
    def _places(self) -> list[int]:
        return [self.names.index(name) if name in self.names else -1 for name in self._row_names]


def layout_of(text: str, filled: tuple[int, ...]) -> Layout:
    """The layout that the start of a file shows."""
    text = text[:_SAMPLE]
    layout, lines = Layout(filled=filled), text.split("\n")[:-1]
    blank = re.compile(BLANK).fullmatch
    lines = [line for line in lines if not (_COMMENT.match(line) or _HEADER.match(line))]
    rows = list(takewhile(lambda line: not blank(line), dropwhile(blank, lines)))
    declaration = DECLARATION.search(text, 0, text.find(f"{rows[0]}\n") if rows else len(text))
    if declaration and not layout.declaring(declaration).fault:
        layout = layout.declaring(declaration)
    width = len(layout.names)
    match = _SEPARATOR.fullmatch(rows[0].lstrip(BOM)) if rows else None
    if match and rows[0].count(match[1]) >= min(width, len(_SHORT)) - 1:
        layout = replace(layout, separator=match[1])
    else:  # a spreadsheet pads blank lines and comments to the table's width
        padded = "\t" * (width - 1) + "\n" in text and not _UNPADDED.search(text.rstrip("\n"))
        layout = replace(layout, quoted=padded or bool(_HEADER.match(text)))
    is_table = layout.separator != "\t" or all("\t" in row for row in rows)
    if is_table and not layout.declared and _is_short(list(map(layout.cells, rows))):
        return replace(layout, names=_SHORT)
    return layout


def _is_short(rows: list[str | list[str]]) -> bool:
    """Whether a sentence has eight columns, and the two that it lacks are the last two."""
    if {len(row) for row in rows} != {len(_SHORT)}:
        return False
    columns = [
        {_unquote(cell) for cell in column} - {"_", ""} for column in zip(*rows, strict=True)
    ]
    numeric = [bool(cells) and all(map(_NUMBER.fullmatch, cells)) for cells in columns]
    return numeric[HEAD] or not (columns[HEAD] or any(numeric[FORM + 2 :]))


def _unquote(cell: str) -> str:
    quoted = _QUOTED.fullmatch(cell)
    return quoted[1].replace('""', '"') if quoted else cell
