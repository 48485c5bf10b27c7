from types import SimpleNamespace

import numpy as np
import pytest
from helpers import (
    DEV,
    QUICK,
    TRAIN,
    derivations,
    lesson_on,
    random_projective_tree,
    random_scorer,
    refusal,
    starting,
    write,
)

import depsearch
from depsearch.learning.lesson import COVERED, LOSS, replay
from depsearch.learning.methods import METHODS, reinforce
from depsearch.learning.methods.beam import EARLY, LATEST, MAX_VIOLATION, update_step
from depsearch.learning.methods.searn import mixture
from depsearch.learning.run import Run
from depsearch.network.scorer import CUES
from depsearch.options import CHOICES, resolve
from depsearch.search.beam import WAIT
from depsearch.search.greedy import greedy_search
from depsearch.studies.bias import divergence
from depsearch.studies.propagation import count_errors
from depsearch.tasks.parse.systems import SYSTEMS
from depsearch.tasks.parse.systems.configuration import NONE
from depsearch.tasks.parse.systems.system import LEFT, RIGHT, SHIFT
from depsearch.treebank import DEPREL, HEAD, read

SWAP = SYSTEMS["swap"]
VARIANTS = [
    *({"method": m, "system": s} for m in CHOICES["method"] for s in CHOICES["system"]),
    *({"roll_in": i, "roll_out": o} for i in CHOICES["roll_in"] for o in CHOICES["roll_out"]),
    *({"loss": loss} for loss in CHOICES["loss"]),
    {"prune": "none"},
    *({"method": "reinforce", "sampler": sampler} for sampler in CHOICES["sampler"]),
    *(
        {"method": "beam", "update": update, "restart": restart, "local_term": False}
        for update, restart in zip(CHOICES["update"], CHOICES["restart"], strict=True)
    ),
    {"method": "beam", "oracle": "static"},
]


def dev_las(treebank, **options):
    parser = depsearch.train(treebank, DEV, preset="fast", threads=1, **options)
    return parser.model.record["dev"]["las"]


def test_the_options_name_every_method():
    assert tuple(METHODS) == CHOICES["method"]


@pytest.mark.parametrize("options", VARIANTS, ids=lambda o: " ".join(map(str, o.values())))
def test_every_variant_learns(options):
    assert dev_las(TRAIN, epochs=24, **options) > 60


@pytest.mark.parametrize("method", CHOICES["method"])
def test_every_method_learns_from_partial_trees(method, tmp_path):
    rng, sentences = np.random.default_rng(0), list(read(TRAIN))
    for row in (row for sentence in sentences for row in sentence.words):
        for column in (HEAD, DEPREL):
            row[column] = "_" if rng.random() < 0.3 else row[column]
    assert dev_las(write(tmp_path / "partial.conllu", sentences), method=method, epochs=30) > 55


@pytest.mark.parametrize(
    "options",
    [
        ["--method", "static", "--roll-in", "learned"],
        ["--method", "dagger", "--prune", "gold"],
        ["--method", "beam", "--loss", "log"],
        ["--method", "reinforce", "--sampler", "single", "--samples", "3"],
        ["--beta", "0.3"],
        ["--no-local-term"],
    ],
)
def test_an_option_that_does_not_apply_is_refused(options, tmp_path):
    assert "does not apply" in refusal("train", TRAIN, "-o", tmp_path / "m", *QUICK, *options)


def test_pruning_changes_the_count_of_candidates_and_not_the_model():
    runs = [Run([TRAIN], [], {"preset": "fast", "epochs": 2, "prune": p}) for p in CHOICES["prune"]]
    pruned, naive = (run.finish().network.weights for run in runs)
    assert all((pruned[name] == naive[name]).all() for name in pruned)
    few, many = (run.progress.history[-1].candidates for run in runs)
    assert 2 < few <= 5 and many > 50


def test_searns_mixture_follows_beta():
    assert mixture(0.3, 0).tolist() == [1]
    assert mixture(0.3, 3) == pytest.approx([0.7**3, 0.3 * 0.7**2, 0.3 * 0.7, 0.3])


def test_searn_rolls_in_and_out_with_its_mixture(monkeypatch):
    run = Run([TRAIN], [], {"preset": "fast", "method": "searn", "beta": 0.5, "epochs": 6})
    method, seen = run.learner.method, set()
    imitate = method.imitate

    def spy(plan, lesson, context, actor=None):
        seen.add((method.epoch, plan.reference_in, plan.reference_out, actor is not None))
        imitate(plan, lesson, context, actor=actor)

    monkeypatch.setattr(method, "imitate", spy)
    run.finish()
    assert sorted(seen)[3:] == [(3, 1, 1, False), (4, 0.5, 0.5, True), (5, 0.25, 0.25, True)]
    assert (method.frozen[0].weights["0/moves.W"] != method.frozen[1].weights["0/moves.W"]).any()


def teach(lesson, **options):
    """One lesson of a method past its warm start, with every label right."""
    method = METHODS[options["method"]](resolve({"epochs": 1, **options}))
    labeller = lambda states, arcs: (np.ones((len(arcs.heads), 1)), None)  # noqa: E731
    batch = SimpleNamespace(starts=lesson.starts, lengths=np.diff(lesson.starts))
    context = SimpleNamespace(
        rng=np.random.default_rng(0),
        exercise=SimpleNamespace(batch=batch, sentences=np.arange(len(batch.lengths))),
        member=SimpleNamespace(labeller=labeller),
        states=None,
    )
    method.teach(lesson, context)
    return method


def reward_gradient(heads, scorer, keep=lambda moves: True):
    """The gradient of minus the expected reward, by enumeration."""
    lesson, (c, _) = lesson_on([heads], scorer), starting(SWAP, heads)
    for steps in derivations(SWAP, c):
        if keep(moves := [move for _, move in steps]):
            p = np.exp(replay(SWAP, lesson, c.copy(), moves, 0.0))
            replay(SWAP, lesson, c.copy(), moves, -p * np.sum(lesson.built == heads))
    return lesson.gradient.weights


def test_the_single_samplers_gradient_converges_to_the_enumerated_one():
    heads, copies = [2, 0, 2], 20_000
    one = random_scorer(np.random.default_rng(1), 3, scale=0.3)
    many = one._replace(
        rows=np.concatenate([one.rows[:2], np.tile(one.rows[2:], (copies, 1, 1))]),
        odds=np.tile(one.odds, (copies, 1)),
        outlook=np.tile(one.outlook, (copies, 1, 1)),
    )
    teach(lesson := lesson_on([heads] * copies, many), method="reinforce", sampler="single")
    exact, sampled = reward_gradient(heads, one), lesson.gradient.weights / copies
    assert np.linalg.norm(sampled - exact) < 0.06 * np.linalg.norm(exact)


def test_the_oracle_sampler_weighs_the_gold_derivation_by_its_plain_probability():
    heads, scorer = [2, 0, 2], random_scorer(np.random.default_rng(1), 3, scale=0.3)
    teach(lesson := lesson_on([heads], scorer), method="reinforce", sampler="oracle")
    exact = reward_gradient(heads, scorer, [SHIFT, SHIFT, LEFT, SHIFT, RIGHT, RIGHT].__eq__)
    assert exact.any() and lesson.gradient.weights == pytest.approx(exact, abs=1e-5)


def test_samples_that_cover_all_derivations_give_the_exact_gradient():
    heads, scorer = [2, 0], random_scorer(np.random.default_rng(1), 2, scale=0.1)
    teach(lesson := lesson_on([heads], scorer), method="reinforce", sampler="random", samples=64)
    assert lesson.gradient.weights == pytest.approx(reward_gradient(heads, scorer), abs=1e-5)


def test_memory_keeps_the_best_derivation():
    heads, scorer = [2, 0], random_scorer(np.random.default_rng(1), 2, scale=0.1)
    method = teach(lesson := lesson_on([heads], scorer), method="reinforce", sampler="memory")
    _, rewards = reinforce.assess(SWAP, lesson, method.memory[0, 2], np.ones(2, bool))
    assert rewards[0, 0] == 2


def test_a_repeated_derivation_counts_once():
    moves = np.full((3, 16), WAIT, np.int8)
    moves[1, 0] = moves[1:, 8] = SHIFT
    firsts = reinforce.first_of_its_kind(moves, np.array([0, 1, 2]))
    assert firsts.tolist() == [[True, True], [True, True], [False, False]]


@pytest.mark.parametrize(("rule", "step"), [(EARLY, 3), (MAX_VIOLATION, 4), (LATEST, 6)])
def test_each_update_rule_picks_its_step(rule, step):
    # At step 2 the correct hypothesis trails far, but is still in the beam.
    leads, lost = np.array([0, 0, 9, 1, 5, -1, 2, -3]), np.arange(8) >= 3
    assert update_step(rule, leads, lost, 7) == step
    never_lost = np.zeros(8, bool)
    assert update_step(rule, leads, never_lost, 2) == 2  # the winner is wrong
    assert update_step(rule, leads, never_lost, 1) == NONE


def test_restarting_covers_the_sentence_and_early_update_alone_does_not():
    rng = np.random.default_rng(2)
    heads, scorer, covered = random_projective_tree(rng, 30), random_scorer(rng, 30), {}
    for restart in CHOICES["restart"]:
        lesson = lesson_on([heads], scorer)
        teach(lesson, method="beam", beam=2, update="early", restart=restart, local_term=False)
        covered[restart] = lesson.tally.totals[COVERED]
    assert covered["none"] < 15 and covered["oracle"] == covered["explore"] == 30


@pytest.mark.parametrize("update", CHOICES["update"])
@pytest.mark.parametrize("oracle", CHOICES["oracle"])
def test_global_updates_alone_drive_the_error_to_nothing(update, oracle):
    rng = np.random.default_rng(3)
    heads, scorer = random_projective_tree(rng, 8), random_scorer(rng, 8, width=128, scale=0.1)
    options = {"beam": 1, "update": update, "oracle": oracle, "local_term": False}
    for _ in range(300):
        teach(lesson := lesson_on([heads], scorer), method="beam", **options)
        scorer.rows[:] -= 0.1 * lesson.gradient.rows
    assert lesson.tally.totals[LOSS] == 0
    assert greedy_search(SWAP, scorer, lesson.starts).tolist() == heads


def scripted(words, wishes):
    """A scorer that shifts, or else attaches leftward, but for {(s1, s0): move}."""
    scorer = random_scorer(np.random.default_rng(0), words, width=1 + len(wishes), scale=0)
    scorer.rows[:, 0, 0] = 1
    scorer.weights[[CUES + SHIFT, CUES + RIGHT], 0] = 2, 1
    for unit, ((s1, s0), move) in enumerate(wishes.items(), 1):
        scorer.rows[:, 0, unit] = -1
        scorer.rows[1 + s1, 1, unit] = scorer.rows[1 + s0, 2, unit] = 1
        scorer.weights[CUES + move, unit] = 9
    return scorer


@pytest.mark.parametrize(
    ("wishes", "errors", "propagated"),
    [
        ({}, 0, 0),
        ({(1, 2): RIGHT}, 1, 0),
        ({(1, 2): RIGHT, (1, 3): RIGHT}, 2, 1),  # 1 and 3 meet only because 2 has gone
        ({(1, 2): RIGHT, (4, 5): LEFT}, 2, 0),
        ({(1, 2): RIGHT, (1, 3): RIGHT, (4, 5): LEFT}, 3, 1),
    ],
)
def test_propagated_errors_of_a_scripted_parser(wishes, errors, propagated):
    heads = np.array([0, 1, 2, 3, 4], np.int32)
    counts = count_errors(SYSTEMS["arc-standard"], scripted(5, wishes), np.array([0, 5]), heads)
    assert counts == (errors, propagated)


def test_divergence_is_kullback_leiblers():
    even, skewed = np.array([5, 5, 0]), np.array([90, 10, 0])
    assert divergence(even, 7 * even) == pytest.approx(0)
    assert divergence(even, skewed) == pytest.approx(0.5 * np.log(0.25 / 0.09), abs=0.02)
