"""Paths, small builders, and the slow, obvious versions that the real code is checked against."""

import itertools
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
from click.testing import CliRunner

from depsearch.cli import cli
from depsearch.network.scorer import Scorer
from depsearch.options import SYSTEMS
from depsearch.search.episode import Episode
from depsearch.search.policy import Policy
from depsearch.tasks.parse.cues import CUES, FOCUS
from depsearch.tasks.parse.head_selection import REACH
from depsearch.tasks.parse.problem import GoldTrees, Transitions
from depsearch.tasks.parse.systems import configuration
from depsearch.tasks.parse.systems.configuration import NONE, SWAPS, is_final
from depsearch.tasks.parse.systems.system import MOVES, arc, has
from depsearch.treebank import FORM, HEAD, Sentence, heads_of, read

PROJECT = Path(__file__).parent.parent
INPUTS = PROJECT / "tests" / "inputs"
CLEAN = INPUTS / "clean.conllu"
TRAIN, DEV, TEST = (PROJECT / f"data/en_sample-ud-{s}.conllu" for s in ("train", "dev", "test"))
COMMAND = [sys.executable, "-m", "depsearch"]
QUICK = ["--preset", "fast", "--epochs", "2"]
STACKS = {name: SYSTEMS[name]() for name in ("swap", "arc-standard", "arc-eager")}


def run(*arguments, input=None, env=None, **options):
    """The command line, as a process of its own."""
    return subprocess.run(
        [*COMMAND, *map(str, arguments)],
        input=input,
        capture_output=True,
        env=os.environ | (env or {}),
        timeout=280,
        **options,
    )


def call(*arguments, input=None):
    """The command line in this process, which is quicker. A traceback fails the test."""
    return CliRunner().invoke(cli, list(map(str, arguments)), input, catch_exceptions=False)


def output_of(*arguments, input=None):
    result = call(*arguments, input=input)
    assert result.exit_code == 0, result.stderr
    return result.stdout_bytes.decode()


def refusal(*arguments, input=None):
    result = call(*arguments, input=input)
    assert result.exit_code != 0
    return result.stderr


def write(path, sentences):
    path.write_text("".join(map(str, sentences)), "utf-8", newline="\n")
    return path


def edited(path, cells):
    """The sentences of a file, with the given columns set to the given text."""
    sentences = list(read(path))
    for row in (row for sentence in sentences for row in sentence.words):
        for column, text in cells.items():
            row[column] = text
    return sentences


def sentence_of(heads, label="dep"):
    sentence = Sentence.of_forms("test", 1, [f"w{i % 50}" for i in range(len(heads))])
    for row, head in zip(sentence.words, heads, strict=True):
        row[HEAD : HEAD + 2] = "_" if head < 0 else str(head), label if head else "root"
    return sentence


def forms_of(path):
    return [sentence.column(FORM) for sentence in read(path)]


def trees_in(path):
    return [heads_of(sentence) for sentence in read(path)]


def ancestors(heads, word):
    found = []
    while word > 0 and len(found) <= len(heads):
        found.append(word := heads[word - 1])
    return found


def is_tree(heads):
    heads = list(heads)
    in_range = all(0 <= head <= len(heads) for head in heads)
    words = range(1, len(heads) + 1)
    return in_range and heads.count(0) == 1 and all(ancestors(heads, w)[-1] == 0 for w in words)


def crossing(heads):
    return [
        any(head not in ancestors(heads, w) for w in range(min(word, head) + 1, max(word, head)))
        for word, head in enumerate(heads, 1)
    ]


def all_trees(length, projective=None):
    for heads in itertools.product(range(length + 1), repeat=length):
        if is_tree(heads) and projective in (None, not any(crossing(heads))):
            yield list(heads)


def random_tree(rng, length):
    order, heads = rng.permutation(length) + 1, [0] * length
    for i in range(1, length):
        heads[order[i] - 1] = int(order[rng.integers(i)])
    return heads


def random_projective_tree(rng, length):
    heads, tops = [0] * length, list(range(1, length + 1))
    while len(tops) > 1:
        i, side = rng.integers(len(tops) - 1), rng.integers(2)
        dependent = tops.pop(i + side)
        heads[dependent - 1] = tops[i]
    return heads


def starting(system, heads):
    """A sentence's first configuration, and its reference."""
    c = configuration.allocate(len(heads))
    configuration.start(c, 0, len(heads))
    gold = GoldTrees.of(system, np.array([0, len(heads)]), np.array(heads, np.int32))
    gold.begin(0)
    return c, gold


def costs_in(c, gold):
    """The oracle's cost of each legal move."""
    moves = np.array(moves_in(gold.system.legal(c)))
    gold.cost_actions(c, moves, costs := np.zeros(len(moves)))
    return dict(zip(moves.tolist(), (costs - costs.min()).tolist(), strict=True))


def reference(c, gold):
    return min(costs := costs_in(c, gold), key=costs.get)


def moves_in(mask):
    return [move for move in range(MOVES) if has(mask, move)]


def after(system, c, move):
    c = c.copy()
    system.apply(c, move)
    return c


def follow(system, c, policy):
    """The moves that a policy makes from c to the end, and the heads that they give."""
    c, moves, heads = c.copy(), [], {}
    while not is_final(c):
        moves.append(move := policy(c))
        assert has(system.legal(c), move)
        head, dependent = arc(system, c, move)
        if dependent != NONE:
            assert dependent not in heads
            heads[dependent] = head
        system.apply(c, move)
    return moves, dict(sorted(heads.items()))


def derivations(system, c):
    """Every way from c to the end, as a list of configurations, each with its move."""
    if is_final(c):
        yield []
        return
    for move in moves_in(system.legal(c)):
        for rest in derivations(system, after(system, c, move)):
            yield [(c, move), *rest]


class Exhaustive:
    """The true cost of every move in every reachable configuration, by trying everything."""

    def __init__(self, system, length):
        self.system, self.states, self.numbers = system, [], {}
        self._visit(starting(system, [0] * length)[0])

    def _visit(self, c):
        stack = c[configuration.HEADER :][: c[configuration.DEPTH]].tolist()
        buffer = [configuration.buffer(c, i) for i in range(configuration.buffer_size(c))]
        key = tuple(stack), tuple(buffer), c[configuration.RETURNED], c[SWAPS]
        if key not in self.numbers:
            system = self.system
            edges = {
                move: (*arc(system, c, move), self._visit(after(system, c, move)))
                for move in ([] if is_final(c) else moves_in(system.legal(c)))
            }
            self.numbers[key] = len(self.states)
            self.states.append((c, edges))
        return self.numbers[key]

    def costs(self, heads):
        """Each configuration that offers a choice, with its moves' costs."""
        least = []
        for c, edges in self.states:
            losses = {
                move: least[successor] + (word != NONE and heads[word - 1] not in (head, -1))
                for move, (head, word, successor) in edges.items()
            }
            least.append(min(losses.values(), default=0))
            if len(losses) > 1:
                yield c, {move: loss - least[-1] for move, loss in losses.items()}


def random_scorer(rng, words, width=16, scale=0.5, dtype=np.float32):
    shapes = (2 + words, FOCUS, width), (CUES, width), (MOVES, width)
    return Scorer(*((scale * rng.standard_normal(shape)).astype(dtype) for shape in shapes))


def policy_for(system, lengths, scorer):
    """Equal lengths get equal cues."""
    size = 2 * REACH + 1
    cues = [np.random.default_rng(0).random((n, size), np.float32) for n in set(lengths)]
    arcs = np.concatenate([next(own for own in cues if len(own) == n) for n in lengths])
    starts = np.cumsum([0, *lengths])
    return Policy.of(Transitions.of(system, starts, arcs.astype(scorer.rows.dtype)), scorer)


def episode_on(trees, scorer, system=STACKS["swap"], seed=0):
    policy = policy_for(system, list(map(len, trees)), scorer)
    starts, heads = policy.problem.starts, np.concatenate(trees).astype(np.int32)
    return Episode(
        policy,
        GoldTrees.of(system, starts, heads),
        np.arange(len(trees)),
        np.random.default_rng(seed),
        lambda outputs: np.add.reduceat(outputs == heads, starts[:-1], axis=1, dtype=float),
        lambda network: policy,
    )
