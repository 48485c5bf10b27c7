"""A transition system as a problem for search, and gold trees as its reference.

An action is a move, a state is a configuration, and the output is each word's head.
"""

from typing import NamedTuple

import numpy as np

from depsearch.runtime.arrays import Floats, Ints, Real
from depsearch.runtime.jit import methods
from depsearch.tasks.parse.cues import Marginals, features_of
from depsearch.tasks.parse.labels import Labels, losses_by_label
from depsearch.tasks.parse.systems import configuration
from depsearch.tasks.parse.systems.configuration import HEADER, NEXT, NONE, OFFSET
from depsearch.tasks.parse.systems.gold import Gold, arc_loss
from depsearch.tasks.parse.systems.survey import Survey, clear, orphans, update
from depsearch.tasks.parse.systems.system import MOVES_PER_WORD, System, arc, has
from depsearch.treebank import UNKNOWN


@methods
class Transitions(NamedTuple):
    system: System
    marginals: Marginals
    starts: Ints
    state_size: int
    most_actions: int
    steps_per_word: int

    @staticmethod
    def of(system: System, starts: Ints, head_probabilities: Floats) -> "Transitions":
        marginals, size = Marginals.of(head_probabilities, starts), HEADER + _longest(starts)
        return Transitions(system, marginals, starts, size, system.moves, MOVES_PER_WORD)

    def start(self, state: Ints, instance: int) -> None:
        offset = self.starts[instance]
        configuration.start(state, offset, self.starts[instance + 1] - offset)

    def is_final(self, state: Ints) -> bool:
        return configuration.is_final(state)

    def list_actions(self, state: Ints, actions: Ints) -> int:
        legal, count = self.system.legal(state), 0
        for move in range(self.most_actions):
            if has(legal, move):
                actions[count] = move
                count += 1
        return count

    def features(self, state: Ints, action: int) -> tuple[tuple[int, ...], tuple[Real, ...]]:
        return features_of(state, self.system.focus(state), self.marginals)

    def apply(self, state: Ints, action: int) -> None:
        self.system.apply(state, action)

    def record(self, state: Ints, action: int, output: Ints) -> None:
        head, dependent = arc(self.system, state, action)
        if dependent != NONE:
            output[state[OFFSET] + dependent - 1] = head

    def progress(self, state: Ints) -> int:
        return int(state[NEXT] - 1)

    def copy_state(self, source: Ints, target: Ints) -> None:
        configuration.copy(source, target)

    def same_state(self, a: Ints, b: Ints) -> bool:
        return configuration.same(a, b)


@methods
class GoldTrees(NamedTuple):
    system: System
    starts: Ints
    heads: Ints
    labels: Labels
    gold: Gold
    survey: Survey
    move_costs: Floats
    exact: bool
    most_labels: int

    @staticmethod
    def of(system: System, starts: Ints, heads: Ints, labels: Labels | None = None) -> "GoldTrees":
        labels = labels or Labels.unknown(heads)
        gold, survey = Gold.allocate(longest := _longest(starts)), Survey.allocate(longest)
        costs, most = np.zeros(system.moves, np.float32), labels.allowed.shape[1]
        return GoldTrees(system, starts, heads, labels, gold, survey, costs, system.exact, most)

    def begin(self, instance: int) -> bool:
        offset, complete = self.starts[instance], True
        length = self.starts[instance + 1] - offset
        for word in range(1, length + 1):
            self.gold.heads[word] = self.heads[offset + word - 1]
            complete &= self.gold.heads[word] != UNKNOWN
        clear(self.survey, length)
        self.system.prepare(self.gold, self.survey, length)
        return complete

    def has_costs(self, state: Ints) -> bool:
        return self.system.has_costs(state)

    def cost_actions(self, state: Ints, actions: Ints, costs: Floats) -> None:
        update(self.survey, self.gold, state)
        self.system.oracle(state, self.gold, self.survey, self.move_costs)
        for k in range(len(actions)):
            costs[k] = self.move_costs[actions[k]]

    def step_loss(self, state: Ints, action: int) -> int:
        head, dependent = arc(self.system, state, action)
        return arc_loss(self.gold, head, dependent)

    def label_losses(self, state: Ints, action: int, prune: bool, losses: Ints) -> int:
        head, dependent = arc(self.system, state, action)
        if dependent == NONE:
            losses[0] = 0
            return 1
        word, gold = state[OFFSET] + dependent - 1, self.gold.heads[dependent]
        return losses_by_label(self.labels, word, head, gold, prune, losses)

    def certain_loss(self, state: Ints) -> int:
        update(self.survey, self.gold, state)
        return orphans(self.survey)


def _longest(starts: Ints) -> int:
    return int((starts[1:] - starts[:-1]).max())
