"""Easy-first parsing (Goldberg and Elhadad 2010), with the oracle of Goldberg and Nivre (2013).

A state lists the words that have no head yet. An action joins two neighbours and takes the
dependent off the list; its place is that of the left one. The last word left is the root.

The list holds WINDOW words at most, and takes in another as one leaves. So time is linear, and in a
sentence that fits, the best action anywhere goes first.
"""

from typing import NamedTuple

import numpy as np

from depsearch.network.scorer import KINDS
from depsearch.runtime.arrays import Floats, Ints, Real
from depsearch.runtime.jit import helper, inline, methods
from depsearch.tasks.parse.cues import CUES, FOCUS, of_focus
from depsearch.tasks.parse.head_selection import REACH, probability
from depsearch.tasks.parse.labels import Labels, losses_by_label
from depsearch.tasks.parse.systems.configuration import NONE
from depsearch.tasks.parse.systems.system import LEFT, RIGHT
from depsearch.treebank import ROOT, UNKNOWN

WINDOW = 100
SIZE, NEXT, LENGTH, OFFSET, HEADER = range(5)
# An entry: its word, and by head selection, its dependents still to come and its heads now gone.
WORD, AWAITED, LOST, ENTRY = range(4)
_ONE = np.float32(1 << 16)  # those two are in fixed point


@methods
class Pending(NamedTuple):
    arcs: Floats  # head selection's
    starts: Ints
    state_size: int
    most_actions: int
    steps_per_word: int = 1

    def start(self, state: Ints, instance: int) -> None:
        state[SIZE], state[NEXT], state[OFFSET] = 0, 1, self.starts[instance]
        state[LENGTH] = self.starts[instance + 1] - state[OFFSET]
        _take_in(state, self.arcs)

    def is_final(self, state: Ints) -> bool:
        return bool(state[SIZE] == 0)

    def list_actions(self, state: Ints, actions: Ints) -> int:
        actions[0] = LEFT  # of the last word, to the root
        for place in range(state[SIZE] - 1):
            actions[2 * place], actions[2 * place + 1] = place * KINDS + LEFT, place * KINDS + RIGHT
        return int(max(1, 2 * state[SIZE] - 2))

    def features(self, state: Ints, action: int) -> tuple[tuple[int, ...], tuple[Real, ...]]:
        i, offset, arcs = action // KINDS, state[OFFSET], self.arcs
        left, right = _at(state, i), _at(state, i + 1)
        rows, near = of_focus((_at(state, i - 1), left, right, _at(state, i + 2)), offset, arcs)
        others = (
            probability(arcs, offset, ROOT, left),
            probability(arcs, offset, ROOT, right),
            min(_real(state, i, AWAITED), np.float32(1.5)),
            min(_real(state, i + 1, AWAITED), np.float32(1.5)),
            np.float32(np.log(max(_real(state, i, AWAITED), np.float32(0.002))) / 6),
            np.float32(np.log(max(_real(state, i + 1, AWAITED), np.float32(0.002))) / 6),
            _real(state, i, LOST),
            _real(state, i + 1, LOST),
            np.float32(right - left == 1),
            np.float32(2 / state[SIZE]),
        )
        return rows, near + others

    def apply(self, state: Ints, action: int) -> None:
        gone, offset = _arc(state, action)[1], state[OFFSET]
        state[SIZE] -= 1
        for i in range(state[SIZE]):
            at = HEADER + ENTRY * i
            source = at + ENTRY * (state[at] >= gone)
            word, awaited, lost = state[source], state[source + AWAITED], state[source + LOST]
            state[at] = word
            state[at + AWAITED] = awaited - int(_ONE * probability(self.arcs, offset, word, gone))
            state[at + LOST] = lost + int(_ONE * probability(self.arcs, offset, gone, word))
        _take_in(state, self.arcs)

    def record(self, state: Ints, action: int, output: Ints) -> None:
        head, dependent = _arc(state, action)
        output[state[OFFSET] + dependent - 1] = head

    def progress(self, state: Ints) -> int:
        return int(state[NEXT] - 1 - state[SIZE])

    def copy_state(self, source: Ints, target: Ints) -> None:
        for i in range(HEADER + ENTRY * source[SIZE]):
            target[i] = source[i]

    def same_state(self, a: Ints, b: Ints) -> bool:
        same = a[SIZE] == b[SIZE] and a[NEXT] == b[NEXT]
        for i in range(a[SIZE] if same else 0):
            same &= _at(a, i) == _at(b, i)
        return bool(same)


@methods
class PendingGold(NamedTuple):
    starts: Ints
    heads: Ints
    labels: Labels
    last_dependent: Ints  # by word, as is the next
    waiting: Ints  # scratch: 0, or for a word in the list, 1 more than its dependents there
    most_labels: int
    exact: bool = True

    def begin(self, instance: int) -> bool:
        heads, complete = self.heads[self.starts[instance] : self.starts[instance + 1]], True
        self.last_dependent[: len(heads) + 1] = 0
        for word in range(1, len(heads) + 1):
            self.last_dependent[max(heads[word - 1], ROOT)] = word
            complete &= heads[word - 1] != UNKNOWN
        return complete

    def has_costs(self, state: Ints) -> bool:
        return True

    def cost_actions(self, state: Ints, actions: Ints, costs: Floats) -> None:
        """A word that is attached loses the dependents that it awaits, and any other head."""
        _count_waiting(self, state)
        for k in range(len(actions)):
            head, word = _arc(state, actions[k])
            gold = self.heads[state[OFFSET] + word - 1]
            costs[k] = self.waiting[word] - 1 + (self.last_dependent[word] >= state[NEXT])
            costs[k] += gold != head and _is_there(self, state, gold)
        _clear_waiting(self, state)

    def step_loss(self, state: Ints, action: int) -> int:
        head, word = _arc(state, action)
        return int(UNKNOWN != self.heads[state[OFFSET] + word - 1] != head)

    def label_losses(self, state: Ints, action: int, prune: bool, losses: Ints) -> int:
        head, word = _arc(state, action)
        at = state[OFFSET] + word - 1
        return losses_by_label(self.labels, at, head, self.heads[at], prune, losses)

    def certain_loss(self, state: Ints) -> int:
        _count_waiting(self, state)
        orphans = 0
        for i in range(state[SIZE]):
            gold = self.heads[state[OFFSET] + _at(state, i) - 1]
            orphans += gold != UNKNOWN and not _is_there(self, state, gold)
        _clear_waiting(self, state)
        return orphans


class EasyFirst:
    """Its own `Derivations`, since it has no stack."""

    shape = FOCUS, CUES, 2

    def problem(self, starts: Ints, arcs: Floats) -> Pending:
        width = min(WINDOW, int(np.diff(starts).max()))
        return Pending(arcs, starts, HEADER + ENTRY * width, 2 * width)

    def reference(self, starts: Ints, heads: Ints, labels: Labels | None = None) -> PendingGold:
        labels = labels or Labels.unknown(heads)
        last, waiting = np.zeros((2, np.diff(starts).max() + 1), np.int32)
        return PendingGold(starts, heads, labels, last, waiting, labels.allowed.shape[1])

    def describe(self, state: Ints) -> tuple[list[int], list[int]]:
        listed = [_at(state, i) for i in range(state[SIZE])]
        return listed, list(range(state[NEXT], state[LENGTH] + 1))

    def move(self, state: Ints, action: int) -> tuple[str, int, int]:
        return ("LEFT", "RIGHT")[action % KINDS], *_arc(state, action)


@inline
def _at(state: Ints, i: int) -> int:
    return int(state[HEADER + ENTRY * i]) if 0 <= i < state[SIZE] else NONE


@inline
def _real(state: Ints, i: int, field: int) -> Real:
    return np.float32(state[HEADER + ENTRY * i + field]) / _ONE


@inline
def _arc(state: Ints, action: int) -> tuple[int, int]:
    """The head and the dependent."""
    left, right = _at(state, action // KINDS), max(_at(state, action // KINDS + 1), ROOT)
    return (right, left) if action % KINDS == LEFT else (left, right)


@helper
def _take_in(state: Ints, arcs: Floats) -> None:
    while state[SIZE] < WINDOW and state[NEXT] <= state[LENGTH]:
        at, word = HEADER + ENTRY * state[SIZE], state[NEXT]
        state[at], state[at + AWAITED], state[at + LOST] = word, 0, 0
        for other in range(max(1, word - REACH), min(state[LENGTH], word + REACH) + 1):
            if other != word:
                state[at + AWAITED] += int(_ONE * probability(arcs, state[OFFSET], word, other))
        state[SIZE] += 1
        state[NEXT] += 1


@helper
def _count_waiting(gold: PendingGold, state: Ints) -> None:
    for i in range(state[SIZE]):
        gold.waiting[_at(state, i)] = 1
    for i in range(state[SIZE]):
        head = gold.heads[state[OFFSET] + _at(state, i) - 1]
        if head > ROOT and gold.waiting[head]:
            gold.waiting[head] += 1


@helper
def _clear_waiting(gold: PendingGold, state: Ints) -> None:
    for i in range(state[SIZE]):
        gold.waiting[_at(state, i)] = 0


@inline
def _is_there(gold: PendingGold, state: Ints, head: int) -> bool:
    """Whether a gold head can still be had."""
    return bool(head == ROOT or head >= state[NEXT] or (head > ROOT and gold.waiting[head] > 0))
