import numpy as np
import pytest
from helpers import (
    STACKS,
    after,
    derivations,
    follow,
    is_tree,
    moves_in,
    policy_for,
    random_projective_tree,
    random_scorer,
    random_tree,
    reference,
    starting,
)

from depsearch.search.beam import beam_search
from depsearch.search.greedy import greedy_search
from depsearch.search.policy import greedy_action, log_partition, weigh
from depsearch.search.rollout import Mixture, Rollouts, roll_out
from depsearch.tasks.parse.labels import Labels
from depsearch.tasks.parse.problem import GoldTrees
from depsearch.tasks.parse.repair import Constraints, repair
from depsearch.tasks.parse.systems.configuration import is_final
from depsearch.tasks.parse.systems.system import arc

every_system = pytest.mark.parametrize("system", STACKS.values(), ids=STACKS)
LABELS = np.array([[False, *[True] * 7], [True, *[False] * 7]])  # label 0 is the root's


def random_walk(system, c, rng):
    while not is_final(c):
        yield c
        c = after(system, c, rng.choice(moves_in(system.legal(c))))


def rolled_out(policy, c, gold, prune, share):
    moves = np.array(moves_in(gold.system.legal(c)))
    costs, room = np.zeros(len(moves)), Rollouts.allocate(policy.problem, gold, prune)
    count = roll_out(Mixture(policy, gold, share), c, moves, costs, room)
    return count, (costs - costs.min()).tolist()


@every_system
@pytest.mark.parametrize("share", [0.0, 1.0], ids=["learned", "reference"])
def test_roll_outs_that_merge_cost_what_whole_ones_do(system, share):
    rng = np.random.default_rng(1)
    for _ in range(4):
        # Seven words cannot reach the cap on swaps, which merging does not look at.
        heads, policy = (
            random_projective_tree(rng, 7),
            policy_for(system, [7], random_scorer(rng, 7, 4)),
        )
        start, gold = starting(system, heads)

        def act(c, gold=gold, policy=policy):
            return reference(c, gold) if share else greedy_action(policy, c)

        for c in random_walk(system, start, rng):
            losses = []
            for move in moves_in(system.legal(c)):
                head, word = arc(system, c, move)
                built = follow(system, after(system, c, move), act)[1] | {word: head}
                losses.append(sum(heads[w - 1] != h for w, h in built.items() if w > 0))
            _, costs = rolled_out(policy, c, gold, True, share)
            assert costs == [loss - min(losses) for loss in losses]


@every_system
def test_pruning_keeps_one_candidate_a_move_and_never_loses_the_cheapest(system):
    rng = np.random.default_rng(2)
    for _ in range(5):
        heads, policy = random_tree(rng, 6), policy_for(system, [6], random_scorer(rng, 6, 4))
        labels = np.where(heads, rng.choice([-1, 1, 2, 7], 6), 0)
        gold = GoldTrees.of(system, policy.problem.starts, np.array(heads), Labels(labels, LABELS))
        gold.begin(0)
        for c in random_walk(system, starting(system, heads)[0], rng):
            few, pruned = rolled_out(policy, c, gold, True, 0.0)
            many, naive = rolled_out(policy, c, gold, False, 0.0)
            governors = [arc(system, c, move)[0] for move in moves_in(system.legal(c))]
            assert few == len(governors) and pruned == naive
            assert many == sum(7 if head > 0 else 1 for head in governors)


@every_system
def test_a_beam_of_one_is_greedy(system):
    policy = policy_for(system, [40, 20, 9, 1], random_scorer(np.random.default_rng(3), 70))
    assert (beam_search(policy, 1) == greedy_search(policy)).all()


@every_system
def test_a_wide_beam_is_exhaustive_search(system):
    rng, beats_greedy = np.random.default_rng(4), 0
    every = list(derivations(system, starting(system, [0] * 4)[0]))
    for _ in range(12):
        policy, known = policy_for(system, [4], random_scorer(rng, 4, scale=0.3)), {}

        def log_p(c, move, policy=policy, known=known):
            if id(c) not in known:
                scores = policy.scores[: weigh(policy, c)]
                known[id(c)] = dict(
                    zip(policy.actions, scores - log_partition(scores), strict=False)
                )
            return known[id(c)][move]

        best = max(every, key=lambda steps: sum(log_p(*step) for step in steps))
        arcs = dict(arc(system, *step)[::-1] for step in best)
        heads = [arcs[word] for word in range(1, 5)]
        assert beam_search(policy, len(every)).tolist() == heads
        beats_greedy += greedy_search(policy).tolist() != heads
    assert beats_greedy


@every_system
@pytest.mark.parametrize("value", [np.nan, np.inf, 0])
def test_search_ends_in_a_tree_whatever_the_scores(system, value):
    policy = policy_for(system, [30], random_scorer(np.random.default_rng(5), 30))
    policy.scorer.outputs[:] = value
    assert is_tree(greedy_search(policy)) and is_tree(beam_search(policy, 4))


def test_known_heads_steer_the_search():
    rng, system = np.random.default_rng(6), STACKS["swap"]
    for _ in range(20):
        known, policy = random_tree(rng, 6), policy_for(system, [6], random_scorer(rng, 6))
        assert beam_search(policy, 1, starting(system, known)[1]).tolist() == known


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
