"""Raw text as passages, which are segmented in order and made into rows where they are parsed."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import accumulate, pairwise

import numpy as np

from depsearch.runtime.errors import DepsearchError
from depsearch.treebank.documents import Reading
from depsearch.treebank.excerpts import BLANK_LINE, Cutter, Excerpt
from depsearch.treebank.segments import Segments
from depsearch.treebank.sentence import MAX_WORDS, NUMERALS, Sentence, too_long
from depsearch.treebank.spacing import NOTHING_AFTER, USUAL, attribute, joined, spaces_after

_BETWEEN = "\n\n"  # excerpts, which share a call of the segmenter
_ODD_SPACE = re.compile(r"[^\S ]")
_NO_SEGMENTS = Segments(np.zeros(0, int), np.zeros(0, int), np.zeros(0, int), {})


@dataclass(frozen=True)
class Segmented:
    """An excerpt, with its own part of the segments."""

    excerpt: Excerpt
    segments: Segments
    number: int  # the sent_id of its first sentence
    offsets: bool  # whether to write TokenRange

    def __iter__(self) -> Iterator[Sentence]:
        excerpt, words = self.excerpt, self.segments.words
        text, starts, ends = (
            excerpt.text,
            self.segments.starts.tolist(),
            self.segments.ends.tolist(),
        )
        if not starts:
            return
        forms = [text[start:end] for start, end in zip(starts, ends, strict=True)]
        gaps = [text[end:start] for end, start in zip(ends, [*starts[1:], None], strict=True)]
        cells = self._misc(forms, gaps, starts, ends)
        spaced = [form + " " if gap else form for form, gap in zip(forms, gaps, strict=True)]
        bounds = pairwise([0, *self.segments.sentences.tolist()])
        for number, (first, last) in enumerate(bounds, self.number):
            comments = self._opening(gaps[first - 1] if first else None, starts[0])
            comments += f"# sent_id = {number}", f"# text = {''.join(spaced[first:last]).rstrip()}"
            others = [(0, comment) for comment in comments]
            own_forms, own_cells = forms[first:last], cells[first:last]
            if words and (multiword := [i for i in range(first, last) if i in words]):
                others += _expand(own_forms, own_cells, {i - first: words[i] for i in multiword})
            if len(own_forms) > MAX_WORDS:
                raise DepsearchError(f"{excerpt.locate(starts[first])}: {too_long(MAX_WORDS)}")
            rows = [
                [NUMERALS[i], form, "_", "_", "_", "_", "_", "_", "_", cell]
                for i, (form, cell) in enumerate(zip(own_forms, own_cells, strict=True), 1)
            ]
            yield Sentence(f"{excerpt.document.source}, sentence {number}", 0, rows, others)

    def _misc(
        self, forms: list[str], gaps: list[str], starts: list[int], ends: list[int]
    ) -> list[str]:
        """Each token's MISC. The spaces inside `forms` are made plain, as they are noted there."""
        excerpt = self.excerpt
        cells = [USUAL.get(gap) or spaces_after(gap) for gap in gaps]
        if excerpt.closes and not (gaps[-1] or excerpt.document.is_last):
            cells[-1] = NOTHING_AFTER
        if starts[0]:
            cells[0] = joined(cells[0], attribute("SpacesBefore", excerpt.text[: starts[0]]))
        if not "".join(forms).isprintable():  # as no space is but the plain one
            for index, form in enumerate(forms):
                if _ODD_SPACE.search(form):
                    forms[index] = " ".join(form.split())
                    cells[index] = joined(cells[index], attribute("SpacesInToken", form))
        if not self.offsets:
            return cells
        return [
            joined(cell, f"TokenRange={excerpt.offset + start}:{excerpt.offset + end}")
            for cell, start, end in zip(cells, starts, ends, strict=True)
        ]

    def _opening(self, gap: str | None, indent: int) -> list[str]:
        """What a sentence starts, given the gap before it, or None for the excerpt's first."""
        excerpt = self.excerpt
        if gap is None:
            if not excerpt.offset:
                name = excerpt.document.id
                return [f"# newdoc id = {name}" if name else "# newdoc", "# newpar"]
            gap = excerpt.after_space + excerpt.text[:indent]
        return ["# newpar"] if BLANK_LINE.search(gap) else []


def _expand(
    forms: list[str], cells: list[str], words: dict[int, list[str]]
) -> list[tuple[int, str]]:
    """Put their words in the place of multiword tokens, and return the tokens' own lines."""
    lines, added = [], 0
    for index, parts in words.items():
        at, count = index + added, len(parts)
        lines.append((at, "\t".join([f"{at + 1}-{at + count}", forms[at], *"_" * 7, cells[at]])))
        forms[at : at + 1], cells[at : at + 1] = parts, ["_"] * count
        added += count - 1
    return lines


@dataclass(frozen=True)
class RawPassage:
    parts: list[Segmented]

    @property
    def text(self) -> str:
        return "".join(part.excerpt.text for part in self.parts)

    def __iter__(self) -> Iterator[Sentence]:
        for part in self.parts:
            yield from part


def raw_passages(
    readings: Iterable[Reading], cutter: Cutter, offsets: bool
) -> Iterator[RawPassage]:
    """Short documents share a passage. An empty passage says that a pipe's writer has paused."""
    number = 1
    for batch in _batches(readings, cutter):
        parts = []
        for excerpt, segments in zip(batch, _segments(batch, cutter), strict=True):
            parts.append(Segmented(excerpt, segments, number, offsets))
            ends_output = excerpt.closes and excerpt.document.is_last
            number = 1 if ends_output else number + len(segments.sentences)
        yield RawPassage(parts)


def _batches(readings: Iterable[Reading], cutter: Cutter) -> Iterator[list[Excerpt]]:
    batch: list[Excerpt] = []
    size = 0
    for document, pieces in readings:
        for excerpt in cutter.excerpts(document, pieces):
            if excerpt:
                batch.append(excerpt)
                size += len(excerpt.text) + len(_BETWEEN)
            if batch and (not excerpt or 4 * size >= 3 * cutter.size):
                yield batch
                batch, size = [], 0
            if not excerpt:
                yield []
    if batch:
        yield batch


def _segments(batch: list[Excerpt], cutter: Cutter) -> Iterator[Segments]:
    """Those of each excerpt, from one call."""
    text = "".join(excerpt.text + _BETWEEN for excerpt in batch)
    breaks = [*(match.start() for match in cutter.breaks.finditer(text)), len(text)]
    whole = cutter.segmenter(text, breaks, not cutter.lines) if text.strip() else _NO_SEGMENTS
    bases = [0, *accumulate(len(excerpt.text) + len(_BETWEEN) for excerpt in batch)]
    tokens = np.searchsorted(whole.starts, bases).tolist()
    sentences = np.searchsorted(whole.sentences, tokens, "right").tolist()
    multiword = sorted(whole.words)
    ranges = np.searchsorted(multiword, tokens).tolist()
    for i, (first, last) in enumerate(pairwise(tokens)):
        yield Segments(
            whole.starts[first:last] - bases[i],
            whole.ends[first:last] - bases[i],
            whole.sentences[sentences[i] : sentences[i + 1]] - first,
            {index - first: whole.words[index] for index in multiword[ranges[i] : ranges[i + 1]]},
        )
