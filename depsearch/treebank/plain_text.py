"""Text with one sentence a line, and spaces between its words."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from depsearch.runtime.errors import DepsearchError
from depsearch.runtime.files import PathLike, display_name
from depsearch.treebank.lines import BOM, chunks, numbered
from depsearch.treebank.sentence import COLUMNS, Sentence

# A no-break space joins what is on its two sides. At a word's edge it joins nothing.
_WORD = re.compile(r"\S+(?:[\u00a0\u2007\u202f]+\S+)*")
# Two characters, so that "U.S." is not taken for one.
_STOP_ATTACHED = re.compile(r"\w\w[.!?][\"')\u2019\u201d\u00bb]*\Z")
_SAMPLE = 1_000  # lines


@dataclass(frozen=True)
class TextPassage:
    source: str
    line: int
    text: str
    earlier_lines: int  # of other files; a sent_id is a line's number in all the input

    def __iter__(self) -> Iterator[Sentence]:
        for number, line in numbered(self.line, self.text):
            line = line.lstrip(BOM)
            if line.startswith("1\t") and line.count("\t") == len(COLUMNS) - 1:
                raise DepsearchError(f"{self.source}:{number}: is CoNLL-U, not plain text")
            if forms := _WORD.findall(line):
                sentence = Sentence.of_forms(self.source, number, forms)
                sentence.others = [
                    (0, f"# sent_id = {self.earlier_lines + number}"),
                    (0, f"# text = {' '.join(forms)}"),
                ]
                yield sentence


def text_passages(paths: Iterable[PathLike], live: bool = False) -> Iterator[TextPassage]:
    lines = 0
    for path in paths:
        earlier = lines
        unsplit: list[bool] = []
        for first, text in chunks(path, live):
            if len(unsplit) < _SAMPLE:
                unsplit += map(_ends_unsplit, filter(str.strip, text.split("\n")))
                if 2 * sum(unsplit) > len(unsplit):
                    raise DepsearchError(
                        f"{display_name(path)}: most lines end in a word with its full stop"
                        " attached, but `--input-format text` needs spaces around punctuation."
                        " Use `--input-format lines` for one sentence a line, or"
                        " `--input-format raw` for running text"
                    )
            lines += text.count("\n")
            yield TextPassage(display_name(path), first, text, earlier)


def _ends_unsplit(line: str) -> bool:
    return bool(_STOP_ATTACHED.search(line.rstrip()[-8:]))
