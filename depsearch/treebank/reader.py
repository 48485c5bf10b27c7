"""The one reader, for CoNLL-U as editors, Windows and spreadsheets save it."""

import io
import re
from collections.abc import Iterator

from depsearch.errors import DepsearchError
from depsearch.files import PathLike, display_name, reading
from depsearch.treebank.sentence import COLUMNS, ID, MAX_WORDS, NUMERALS, Sentence, too_long

MAX_LINE = 1_000_000  # characters
MAX_SENTENCE = 10_000_000  # characters
MAX_OTHER_LINES = 50_000  # comments, ranges and empty nodes of one sentence

_CHUNK = 1 << 16
_BOM = "\ufeff"
_WIDTH = len(COLUMNS)
_ID = re.compile(r"(0|[1-9][0-9]{0,8})(?:([-.])[1-9][0-9]*)?")
_QUOTED = re.compile(r'"((?:[^"]|"")+)"')
_PLAIN_TEXT = "if this is plain text, one sentence a line, use `parse --input-format text`"


def read(path: PathLike) -> Iterator[Sentence]:
    """Stream the sentences of a CoNLL-U file. Comments that end it come as one without words."""
    source = display_name(path)
    tidy = _Tidier()
    sentence = Sentence(source, 1)
    words = sentence.words
    size = 0
    for first, text in _chunks(path):
        for number, line in enumerate(text.split("\n"), first):
            row = line.split("\t")
            # Nearly every line is the next word, clean; the rest take the careful way.
            if row[0] == NUMERALS[len(words) + 1] and len(row) == _WIDTH and all(row):
                if '"' in line:
                    row = tidy(line)
                words.append(row)
                if len(words) > MAX_WORDS:
                    raise DepsearchError(f"{source}:{number}: {too_long(MAX_WORDS)}")
            elif line and (row := tidy(line)):
                if cause := _add(sentence, row, "\t" in line):
                    raise DepsearchError(f"{source}:{number}: {cause}")
            elif words:
                yield sentence
                sentence, size = Sentence(source, number + 1), 0
                words = sentence.words
            else:
                sentence.line += 1
        size += len(text)
        if size > MAX_SENTENCE:
            raise DepsearchError(
                f"{sentence.locate()}: a sentence of more than {MAX_SENTENCE:,} characters"
                " is past the limit"
            )
    if words or sentence.others:
        yield sentence


def read_text(*paths: PathLike) -> Iterator[Sentence]:
    """Stream sentences from text that has one a line, with spaces between the words."""
    count = 0
    for path in paths:
        source = display_name(path)
        for number, line in numbered_lines(path):
            if line.startswith("1\t") and line.count("\t") == _WIDTH - 1:
                raise DepsearchError(f"{source}:{number}: is CoNLL-U; leave out --input-format")
            if forms := line.split():
                count += 1
                sentence = Sentence.of_forms(source, number, forms)
                sentence.others = [(0, f"# sent_id = {count}"), (0, f"# text = {' '.join(forms)}")]
                yield sentence


def numbered_lines(path: PathLike) -> Iterator[tuple[int, str]]:
    """The lines of any UTF-8 text, without their line ends and byte-order marks."""
    for first, text in _chunks(path):
        for number, line in enumerate(text.split("\n"), first):
            yield number, line.lstrip(_BOM)


def _chunks(path: PathLike) -> Iterator[tuple[int, str]]:
    """Runs of whole lines, without the last line end, each with its first line's number."""
    with reading(path) as stream:
        # Bad bytes are let in as surrogates, so that the message can name their line.
        lines = io.TextIOWrapper(stream, "utf-8", "surrogateescape")
        try:
            number = 1
            while text := lines.read(_CHUNK):
                text = (text + lines.readline(MAX_LINE + 1)).removesuffix("\n")
                if fault := _fault_in(text):
                    number += text.count("\n", 0, fault[0])
                    raise DepsearchError(f"{display_name(path)}:{number}: {fault[1]}")
                yield number, text
                number += text.count("\n") + 1
        finally:
            lines.detach()  # standard input is not ours to close


def _fault_in(text: str) -> tuple[int, str] | None:
    try:
        text.encode()
        position = text.find("\0")
    except UnicodeEncodeError as error:
        position = error.start
    if position >= 0:
        return position, (
            "not UTF-8 text; save it as UTF-8, or convert it from the encoding that it has,"
            " as in `iconv -f LATIN1 -t UTF-8`"
        )
    if len(text) - text.rfind("\n") - 1 > MAX_LINE:
        return len(text), f"a line of more than {MAX_LINE:,} characters is past the limit"
    return None


class _Tidier:
    """Turns a line into clean cells: none for a blank line or a header, one for a comment."""

    # Quotes are text, until a header row or a padded line shows that a spreadsheet added them.
    from_spreadsheet = False

    def __call__(self, line: str) -> list[str]:
        line = line.lstrip(_BOM)
        if line.startswith("#") and "\t" not in line:
            return [line]
        cells = line.split("\t") if "\t" in line else line.split()
        names = [cell.strip('" ').lower() for cell in cells[:2]]
        if names == ["id", "form"] or not line.strip():
            self.from_spreadsheet |= len(cells) >= _WIDTH
            return []
        if line.lstrip('" ').startswith("#"):
            if len(cells) < _WIDTH or "\t" not in line:
                return [_unquote(line).lstrip()]
            self.from_spreadsheet = True
            return ["\t".join(map(_unquote, cells)).rstrip("\t").lstrip()]
        if self.from_spreadsheet:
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
