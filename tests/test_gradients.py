"""Every layer and loss against finite differences, in double precision."""

import numpy as np
import pytest
from helpers import random_scorer, starting

from depsearch.learning.losses import LOSSES, apply_loss
from depsearch.network import lstm
from depsearch.network.batches import Batch
from depsearch.network.blueprint import Blueprint
from depsearch.network.embeddings import add_sparse
from depsearch.network.labeller import Arcs
from depsearch.network.layer import SPECIAL_ROWS, Dropout
from depsearch.network.member import Member
from depsearch.network.scorer import ScorerGradient, backprop_score, score
from depsearch.network.features import SLOTS, TAGS
from depsearch.options import Sizes
from depsearch.tasks.parse.systems import SYSTEMS
from depsearch.tasks.parse.systems.system import SHIFT, SWAP
from depsearch.treebank import UPOS

STEP = 1e-6
SYSTEM = SYSTEMS["swap"]
BLUEPRINT = Blueprint(
    Sizes(embedding=3, lstm=4, layers=2, heads=3, moves=5, labels=4),
    features=["", "Wa", "Wb", "Sc", "UNOUN", "UVERB", "FA=b"],
    tags=[4, 5, 6],
    labels=["root", "a", "b"],
    root_labels=["root"],
    word_labels=["a", "b"],
    vector_mean=[0.1, -0.2],
    vector_spread=[1.0, 2.0],
)
HEADS, LABELS = np.array([2, 0, 2, 3, -1, 0, 0]), np.array([1, 0, 2, 1, 2, 0, 0])


def slope(loss, array, direction):
    array += STEP * direction
    up = loss()
    array -= 2 * STEP * direction
    down = loss()
    array += STEP * direction
    return (up - down) / (2 * STEP)


@pytest.fixture(scope="module")
def network():
    rng = np.random.default_rng(0)
    shapes = Member(BLUEPRINT, {}, rng).weights
    return Member(BLUEPRINT, {name: rng.normal(0, 0.5, w.shape) for name, w in shapes.items()})


@pytest.fixture(scope="module")
def batch():
    rng = np.random.default_rng(1)
    features = np.zeros((7, TAGS.stop), np.int32)
    features[:, 1:3] = rng.integers(4, size=(7, 2))
    features[:6, SLOTS[UPOS].start] = rng.integers(4, 6, size=6)
    features[::2, -1] = 6
    return Batch(np.array([4, 2, 1]), features, rng.normal(size=(7, 2)))


def encoder_loss(network, batch, _, gradients):
    states, backprop = network.encode(batch, Dropout(np.random.default_rng(2), 0.3))
    d_states = np.random.default_rng(3).normal(size=states.shape)
    backprop(d_states, gradients)
    sparse, table = gradients["embeddings"], np.zeros((7, 3))
    add_sparse(*sparse, table, np.zeros(7, np.int8))
    gradients["embeddings"] = table
    return (states * d_states).sum(), None


def head_loss(network, batch, states, gradients):
    return network.heads(states, batch.starts)[1](HEADS, gradients)


def label_loss(network, batch, states, gradients):
    return network.labeller(states, Arcs.of(batch, abs(HEADS)))[1](LABELS, gradients)


def tag_loss(network, batch, states, gradients):
    hidden = np.arange(7)[:, None] != 2
    loss, d_words = network.tagger.learn(states[SPECIAL_ROWS:], batch.features, hidden, gradients)
    return loss, np.pad(d_words, [(SPECIAL_ROWS, 0), (0, 0)])


def move_loss(network, batch, states, gradients):
    odds = random_scorer(np.random.default_rng(4), 7).odds.astype(float)
    scorer, backprop = network.moves(states, odds, batch.starts)
    c, _ = starting(SYSTEM, HEADS[:4])
    gradient, d_scores, loss = ScorerGradient.of(scorer), np.array([0.5, -1, 2, 0.3]), 0
    for move in (SHIFT, SHIFT, SHIFT, SWAP, SHIFT):
        SYSTEM.apply(c, move)
        loss += d_scores @ score(SYSTEM, scorer, c)
        backprop_score(SYSTEM, scorer, c, d_scores, gradient, np.zeros(5))
    return loss, backprop(gradient, gradients)


PARTS = [encoder_loss, head_loss, label_loss, tag_loss, move_loss]


@pytest.mark.parametrize("part", PARTS)
def test_layers(network, batch, part):
    rng, gradients = np.random.default_rng(5), {}
    states = rng.normal(0, 0.7, (SPECIAL_ROWS + 7, 8))
    _, d_states = part(network, batch, states, gradients)
    pairs = [(network.weights[name], gradient) for name, gradient in gradients.items()]
    for array, gradient in pairs + ([] if d_states is None else [(states, d_states)]):
        direction = rng.normal(size=array.shape)
        measured = slope(lambda: part(network, batch, states, {})[0], array, direction)
        assert (gradient * direction).sum() == pytest.approx(measured, rel=2e-3)
        assert measured != 0


def test_those_checks_reach_every_weight(network, batch):
    gradients = {}
    for part in PARTS:
        part(network, batch, np.ones((SPECIAL_ROWS + 7, 8)), gradients)
    assert gradients.keys() == network.weights.keys()


@pytest.mark.parametrize("name", LOSSES)
@pytest.mark.parametrize("legal", [0b1111, 0b1011, 0b0110])
def test_losses(name, legal):
    rng = np.random.default_rng(legal)
    for _ in range(10):
        scores, costs, d_scores = rng.normal(size=4), rng.integers(1, 4, 4) * 1.0, np.zeros(4)

        def loss(into=None, scores=scores, costs=costs):
            into = np.zeros(4) if into is None else into
            return apply_loss(LOSSES[name], tuple(scores), costs.copy(), legal, into)

        assert loss(d_scores) >= -1e-12
        assert d_scores == pytest.approx([slope(loss, scores, e) for e in np.eye(4)], abs=1e-6)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("log", np.log(3 / 2)),
        ("expected-cost", 2 / 3 + 0.05 * np.log(3 / 2)),
        ("csoaa", 2),
        ("hinge", 2),
        ("all-pairs", 4 * np.log(2)),
    ],
)
def test_each_loss_has_its_known_value_on_even_scores(name, value):
    costs = np.array([1.0, 1.0, 3.0, 9.0])
    assert apply_loss(LOSSES[name], (0.0,) * 4, costs, 0b0111, np.zeros(4)) == pytest.approx(value)


def test_the_rational_tanh_is_close():
    assert max(abs(lstm.tanh(x) - np.tanh(x)) for x in np.linspace(-20, 20, 4001)) < 1e-4


def test_a_sentence_is_encoded_alike_alone_and_in_a_batch(network, batch):
    alone, words = batch.take(np.array([1]), np.array([2]))
    together = network.encode(batch)[0][SPECIAL_ROWS:]
    assert network.encode(alone)[0][SPECIAL_ROWS:] == pytest.approx(together[words])
