"""The one reader, for CoNLL-U as editors, Windows and spreadsheets save it.

A file is first cut into passages of whole sentences, which costs next to nothing. Splitting them
into rows can then be left to whichever thread, process or machine will use them.
"""

import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

from depsearch.runtime.errors import DepsearchError
from depsearch.runtime.files import PathLike, check_intact, display_name
from depsearch.treebank.lines import BOM, chunks, numbered
from depsearch.treebank.sentence import COLUMNS, ID, MAX_WORDS, NUMERALS, Sentence, too_long

MAX_SENTENCE = 10_000_000  # characters
MAX_OTHER_LINES = 50_000  # comments, ranges and empty nodes of one sentence

_WIDTH = len(COLUMNS)
_NEXT_ID = [*NUMERALS[1 : MAX_WORDS + 1], None]
_ID = re.compile(r"(0|[1-9][0-9]{0,8})(?:([-.])[1-9][0-9]*)?")
_QUOTED = re.compile(r'"((?:[^"]|"")*)"')
_HEADER = re.compile(rf'{BOM}? *"?ID"?\s+"?FORM\b', re.IGNORECASE)
_UP_TO_LAST_BREAK = re.compile(
    rf'(?s:.*)^{BOM}?[ "]*[0-9].*\n(?:#.*\n)*{BOM}?(?:[^\S\n]|"")*\n', re.MULTILINE
)
_UNPADDED = re.compile(r"^[^\t\n]*\n", re.MULTILINE)
_PLAIN_TEXT = "if this is plain text, one sentence a line, use `parse --input-format text`"


def read(path: PathLike) -> Iterator[Sentence]:
    """Stream the sentences of a CoNLL-U file. Comments that belong to none come as an empty one."""
    check_intact(path)  # or damage could pass for a fault in some sentence
    return chain.from_iterable(passages(path, 1))


@dataclass(frozen=True)
class Passage:
    source: str
    line: int
    text: str
    from_spreadsheet: bool  # if so, quotes around a cell are not part of it

    def __iter__(self) -> Iterator[Sentence]:
        sentence = Sentence(self.source, self.line)
        detached = False  # whether a blank line has followed its comments
        words = sentence.words
        for number, line in numbered(self.line, self.text):
            row = line.split("\t")
            # Nearly every line is the next word, clean; the rest take the careful way.
            if row[0] == _NEXT_ID[len(words)] and len(row) == _WIDTH and all(row):
                words.append(_tidy(line, True) if self.from_spreadsheet else row)
            elif line and (row := _tidy(line, self.from_spreadsheet)):
                if detached and not words and "sent_id" in line and sentence.sent_id:
                    yield sentence  # one that is empty, rather than one cut off from its words
                    sentence, detached = Sentence(self.source, number), False
                    words = sentence.words
                if cause := _add(sentence, row, "\t" in line):
                    raise DepsearchError(f"{self.source}:{number}: {cause}")
            elif words:
                yield sentence
                sentence, detached = Sentence(self.source, number + 1), False
                words = sentence.words
            else:
                sentence.line += 1
                detached = bool(sentence.others)
        if words or sentence.others:
            yield sentence


def passages(path: PathLike, lines: int) -> Iterator[Passage]:
    """Cut a file between sentences, about every so many lines."""
    source, start, pending, size, from_spreadsheet = display_name(path), 1, [], 0, False
    for first, text in chunks(path):
        if first == 1:  # a spreadsheet pads blank lines and comments to the table's width
            padded = "\t" * (_WIDTH - 1) + "\n" in text and not _UNPADDED.search(text.rstrip("\n"))
            from_spreadsheet = padded or bool(_HEADER.match(text))
        pending.append(text)
        size += len(text)
        due = first + text.count("\n") - start >= lines or size > MAX_SENTENCE // 4
        if due and (whole := _UP_TO_LAST_BREAK.match(text)):
            pending[-1] = whole[0]
            yield Passage(source, start, "".join(pending), from_spreadsheet)
            start, pending = first + whole[0].count("\n"), [text[whole.end() :]]
            size = len(pending[0])
        elif size > MAX_SENTENCE:
            # A fault within it says more than its size does.
            last = deque(Passage(source, start, "".join(pending), from_spreadsheet), maxlen=1)
            place = last[0].locate() if last else f"{source}:{start}"
            raise DepsearchError(
                f"{place}: a sentence of more than {MAX_SENTENCE:,} characters is past the limit"
            )
    if size:
        yield Passage(source, start, "".join(pending), from_spreadsheet)


def _tidy(line: str, from_spreadsheet: bool) -> list[str]:
    """A line's clean cells: none for a blank line or a header, and one for a comment."""
    line = line.lstrip(BOM)
    if line.startswith("#") and "\t" not in line:
        return [line]
    if not line.replace('""', "").strip():
        return []
    cells = line.split("\t") if "\t" in line else line.split()
    if _HEADER.match(line):
        names = [cell.strip('" ').lower() for cell in cells]
        if all(COLUMNS.index(name) == i for i, name in enumerate(names) if name in COLUMNS):
            return []
    if line.lstrip('" ').startswith("#"):
        if line.count("\t") < _WIDTH - 1:
            return [_unquote(line).lstrip('" ')]
        return ["\t".join(map(_unquote, cells)).rstrip("\t").lstrip('" ')]
    if from_spreadsheet or _QUOTED.fullmatch(cells[ID]):
        cells = list(map(_unquote, cells))
    while len(cells) > _WIDTH and not cells[-1].strip():
        cells.pop()
    cells[ID] = cells[ID].strip()
    return [cell or "_" for cell in cells]


def _unquote(cell: str) -> str:
    quoted = _QUOTED.fullmatch(cell)
    return quoted[1].replace('""', '"') if quoted else cell


def _add(sentence: Sentence, row: list[str], has_tabs: bool) -> str | None:
    """Add a tidy row to its sentence, or say what is wrong with it."""
    count = len(sentence.words)
    if not row[ID].startswith("#"):
        hint = "" if has_tabs else f"; {_PLAIN_TEXT}"
        if {"id", "form"} <= {cell.lower() for cell in row} and not _ID.fullmatch(row[ID]):
            return f"the columns must come in the order {' '.join(COLUMNS).upper()}"
        if len(row) != _WIDTH:
            hint = hint and f"; columns are separated by tabs, and {_PLAIN_TEXT}"
            return f"{len(row)} column{'s' * (len(row) > 1)} where {_WIDTH} are needed{hint}"
        if not (match := _ID.fullmatch(row[ID])):
            return f"`{row[ID][:40]}` is not an ID{hint}"
        if int(match[1]) != (count if match[2] == "." else count + 1):
            hint = ": a blank line may be missing" if count and int(match[1]) <= 1 else ""
            return f"ID {row[ID]} where {count + 1} was due{hint}"
        if not match[2]:
            sentence.words.append(row)
            return too_long(MAX_WORDS) if count == MAX_WORDS else None
    sentence.others.append((count, "\t".join(row)))
    if len(sentence.others) > MAX_OTHER_LINES:
        return f"more than {MAX_OTHER_LINES:,} lines without a word are past a sentence's limit"
    return None
