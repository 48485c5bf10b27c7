"""Search and learning on a problem that has no tree, and any number of actions: sorting."""

from typing import NamedTuple

import numpy as np
import pytest

from depsearch.extend import METHODS, Episode, methods
from depsearch.network.scorer import KINDS, Scorer
from depsearch.options import resolve
from depsearch.search.beam import beam_search
from depsearch.search.greedy import greedy_search
from depsearch.search.policy import Policy

COUNT = 6
TAKEN, STEP = range(2)
RANKS = np.random.default_rng(0).permutation(COUNT)


@methods
class Picking(NamedTuple):
    """An action picks an item that is left. The output is the step at which each was picked."""

    starts: np.ndarray
    state_size: int = 2
    most_actions: int = COUNT
    steps_per_word: int = 1

    def start(self, state, instance):
        state[TAKEN] = state[STEP] = 0

    def is_final(self, state):
        return state[STEP] == COUNT

    def list_actions(self, state, actions):
        count = 0
        for item in range(COUNT):
            if not state[TAKEN] >> item & 1:
                actions[count] = item * KINDS
                count += 1
        return count

    def features(self, state, action):
        none = np.float32(0)
        return (1 + action // KINDS, 0, 0, 0), (none, none, none, none)

    def apply(self, state, action):
        state[TAKEN] |= 1 << action // KINDS
        state[STEP] += 1

    def record(self, state, action, output):
        output[action // KINDS] = state[STEP]

    def progress(self, state):
        return state[STEP]

    def copy_state(self, source, target):
        target[TAKEN], target[STEP] = source[TAKEN], source[STEP]

    def same_state(self, a, b):
        return a[TAKEN] == b[TAKEN]


@methods
class Ranks(NamedTuple):
    """The loss is the number of pairs in the wrong order."""

    ranks: np.ndarray
    exact: bool = True
    most_labels: int = 1

    def begin(self, instance):
        return True

    def has_costs(self, state):
        return True

    def cost_actions(self, state, actions, costs):
        for k in range(len(actions)):
            costs[k] = self.step_loss(state, actions[k])

    def step_loss(self, state, action):
        loss = 0
        for item in range(COUNT):
            loss += not state[TAKEN] >> item & 1 and self.ranks[item] < self.ranks[action // KINDS]
        return loss

    def label_losses(self, state, action, prune, losses):
        losses[0] = self.step_loss(state, action)
        return 1

    def certain_loss(self, state):
        return 0


def rewards(outputs):
    agree = (outputs[:, :, None] < outputs[:, None]) & (RANKS[:, None] < RANKS)
    return agree.sum(axis=(1, 2))[:, None] * 1.0


@pytest.mark.parametrize("name", METHODS)
def test_every_method_learns_to_sort(name):
    rng, shapes = np.random.default_rng(1), [(1 + COUNT, 4, 32), (4, 32), (1, 32)]
    scorer = Scorer(*(0.2 * rng.standard_normal(shape, np.float32) for shape in shapes))
    policy = Policy.of(Picking(np.array([0, COUNT])), scorer)
    method = METHODS[name](resolve({"method": name, "epochs": 1}))
    assert (greedy_search(policy) != RANKS).any()
    for _ in range(200):
        method.teach(episode := Episode(policy, Ranks(RANKS), np.arange(1), rng, rewards, None))
        scorer.rows[1:] -= 0.3 * episode.gradient.rows[1:]
    assert greedy_search(policy).tolist() == beam_search(policy, 1).tolist() == RANKS.tolist()
