"""The one reader, for CoNLL-U as other tools, editors, Windows and spreadsheets save it.

A file is first cut into passages of whole sentences, which costs next to nothing. Splitting them
into rows can then be left to whichever thread, process or machine will use them.
"""

import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain

from depsearch.runtime.errors import DepsearchError
from depsearch.runtime.files import PathLike, check_intact, display_name
from depsearch.treebank.layout import BLANK, DECLARATION, Layout, layout_of
from depsearch.treebank.lines import BOM, chunks, numbered
from depsearch.treebank.sentence import COLUMNS, ID, MAX_WORDS, NUMERALS, Sentence, too_long

MAX_SENTENCE = 10_000_000  # characters
MAX_OTHER_LINES = 50_000  # comments, ranges and empty nodes of one sentence

_NEXT_ID = [*NUMERALS[1 : MAX_WORDS + 1], None]
_ID = re.compile(r"(0|[1-9][0-9]{0,8})(?:([-.])[1-9][0-9]*|\.0)?")  # a data frame writes 2.0
_UP_TO_LAST_BREAK = re.compile(
    rf'(?s:.*)^(?!{BOM}?[ "]*#|{BLANK}\n).*\n(?:#.*\n)*{BLANK}\n', re.MULTILINE
)
_MISPLACED = "global.columns comes inside a sentence"
_PLAIN_TEXT = (
    "if this is plain text, use `parse --input-format raw`; for one sentence a line, `lines`, or"
    " `--input-format text` if its words are split already"
)


def read(path: PathLike, open_ended: bool = False) -> Iterator[Sentence]:
    """Stream the sentences of a CoNLL-U file. Comments that belong to none come as an empty one."""
    found = passages(path, 1)
    if open_ended:
        found = (replace(p, layout=replace(p.layout, open_ended=True)) for p in found)
    return chain.from_iterable(found)


@dataclass(frozen=True)
class Passage:
    source: str
    line: int
    text: str
    layout: Layout  # as it is at the start

    def __iter__(self) -> Iterator[Sentence]:
        layout = self.layout
        (width, widest), plain = _clean_widths(layout), layout.is_plain
        sentence = Sentence(self.source, self.line, written=layout.written)
        detached = False  # whether a blank line has followed its comments
        words = sentence.words
        for number, line in numbered(self.line, self.text):
            cells = line.split("\t")
            # Nearly every line is the next word or a comment, clean; the rest take the careful way.
            if cells[0] == _NEXT_ID[len(words)] and width <= len(cells) <= widest and all(cells):
                words.append(cells if plain else layout.row(cells))
            elif (
                line[:2] == "# "
                and len(cells) == 1
                and plain
                and not (detached or "global.columns" in line)
                and len(sentence.others) < MAX_OTHER_LINES
            ):
                sentence.others.append((len(words), line))
            elif line and (tidy := layout.cells(line)):
                if isinstance(tidy, list):
                    cause = _add_row(sentence, tidy, layout, "\t" in line)
                else:
                    if detached and not words and "sent_id" in line and sentence.sent_id:
                        yield sentence  # one that is empty, rather than one cut off from its words
                        sentence = Sentence(self.source, number, written=layout.written)
                        words, detached = sentence.words, False
                    if "global.columns" in line and (declaration := DECLARATION.match(line)):
                        layout = layout.declaring(declaration)
                        if cause := _MISPLACED if words else layout.fault:
                            raise DepsearchError(f"{self.source}:{number}: {cause}")
                        (width, widest), plain = _clean_widths(layout), layout.is_plain
                        sentence.written = layout.written
                        tidy = " ".join([tidy, *map(str.upper, layout.added)])
                    cause = _add_other(sentence, tidy)
                if cause:
                    raise DepsearchError(f"{self.source}:{number}: {cause}")
            elif words:
                yield sentence
                sentence = Sentence(self.source, number + 1, written=layout.written)
                words, detached = sentence.words, False
            else:
                sentence.line += 1
                detached = bool(sentence.others)
        if words or sentence.others:
            yield sentence


def passages(path: PathLike, lines: int) -> Iterator[Passage]:
    """Cut a file between sentences, about every so many lines."""
    check_intact(path)  # or damage could pass for a fault in some sentence
    return passages_to_fill(path, lines, (), live=False)


def passages_to_fill(
    path: PathLike, lines: int, filled: tuple[int, ...], live: bool
) -> Iterator[Passage]:
    """Passages from the first moment on, for a caller that will write the `filled` columns.

    If `live`, a pipe is also cut where its writer pauses, and an empty passage then says so.
    """
    source, layout = display_name(path), None
    for start, text in _cuts(path, lines, live):
        if layout is None and not text:
            continue
        layout = layout or layout_of(text, filled)
        passage = Passage(source, start, text, layout)
        if len(text) > MAX_SENTENCE and not _UP_TO_LAST_BREAK.fullmatch(text):
            last = deque(passage, maxlen=1)  # a fault within it says more than its size does
            place = last[0].locate() if last else f"{source}:{start}"
            raise DepsearchError(
                f"{place}: a sentence of more than {MAX_SENTENCE:,} characters is past the limit"
            )
        yield passage
        for declaration in DECLARATION.finditer(text) if "global.columns" in text else ():
            layout = layout.declaring(declaration)


def _cuts(path: PathLike, lines: int, live: bool) -> Iterator[tuple[int, str]]:
    """Runs of whole sentences, each with its first line's number, until one is too long."""
    start, pending, size = 1, [""], 0
    for first, text in chunks(path, live):
        if paused := not text:
            first, text, pending = start, "".join(pending), []
        else:
            size += len(text)
        pending.append(text)
        due = paused or first + text.count("\n") - start >= lines or size > MAX_SENTENCE // 4
        if due and (whole := _UP_TO_LAST_BREAK.match(text)):
            pending[-1] = whole[0]
            yield start, "".join(pending)
            start, pending = first + whole[0].count("\n"), [text[whole.end() :]]
            size = len(pending[0])
        elif size > MAX_SENTENCE:
            break
        if paused:
            yield start, ""
    if size:
        yield start, "".join(pending)


def _clean_widths(layout: Layout) -> tuple[int, int]:
    """The least and the most cells of a line that its first cell can vouch for."""
    width = len(layout.names) if layout.names[:1] == COLUMNS[:1] else 0
    return width, MAX_SENTENCE if layout.open_ended and not layout.declared else width


def _add_row(sentence: Sentence, cells: list[str], layout: Layout, has_tabs: bool) -> str | None:
    """Add a word, a range or an empty node to its sentence, or say what is wrong with it."""
    count, width = len(sentence.words), len(layout.names)
    if {"id", "form"} <= {cell.lower() for cell in cells} and not _ID.fullmatch(cells[0]):
        return f"the columns must come in the order {' '.join(layout.names).upper()}"
    if len(cells) < width or (len(cells) > width and (layout.declared or not layout.open_ended)):
        hint = _hint(
            sentence, layout, has_tabs, f"columns are separated by tabs, and {_PLAIN_TEXT}"
        )
        hint = hint or ", as global.columns says" * layout.declared
        return f"{len(cells)} column{'s' * (len(cells) > 1)} where {width} are needed{hint}"
    row = layout.row(cells)
    given = row[ID].strip() if COLUMNS[ID] in layout.names else NUMERALS[count + 1]
    if not (match := _ID.fullmatch(given)):
        return f"`{given[:40]}` is not an ID{_hint(sentence, layout, has_tabs, _PLAIN_TEXT)}"
    if int(match[1]) != (count if match[2] == "." else count + 1):
        hint = ": a blank line may be missing" if count and int(match[1]) <= 1 else ""
        return f"ID {given} where {count + 1} was due{hint}"
    row[ID] = given if match[2] else match[1]
    if match[2]:
        return _add_other(sentence, "\t".join(row))
    sentence.words.append(row)
    return too_long(MAX_WORDS) if count == MAX_WORDS else None


def _hint(sentence: Sentence, layout: Layout, has_tabs: bool, otherwise: str) -> str:
    """What a line that is no row at all may be."""
    if has_tabs:
        return ""
    if sentence.others and not sentence.words:
        return "; the comment above may have been broken over two lines"
    return f"; {otherwise}" if layout.separator == "\t" else ""


def _add_other(sentence: Sentence, line: str) -> str | None:
    sentence.others.append((len(sentence.words), line))
    if len(sentence.others) > MAX_OTHER_LINES:
        return f"more than {MAX_OTHER_LINES:,} lines without a word are past a sentence's limit"
    return None
