from functools import cache
from itertools import pairwise

import numpy as np
import pytest
from helpers import all_trees, is_tree, random_projective_tree, random_scorer

from depsearch.search.beam import beam_search
from depsearch.search.greedy import greedy_search
from depsearch.search.policy import Policy
from depsearch.search.problem import allocate
from depsearch.tasks.parse.derivations import out_of_reach
from depsearch.tasks.parse.head_selection import REACH
from depsearch.tasks.parse.systems.easy_first import WINDOW, EasyFirst

SYSTEM = EasyFirst()


def problem_of(length):
    arcs = np.random.default_rng(0).random((length, 2 * REACH + 1), np.float32) / length
    return SYSTEM.problem(np.array([0, length]), arcs)


def assert_exact(heads):
    problem = problem_of(len(heads))
    gold = SYSTEM.reference(problem.starts, np.array(heads))
    gold.begin(0)

    @cache
    def least(words):
        """The fewest wrong arcs that a list of words can end with."""
        if len(words) == 1:
            return int(heads[words[0] - 1] not in (0, -1))
        pairs = [p for a, b in pairwise(words) for p in ((a, b), (b, a))]
        return min(loss(words, *pair) for pair in pairs)

    def loss(words, head, word):
        return (heads[word - 1] not in (head, -1)) + least(tuple(w for w in words if w != word))

    def visit(state):
        words = tuple(SYSTEM.describe(state)[0])
        if len(words) > 1 and words not in seen:
            seen.add(words)
            actions = np.zeros(problem.most_actions, int)
            actions = actions[: problem.list_actions(state, actions)]
            assert len(actions) == 2 * (len(words) - 1)
            gold.cost_actions(state, actions, costs := np.zeros(len(actions)))
            true = [loss(words, *SYSTEM.move(state, a)[1:]) - least(words) for a in actions]
            assert (costs - costs.min()).tolist() == true, (heads, words)
            for action in actions:
                problem.apply(after := state.copy(), action)
                visit(after)

    seen = set()
    problem.start(start := allocate(problem), 0)
    visit(start)


@pytest.mark.parametrize("length", range(1, 6))
def test_costs_equal_exhaustive_search_on_every_small_projective_tree(length):
    for heads in all_trees(length, projective=True):
        assert_exact(heads)


def test_and_on_larger_random_ones():
    rng = np.random.default_rng(0)
    for _ in range(5):
        assert_exact(random_projective_tree(rng, 8))


@pytest.mark.parametrize("length", [1, 2, WINDOW, 3 * WINDOW])
def test_any_scores_give_a_tree_and_the_reference_the_gold_one(length):
    rng = np.random.default_rng(length)
    scorer = random_scorer(rng, length)
    policy = Policy.of(problem_of(length), scorer._replace(outputs=scorer.outputs[:2]))
    assert is_tree(greedy_search(policy)) and is_tree(beam_search(policy, 3))
    gold = np.array(random_projective_tree(rng, length), np.int32)
    assert out_of_reach(SYSTEM, policy.problem.starts, gold) == 0
