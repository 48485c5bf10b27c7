"""A lemma is its form with three edits: to the start, to the end, and to the case."""

from difflib import SequenceMatcher
from enum import IntEnum
from itertools import takewhile
from operator import eq
from typing import NamedTuple

LONGEST = 40  # characters; a longer form is its own lemma


class Swap(NamedTuple):
    """At one end of a form."""

    old: str
    new: str


KEEP = Swap("", "")


class Casing(IntEnum):
    LOWER, TITLE, UPPER, AS_FORM = range(4)


def lowered(text: str) -> str:
    """As long as before."""
    return text.replace("İ", "i").lower()


def start_swap(form: str, lemma: str) -> Swap:
    """What comes before the stem, which is the longest stretch that the two share."""
    shared = _shared(form, lemma)
    if 2 * shared >= len(lemma):
        return KEEP
    i, j, size = SequenceMatcher(None, form, lemma).find_longest_match()
    return Swap(form[:i], lemma[:j]) if size > max(shared, 2) else KEEP


def end_swap(form: str, lemma: str) -> Swap:
    shared = _shared(form, lemma)
    return Swap(form[shared:], lemma[shared:])


def with_start(form: str, swap: Swap) -> str:
    return swap.new + form[len(swap.old) :]


def cased(lemma: str, form: str, casing: int) -> str:
    """`lemma` is in lower case. The letters that it shares with the form may be as they were."""
    if casing == Casing.LOWER:
        return lemma
    if casing == Casing.UPPER:
        return lemma.upper()
    shared = _shared(lowered(form), lemma)
    if casing == Casing.AS_FORM:
        return form[:shared] + lemma[shared:]
    return (form if shared else lemma)[:1].upper() + lemma[1:]


def _shared(a: str, b: str) -> int:
    """The length of their common start."""
    return sum(takewhile(bool, map(eq, a, b)))
