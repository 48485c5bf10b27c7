import numpy as np
import pytest
from helpers import (
    STACKS,
    Exhaustive,
    after,
    all_trees,
    costs_in,
    follow,
    is_tree,
    moves_in,
    random_projective_tree,
    random_tree,
    reference,
    starting,
)
from hypothesis import given
from hypothesis import strategies as st

from depsearch.tasks.parse.systems.arc_eager import ArcEager
from depsearch.tasks.parse.systems.configuration import RETURNED, buffer
from depsearch.tasks.parse.systems.system import (
    LEFT,
    MOVES_PER_WORD,
    REDUCE,
    RIGHT,
    SHIFT,
    SWAP,
)

STANDARD, EAGER, SWAPPING = STACKS["arc-standard"], STACKS["arc-eager"], STACKS["swap"]
EXACT = [STANDARD, ArcEager(single_root=False)]


def gold_derivation(system, heads):
    c, gold = starting(system, heads)
    moves, built = follow(system, c, lambda c: reference(c, gold))
    return moves, list(built.values())


def assert_exact(system, search, heads):
    _, gold = starting(system, heads)
    for c, costs in search.costs(heads):
        assert costs_in(c, gold) == costs, (heads, c)


@pytest.mark.parametrize("system", EXACT, ids=["arc-standard", "arc-eager"])
@pytest.mark.parametrize("length", range(1, 6))
def test_costs_equal_exhaustive_search_on_every_small_projective_tree(system, length):
    search = Exhaustive(system, length)
    for heads in all_trees(length, projective=True):
        assert_exact(system, search, heads)


@pytest.mark.parametrize("system", EXACT, ids=["arc-standard", "arc-eager"])
@pytest.mark.parametrize("length", [6, 7, 8])
def test_costs_equal_exhaustive_search_on_larger_random_trees(system, length):
    rng, search = np.random.default_rng(length), Exhaustive(system, length)
    for _ in range(10):
        assert_exact(system, search, random_projective_tree(rng, length))


def lazy_oracle(heads):
    """The moves of Nivre, Kuhlmann and Hall (2009), written from the definition."""
    words = range(1, len(heads) + 1)

    def in_order(head):
        family = sorted([head, *(w for w in words if heads[w - 1] == head)])
        return [x for w in family for x in ([w] if w == head else in_order(w))]

    def parse(wants_swap):
        stack, rest, moves, built = [], list(words), [], {}

        def is_ready(word, head):
            return heads[word - 1] == head and all(
                w in built for w in words if heads[w - 1] == word
            )

        while True:
            if len(stack) > 1 and is_ready(stack[-2], stack[-1]):
                move, built[stack[-2]] = LEFT, stack[-1]
                del stack[-2]
            elif len(stack) > 1 and is_ready(stack[-1], stack[-2]):
                move, built[stack[-1]] = RIGHT, stack[-2]
                del stack[-1]
            elif len(stack) > 1 and wants_swap(stack[-2], stack[-1], rest):
                move, rest = SWAP, [stack.pop(-2), *rest]
            elif rest:
                move, stack = SHIFT, [*stack, rest.pop(0)]
            else:
                return [*moves, RIGHT], built
            moves.append(move)

    order, (_, projective) = in_order(0).index, parse(lambda *_: False)

    def component(word):
        return component(projective[word]) if word in projective else word

    return parse(
        lambda s1, s0, rest: (
            order(s0) < order(s1) and (not rest or component(s0) != component(rest[0]))
        )
    )[0]


@pytest.mark.parametrize("length", range(1, 7))
def test_swaps_reference_is_the_lazy_oracle_and_rebuilds_every_tree(length):
    for heads in all_trees(length):
        assert gold_derivation(SWAPPING, heads) == (lazy_oracle(heads), heads)


def test_the_projective_references_rebuild_projective_trees():
    rng = np.random.default_rng(0)
    for length in [*range(1, 20), 70]:
        heads = random_projective_tree(rng, length)
        assert gold_derivation(STANDARD, heads) == (lazy_oracle(heads), heads)
        assert gold_derivation(EAGER, heads)[1] == heads


def test_arc_standard_stays_right_past_the_size_of_its_table():
    for heads in ([0, *range(1, 80)], [80] * 79 + [0]):
        assert gold_derivation(STANDARD, heads)[1] == heads


@pytest.mark.parametrize("name", STACKS)
def test_references_keep_the_known_arcs_of_partial_trees(name):
    rng, kept, known = np.random.default_rng(0), 0, 0
    for _ in range(150):
        heads = [h if rng.random() < 0.5 else -1 for h in random_projective_tree(rng, 8)]
        built = gold_derivation(STACKS[name], heads)[1]
        kept += sum(a == b for a, b in zip(heads, built, strict=True))
        known += sum(head >= 0 for head in heads)
    assert kept / known > 0.98


def optimal_rate(system, trees, only=lambda c: True):
    """How often the reference's move is truly cheapest, over all configurations with a choice."""
    search, optimal = Exhaustive(system, len(trees[0])), []
    for heads in trees:
        _, gold = starting(system, heads)
        choices = (each for each in search.costs(heads) if only(each[0]))
        optimal += [costs[reference(c, gold)] == 0 for c, costs in choices]
    return round(100 * np.mean(optimal), 1)


@pytest.mark.parametrize(
    ("name", "projective", "ending", "rate"),
    [
        ("swap", True, False, 92.7),
        ("swap", False, False, 93.7),
        ("arc-standard", False, False, 100.0),
        ("arc-eager", False, False, 93.8),
        ("arc-eager", True, False, 96.5),
        ("arc-eager", True, True, 95.8),
    ],
)
def test_inexact_oracles_are_optimal_as_often_as_the_docs_say(name, projective, ending, rate):
    trees = list(all_trees(5, projective))
    assert optimal_rate(STACKS[name], trees, lambda c: c[RETURNED] or not ending) == rate


@pytest.mark.parametrize("name", STACKS)
@given(length=st.integers(1, 25), seed=st.integers(0, 2**32), liking=st.integers(0, 3))
def test_any_legal_moves_end_in_a_tree(name, length, seed, liking):
    system, rng = STACKS[name], np.random.default_rng(seed)

    def wayward(c):
        legal = moves_in(system.legal(c))
        return liking if liking in legal and rng.random() < 0.7 else rng.choice(legal)

    moves, heads = follow(system, starting(system, random_tree(rng, length))[0], wayward)
    assert len(heads) == length and is_tree(heads.values())
    assert len(moves) <= MOVES_PER_WORD * length


def test_arc_eager_offers_both_of_two_right_moves():
    c, gold = starting(EAGER, [0, 1, 4, 1])  # bought it on Monday
    script = [(SHIFT, [SHIFT]), (RIGHT, [RIGHT]), (SHIFT, [REDUCE, SHIFT]), (LEFT, [LEFT])]
    for move, cheapest in script:
        assert [move for move, cost in costs_in(c, gold).items() if not cost] == cheapest
        EAGER.apply(c, move)


def test_arc_eager_unshifts_a_second_root():
    c, _ = starting(EAGER, [0, 1])
    c = after(EAGER, after(EAGER, c, SHIFT), SHIFT)
    assert buffer(c, 0) == 2 and moves_in(EAGER.legal(c)) == [LEFT, RIGHT]
    assert not EAGER.has_costs(c)


def test_swaps_reference_repairs_a_missed_arc():
    c, gold = starting(SWAPPING, [0, 1, 1])
    for _ in range(3):
        SWAPPING.apply(c, SHIFT)
    moves, heads = follow(SWAPPING, c, lambda c: reference(c, gold))
    assert moves[0] == SWAP and list(heads.values()) == [0, 1, 1]
