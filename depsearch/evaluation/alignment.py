"""A system's words beside gold's: which match, which count, and whose arcs are right."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from depsearch.evaluation.annotation import Annotation, read_annotations
from depsearch.evaluation.arcs import ANY, judge_arcs
from depsearch.evaluation.columns import BLANK
from depsearch.evaluation.matching import UNMATCHED, match_words
from depsearch.evaluation.schemes import follows_ud, is_punctuation, universal
from depsearch.evaluation.sources import in_step
from depsearch.evaluation.text import Text, shared_text
from depsearch.runtime.arrays import Bools, Ints, offsets
from depsearch.runtime.errors import DepsearchError
from depsearch.treebank import DEPREL, FORM, ROOT, UNKNOWN, UPOS
from depsearch.treebank.sources import Trees

__all__ = ["Alignment", "Side", "align", "in_step", "universal"]


class Side(NamedTuple):
    """One file's words."""

    annotation: Annotation
    starts: Ints  # the character at which each lies, and then the text's length
    labels: Ints  # a gold `_` has taken the label of the system's word
    kept: Bools  # not punctuation that was left out
    scored: Bools  # kept, and gold gives a head there


@dataclass(frozen=True)
class Alignment:
    """The arrays have one entry a gold word."""

    gold: Side
    system: Side
    ud: bool  # whether gold has UD's relations
    partners: Ints  # its system word, or UNMATCHED
    attached: Bools
    labelled: Bools

    @property
    def relations(self) -> list[str]:
        return self.gold.annotation.values[DEPREL]

    @property
    def matched(self) -> Bools:
        return np.not_equal(self.partners, UNMATCHED)

    def beside_gold(self, values: Ints) -> Ints:
        """For each gold word, the value that its system word has."""
        return _taken(values, self.partners)

    def agree(self, column: int) -> Bools:
        theirs = self.beside_gold(self.system.annotation.cells[column])
        return np.equal(self.gold.annotation.cells[column], theirs)


def align(
    gold: Trees,
    systems: Sequence[Trees],
    punctuation: bool = True,
    subtypes: bool = False,
) -> list[Alignment]:
    """Each system with gold. All are read in one pass, so that any of them may be a pipe."""
    reference, *others = read_annotations(gold, systems, subtypes)
    if not len(reference.lengths):
        raise DepsearchError(f"{reference.name}: holds no sentences")
    ud = follows_ud(reference.values[DEPREL], reference.cells[DEPREL])
    kept = np.ones(len(reference.heads), bool) if punctuation else ~_punctuation(reference, ud)
    if not (kept & (reference.heads != UNKNOWN)).any():
        raise DepsearchError(f"{reference.name}: no word has a HEAD to be scored against")
    return [_align(*shared_text(reference, other), kept, ud) for other in others]


def _align(ours: Text, theirs: Text, kept: Bools, ud: bool) -> Alignment:
    gold, system = ours.annotation, theirs.annotation
    partners = match_words(ours, theirs)
    origins = np.full(len(system.heads), UNMATCHED, np.int32)  # the other way round
    origins[partners[partners != UNMATCHED]] = np.flatnonzero(partners != UNMATCHED)
    carry = _Carrier.of(ours, theirs, origins)
    if (unparsed := carry(gold.heads != UNKNOWN) & (system.heads == UNKNOWN)).any():
        place = system.locate(int(unparsed.argmax()))
        raise DepsearchError(f"{place}: HEAD is `_`; has this file been parsed?")

    # The system's heads, as gold numbers its words.
    heads = _taken(system.parents, partners)
    numbers = np.where(origins == UNMATCHED, UNMATCHED, origins + 1)
    heads[heads > ROOT] = numbers[heads[heads > ROOT] - 1]
    wanted, given = gold.cells[DEPREL], _taken(system.cells[DEPREL], partners)
    scored, attached, labelled = judge_arcs(
        np.where(kept, gold.parents, UNKNOWN), np.where(wanted == BLANK, ANY, wanted), heads, given
    )
    labels = np.where((wanted == BLANK) & (given != UNMATCHED), given, wanted)
    return Alignment(
        Side(gold, ours.starts, labels, kept, scored),
        Side(system, theirs.starts, system.cells[DEPREL], carry(kept), carry(scored)),
        ud, partners, attached, labelled,
    )  # fmt: skip


class _Carrier(NamedTuple):
    """Carries a mark from gold's words to the system's, so that only gold decides what counts.

    A word that matches none is marked if any gold word that it overlaps is.
    """

    origins: Ints
    firsts: Ints  # for each unmatched system word, the run of gold words that it overlaps
    ends: Ints

    @classmethod
    def of(cls, gold: Text, system: Text, origins: Ints) -> "_Carrier":
        strays = np.flatnonzero(origins == UNMATCHED)
        firsts = np.searchsorted(gold.ends, system.starts[strays], "right")
        return cls(origins, firsts, np.searchsorted(gold.starts, system.ends[strays]))

    def __call__(self, marks: Bools) -> Bools:
        carried, before = marks.take(self.origins, mode="clip"), offsets(marks)
        carried[self.origins == UNMATCHED] = before[self.ends] > before[self.firsts]
        return carried


def _taken(values: Ints, indices: Ints) -> Ints:
    return np.where(indices == UNMATCHED, UNMATCHED, values.take(indices, mode="clip"))


def _punctuation(gold: Annotation, ud: bool) -> Bools:
    @cache
    def test(form: int, tag: int, label: int) -> bool:
        return is_punctuation(
            gold.text_of(FORM, form), gold.text_of(UPOS, tag), gold.text_of(DEPREL, label), ud
        )

    return np.fromiter(map(test, *(gold.cells[each].data for each in (FORM, UPOS, DEPREL))), bool)
