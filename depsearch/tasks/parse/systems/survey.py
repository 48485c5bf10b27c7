"""The oracles' working space: where a configuration has each word, and the words that it awaits.

It is brought up to date by the difference from the configuration last surveyed, so that an
oracle's time does not grow with the sentence.
"""

from typing import NamedTuple

import numpy as np

from depsearch.runtime.arrays import Ints
from depsearch.runtime.jit import helper, inline
from depsearch.tasks.parse.systems.configuration import (
    DEPTH,
    LENGTH,
    NEXT,
    RETURNED,
    allocate,
    buffer,
    copy,
    has_head,
    shared,
    stack,
    start,
)
from depsearch.tasks.parse.systems.gold import Gold
from depsearch.treebank import ROOT, UNKNOWN

TABLE_SIDE = 32  # the most stack items, and reduced buffer items, of arc-standard's exact oracle

GONE, IN_BUFFER, ON_STACK, ATTACHED = range(4)  # ATTACHED: on the stack, with a head


class Survey(NamedTuple):
    seen: Ints  # the configuration that the next three describe
    place: Ints
    behind: Ints  # gold dependents that are on the stack, still headless
    ahead: Ints  # gold dependents that are in the buffer
    scratch: Ints  # [3, words]
    table: Ints  # for arc-standard

    @staticmethod
    def allocate(longest: int) -> "Survey":
        place, behind, ahead = np.zeros((3, longest + 1), np.int32)
        scratch = np.zeros((3, longest + 8), np.int32)
        table = np.zeros((TABLE_SIDE + 1, 2 * TABLE_SIDE + 2), np.int32)
        return Survey(allocate(longest), place, behind, ahead, scratch, table)


@helper
def clear(survey: Survey, length: int) -> None:
    """For a new sentence: describe its final configuration, in which every word is gone."""
    for word in range(length + 1):
        survey.place[word] = GONE
        survey.behind[word] = survey.ahead[word] = 0
    start(survey.seen, 0, length)
    survey.seen[NEXT] = length + 1


@helper
def update(survey: Survey, gold: Gold, c: Ints) -> None:
    seen = survey.seen
    depth, returned = shared(c, seen)
    for i in range(seen[DEPTH] - depth):
        _move(survey, gold, stack(seen, i), GONE)
    for i in range(seen[RETURNED] - returned):
        _move(survey, gold, buffer(seen, i), GONE)
    for word in range(min(c[NEXT], seen[NEXT]), max(c[NEXT], seen[NEXT])):
        _move(survey, gold, word, IN_BUFFER if word >= c[NEXT] else GONE)
    for i in range(c[DEPTH] - depth):
        _move(survey, gold, stack(c, i), ATTACHED if has_head(c, i) else ON_STACK)
    for i in range(c[RETURNED] - returned):
        _move(survey, gold, buffer(c, i), IN_BUFFER)
    copy(c, seen)


@inline
def _move(survey: Survey, gold: Gold, word: int, place: int) -> None:
    head, old = gold.heads[word], survey.place[word]
    survey.place[word] = place
    if head != UNKNOWN:
        survey.behind[head] += int(place == ON_STACK) - int(old == ON_STACK)
        survey.ahead[head] += int(place == IN_BUFFER) - int(old == IN_BUFFER)


@inline
def head_place(survey: Survey, gold: Gold, word: int) -> int:
    """Where a word's gold head is. The root and an unknown head are nowhere: GONE."""
    return int(survey.place[max(gold.heads[word], ROOT)])


@inline
def is_free(survey: Survey, gold: Gold, word: int) -> bool:
    """Whether every head is as good as another for a word: its own is unknown or gone."""
    return bool(gold.heads[word] != ROOT and head_place(survey, gold, word) == GONE)


@helper
def orphans(survey: Survey) -> int:
    """The headless words whose gold head is gone."""
    count = 0
    for word in range(1, survey.seen[LENGTH] + 1):
        if survey.place[word] == GONE:
            count += survey.behind[word] + survey.ahead[word]
    return count
