"""The layers that score roles, in double precision."""

import numpy as np
import pytest
from helpers import TRAIN
from test_gradients import dense, slope
from test_roles import by_rule

from depsearch.learning.imitation import STATIC, imitate
from depsearch.learning.losses import Log
from depsearch.network.batches import Batch
from depsearch.network.layer import SPECIAL_ROWS, Store, Tape
from depsearch.network.scorer import fill_hidden, output
from depsearch.options.roles import resolve_for_roles
from depsearch.tasks.roles.head import (
    HOPELESS,
    KEENNESS,
    OPINION_WEIGHT,
    hopeful_roles,
    log_odds,
    second_opinion,
)
from depsearch.tasks.roles.problem import SEEN_ROLES
from depsearch.tasks.roles.task import RoleLabelling
from depsearch.tasks.task import Minibatch, Step
from depsearch.treebank import heads_of
from depsearch.treebank.propositions import propositions_of
from depsearch.treebank.table import Rows


@pytest.fixture(scope="module")
def made():
    sentences, rng = list(by_rule(TRAIN))[:12], np.random.default_rng(0)
    data = Rows(sentences), list(map(heads_of, sentences)), list(map(propositions_of, sentences))
    task, shapes, factors = RoleLabelling.of(*data, resolve_for_roles({})), {}, {}
    task.head(Store({}, rng, "", shapes, {}, False), 6)
    weights = {name: rng.normal(0, 0.2, weight.shape) for name, weight in shapes.items()}
    head = task.head(Store(weights, None, "", {}, factors, False), 6)
    for [factor] in factors.values():
        factor.refresh()
    words = np.arange(data[0].lengths.sum())
    minibatch = Minibatch(Batch(data[0].lengths, words[:, None]), np.arange(12), words, {}, {})
    states = rng.normal(size=(SPECIAL_ROWS + len(words), 6))
    return task, head, weights, minibatch, states, task.targets(*data)


def test_every_weight(made):
    task, head, weights, minibatch, states, places = made

    def learn(tape):
        episodes = []
        step = Step(
            minibatch, states, tape, lambda e: (imitate(e, STATIC, Log()), episodes.append(e))
        )
        loss, d_states = task.learn(head, step, places)
        return loss + episodes[0].tally["loss"], d_states

    _, d_states = learn(tape := Tape(np.random.default_rng(2), 0))
    pairs = [(weight, dense(tape.gradients[name], weight)) for name, weight in weights.items()]
    for array, gradient in [*pairs, (states, d_states)]:
        direction = np.random.default_rng(5).normal(size=array.shape)
        measured = slope(lambda: learn(Tape(np.random.default_rng(2), 0))[0], array, direction)
        assert 0 != (gradient * direction).sum() == pytest.approx(measured, rel=5e-3)


def test_labelling_sees_features_as_strong_as_training_did(made, monkeypatch):
    _, head, _, _, states, places = made
    monkeypatch.setattr("depsearch.tasks.roles.head.NEW_LEMMA", 0)
    tape = Tape(np.random.default_rng(0), 0)
    seen = [head(states, places, head.thinned(places, tape)).rows for _ in range(200)]
    assert np.abs(np.mean(seen, axis=0) - head(states, places).rows).mean() < 0.03


def test_the_second_opinion_is_a_candidates_log_odds_against_nil(made):
    task, head, _, _, states, places = made
    scorer = head(states, places)
    opinion = second_opinion(log_odds([head], [scorer], places), [scorer], places)
    chances, roles = head.classify(scorer, places)[0][0, 1:], len(task.roles)

    def scores(place):
        fill_hidden(
            opinion, (place, 0, 0, 0), (1.0,) * 16, hidden := np.empty(opinion.rows.shape[2])
        )
        return np.array([output(opinion, hidden, role) for role in range(roles + 1)])

    leads = (scores(places.candidates[0]) - scores(places.frames[0])) / OPINION_WEIGHT
    assert leads == pytest.approx([*np.log(chances / (1 - chances)) + KEENNESS, 0], abs=1e-4)


def test_a_rare_role_is_tried_only_for_a_predicate_that_may_have_it(made):
    places = made[-1]
    odds = np.full((len(places.candidates), SEEN_ROLES + 2), HOPELESS - 1)
    odds[np.flatnonzero(places.candidates < places.starts[2])[-1], -1] = HOPELESS + 1
    hopeful = hopeful_roles(odds, places)
    assert hopeful[:, :SEEN_ROLES].all()
    assert np.argwhere(hopeful[:, SEEN_ROLES:]).tolist() == [[1, 1]]


def test_a_sentences_features_do_not_hang_on_its_neighbours(made):
    def features(sentences):
        gold = list(map(propositions_of, sentences))
        return made[0]._answered(Rows(sentences), list(map(heads_of, sentences)), gold).features

    sentences = [each for each in list(by_rule(TRAIN))[:40] if propositions_of(each)]
    assert (features(sentences) == np.vstack([features([each]) for each in sentences])).all()
