import numpy as np
import pytest
from helpers import (
    after,
    derivations,
    follow,
    is_tree,
    moves_in,
    random_projective_tree,
    random_scorer,
    random_tree,
    starting,
)

from depsearch.network.scorer import score
from depsearch.search.beam import beam_search
from depsearch.search.greedy import greedy_search
from depsearch.search.policy import greedy_move, log_partition
from depsearch.search.repair import Constraints, repair
from depsearch.search.rollout import Candidates, list_candidates, roll_out
from depsearch.tasks.parse.systems import SYSTEMS
from depsearch.tasks.parse.systems.configuration import is_final
from depsearch.tasks.parse.systems.system import arc, reference

every_system = pytest.mark.parametrize("system", SYSTEMS.values(), ids=SYSTEMS)
LABELS = np.array([[False, *[True] * 7], [True, *[False] * 7]])  # label 0 is the root's


def random_walk(system, c, rng):
    while not is_final(c):
        yield c
        c = after(system, c, rng.choice(moves_in(system.legal(c))))


def rolled_out(system, scorer, c, gold, labels, prune, share):
    candidates = Candidates.allocate(20, len(labels))
    count = list_candidates(system, c, labels, LABELS, prune, candidates)
    roll_out(system, scorer, c, gold, labels, candidates, count, share)
    costs = gold.costs[moves_in(system.legal(c))]
    return count, (costs - costs.min()).tolist()


@every_system
@pytest.mark.parametrize("share", [0.0, 1.0], ids=["learned", "reference"])
def test_roll_outs_that_merge_cost_what_whole_ones_do(system, share):
    rng = np.random.default_rng(1)
    for _ in range(4):
        # Seven words cannot reach the cap on swaps, which merging does not look at.
        heads, scorer = random_projective_tree(rng, 7), random_scorer(rng, 7, width=4)
        start, gold = starting(system, heads)

        def policy(c, gold=gold, scorer=scorer):
            return reference(system, c, gold) if share else greedy_move(system, scorer, c)

        for c in random_walk(system, start, rng):
            losses = []
            for move in moves_in(system.legal(c)):
                head, word = arc(system, c, move)
                built = follow(system, after(system, c, move), policy)[1] | {word: head}
                losses.append(sum(heads[w - 1] != h for w, h in built.items() if w > 0))
            _, costs = rolled_out(system, scorer, c, gold, np.full(7, -1), True, share)
            assert costs == [loss - min(losses) for loss in losses]


@every_system
def test_pruning_keeps_at_most_five_candidates_and_never_loses_the_cheapest(system):
    rng, most = np.random.default_rng(2), 0
    for _ in range(5):
        heads, scorer = random_tree(rng, 6), random_scorer(rng, 6, width=4)
        labels = np.where(heads, rng.choice([-1, 1, 2, 7], 6), 0)
        start, gold = starting(system, heads)
        for c in random_walk(system, start, rng):
            few, pruned = rolled_out(system, scorer, c, gold, labels, True, 0.0)
            many, naive = rolled_out(system, scorer, c, gold, labels, False, 0.0)
            assert few <= 5 and pruned == naive
            most = max(most, many)
    assert most >= 15


@every_system
def test_a_beam_of_one_is_greedy(system):
    scorer, starts = random_scorer(np.random.default_rng(3), 70), np.array([0, 40, 60, 69, 70])
    assert (beam_search(system, scorer, starts, 1) == greedy_search(system, scorer, starts)).all()


@every_system
def test_a_wide_beam_is_exhaustive_search(system):
    rng, starts, beats_greedy = np.random.default_rng(4), np.array([0, 4]), 0
    c, _ = starting(system, [0] * 4)
    every = list(derivations(system, c))
    for _ in range(12):
        scorer, known = random_scorer(rng, 4, scale=0.3), {}

        def log_p(c, move, scorer=scorer, known=known):
            if id(c) not in known:
                scores = score(system, scorer, c)
                known[id(c)] = np.array(scores) - log_partition(scores, system.legal(c))
            return known[id(c)][move]

        best = max(every, key=lambda steps: sum(log_p(*step) for step in steps))
        arcs = dict(arc(system, *step)[::-1] for step in best)
        heads = [arcs[word] for word in range(1, 5)]
        assert beam_search(system, scorer, starts, len(every)).tolist() == heads
        beats_greedy += greedy_search(system, scorer, starts).tolist() != heads
    assert beats_greedy


@every_system
@pytest.mark.parametrize("value", [np.nan, np.inf, 0])
def test_search_ends_in_a_tree_whatever_the_scores(system, value):
    scorer, starts = random_scorer(np.random.default_rng(5), 30), np.array([0, 30])
    scorer.weights[:] = value
    assert is_tree(greedy_search(system, scorer, starts))
    assert is_tree(beam_search(system, scorer, starts, 4))


def test_known_heads_steer_the_search():
    rng = np.random.default_rng(6)
    for _ in range(20):
        known, scorer = np.array(random_tree(rng, 6), np.int32), random_scorer(rng, 6)
        assert (beam_search(SYSTEMS["swap"], scorer, np.array([0, 6]), 1, known) == known).all()


def test_repair_keeps_every_known_head_and_gives_a_tree():
    rng = np.random.default_rng(7)
    for _ in range(500):
        length = rng.integers(1, 12)
        gold, heads = np.array(random_tree(rng, length)), np.array(random_tree(rng, length))
        known = np.where(rng.random(length) < 0.5, gold, -1)
        may_be_root = (gold == 0) | ((known < 0) & (rng.random(length) < 0.5))
        repair(heads, Constraints(known, may_be_root), np.array([0, length]))
        assert is_tree(heads) and may_be_root[heads == 0].all()
        assert (heads == known)[known >= 0].all()
