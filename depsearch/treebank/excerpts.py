"""Cutting a document of any length into excerpts of whole sentences, within bounded memory."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from depsearch.runtime.errors import DepsearchError
from depsearch.treebank.documents import Document
from depsearch.treebank.lines import BOM, MAX_LINE, line_breaks
from depsearch.treebank.segments import ZERO_WIDTH, Segmenting

MAX_UNSPLIT = 100_000  # characters of a line that is one sentence

_SPACES = "".join(filter(str.isspace, map(chr, range(0x3001)))) + ZERO_WIDTH
_INLINE = _SPACES.replace("\r", "").replace("\n", "")
_TOKEN = re.compile(f"[^{_SPACES}]")
_LINE_BREAK = re.compile(f"[\r\n][{_SPACES}]*")
BLANK_LINE = re.compile(f"[\r\n](?:(?<=\r)\n)?+[{_INLINE}]*+[\r\n][{_SPACES}]*")

_WINDOW = 2_500  # characters in which to look for a sentence's start first
_CONTEXT = 200  # and those that must follow it, for the segmenter to be trusted
_JOINER = "\u200d"


class Excerpt(NamedTuple):
    document: Document
    text: str = ""
    offset: int = 0  # in the document's characters
    line: int = 1
    after_space: str = ""  # that which ends the excerpt before it
    closes: bool = False  # its document

    def locate(self, position: int) -> str:
        return f"{self.document.source}:{self.line + line_breaks(self.text[:position])}"

    def split(self, cut: int) -> tuple["Excerpt", "Excerpt"]:
        head, rest = self.text[:cut], self.text[cut:]
        line, space = self.line + line_breaks(head), head[len(head.rstrip(_SPACES)) :]
        return self._replace(text=head), Excerpt(
            self.document, rest, self.offset + cut, line, space
        )


@dataclass(frozen=True)
class Cutter:
    segmenter: Segmenting
    lines: bool  # whether each line is one sentence
    size: int  # characters to gather before a cut

    @property
    def breaks(self) -> re.Pattern[str]:
        """What always ends a sentence, with all the space after it."""
        return _LINE_BREAK if self.lines else BLANK_LINE

    def excerpts(self, document: Document, pieces: Iterable[str]) -> Iterator[Excerpt | None]:
        """None says that the writer of a pipe has paused, and all that is complete has come."""
        rest, blank = Excerpt(document), 0
        for piece in pieces:
            paused, is_first = not piece, not (rest.offset or rest.text)
            rest = rest._replace(text=rest.text + piece.removeprefix(BOM * is_first))
            blank = 0 if _TOKEN.search(piece) else blank + len(piece)
            if blank > MAX_LINE:  # it would all have to go into one cell
                raise DepsearchError(
                    f"{rest.locate(len(rest.text) - blank)}: more than {MAX_LINE:,} characters of"
                    " white space in a row are past the limit"
                )
            is_due = paused or (not blank and len(rest.text) >= self.size)
            if is_due and (cut := self._cut(rest, paused)):
                head, rest = rest.split(cut)
                yield head
            if paused:
                yield None
        yield rest._replace(closes=True)

    def _cut(self, excerpt: Excerpt, paused: bool) -> int:
        """Where to cut, or 0 to wait for more. There is a token before the cut."""
        text = excerpt.text
        start, end = len(text) - len(text.lstrip(_SPACES)), len(text.rstrip(_SPACES))
        # Space at the very end may go on, and belongs in one cell unless someone is waiting.
        found = self.breaks.finditer(text, start, len(text) if paused else end)
        cut = max((match.end() for match in found), default=0)
        if cut or paused or end - start < self.size:
            return cut
        if not self.lines:
            return start + self._cut_in_paragraph(text[start:end])
        if end - start > MAX_UNSPLIT:
            raise DepsearchError(
                f"{excerpt.locate(start)}: a line of more than {MAX_UNSPLIT:,} characters is past"
                " the limit for one sentence; running text is `--input-format raw`"
            )
        return 0

    def _cut_in_paragraph(self, text: str) -> int:
        """The last sentence's start that is sure, or failing that a token's or a character's."""
        sure = max(len(text) - _CONTEXT, len(text) // 2)
        for base in (max(len(text) - _WINDOW, 0), 0):
            starts, _, sentences, _ = self.segmenter(text[base:], [len(text) - base])
            if cuts := [cut for cut in (base + starts[sentences[:-1]]).tolist() if cut <= sure]:
                return int(cuts[-1])
        if len(starts) > 1:
            return int(starts[1:][starts[1:] <= sure].max(initial=starts[1]))
        return next(
            (cut for cut in range(sure, 0, -1) if _may_part(*text[cut - 1 : cut + 1])), sure
        )


def _may_part(before: str, after: str) -> bool:
    return before != _JOINER and unicodedata.category(after) not in ("Mn", "Mc", "Me", "Cf", "Sk")
