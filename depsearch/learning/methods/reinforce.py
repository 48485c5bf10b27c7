"""Raising the expected reward, after Le and Fokkens (2017).

A batch's derivations are rows of actions. Each instance has as many columns as its longest
derivation could fill, padded with NO_ACTION.
"""

from typing import Any

import numpy as np

from depsearch.learning.methods.base import Method
from depsearch.network.network import Network
from depsearch.network.scorer import Examples
from depsearch.options import Options
from depsearch.runtime.archive import Arrays
from depsearch.runtime.arrays import Bools, Floats, Ints
from depsearch.runtime.jit import kernel
from depsearch.search.episode import Episode, replay
from depsearch.search.policy import Policy, best, best_free, sample, weigh
from depsearch.search.problem import NO_ACTION, Reference, allocate, ask_oracle

SAMPLE, GREEDY, GOLD = range(3)
REMEMBERED = 2  # derivations a sentence
FORGETTING = 0.01  # the probability of forgetting one, each time its sentence comes up


class Reinforce(Method):
    warm_share = 0.7

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        # By instance and columns, since a sentence may come without its full stop.
        self.memory: dict[tuple[int, int], Ints] = {}

    def explore(self, episode: Episode) -> None:
        sampler = self.options["sampler"]
        ways = {"single": [SAMPLE, GREEDY], "oracle": [GOLD]}.get(sampler)
        derivations = draw(episode, ways or [SAMPLE] * self.options["samples"])
        if sampler == "memory":
            derivations = self._with_remembered(derivations, episode)
        log_p, rewards = assess(episode, derivations)
        weights = np.zeros_like(log_p)
        if sampler == "single":  # the greedy output is the baseline; it does not hang on the sample
            weights[0] = rewards[0] - rewards[1]
        elif sampler == "oracle":
            weights = np.exp(log_p) * rewards
        else:
            distinct = first_of_its_kind(derivations, _bounds(episode))
            shares = np.exp(log_p - log_p.max(axis=0)) * distinct
            shares /= shares.sum(axis=0)
            weights = shares * (rewards - (shares * rewards).sum(axis=0))
            if sampler == "memory":
                self._remember(derivations, np.where(distinct, rewards, -1), episode)
        state = allocate(episode.policy.problem)
        for path, weight in zip(derivations, weights, strict=True):
            if weight.any():
                examples = episode.examples()
                _replay(episode.policy, state, path, -weight, examples, episode.output)
                episode.learn(examples)
        episode.tally.update({"loss": episode.words - rewards[0].sum(), "covered": episode.words})

    def _with_remembered(self, derivations: Ints, episode: Episode) -> Ints:
        recalled = np.repeat(derivations[:1], REMEMBERED, axis=0)  # a repeat counts for nothing
        for key, columns in _places(episode):
            for row, path in enumerate(self.memory.get(key, ())):
                if episode.rng.random() >= FORGETTING:
                    recalled[row, columns] = path
        return np.concatenate([recalled, derivations])

    def _remember(self, derivations: Ints, rewards: Floats, episode: Episode) -> None:
        ranked = np.argsort(-rewards, axis=0, kind="stable")[:REMEMBERED]
        for i, (key, columns) in enumerate(_places(episode)):
            self.memory[key] = derivations[ranked[:, i], columns]

    def state(self) -> Arrays:
        if not self.memory:
            return {}
        paths = np.ascontiguousarray(np.concatenate(list(self.memory.values()), axis=1))
        return {"keys": np.array(list(self.memory)), "paths": paths}

    def restore(self, state: Arrays, network: Network[Any]) -> None:
        if state:
            paths = np.split(state["paths"], np.cumsum(state["keys"][:-1, 1]), axis=1)
            self.memory = dict(zip(map(tuple, state["keys"].tolist()), paths, strict=True))


def draw(episode: Episode, ways: list[int]) -> Ints:
    """A derivation of each instance for each of `ways`."""
    policy, state = episode.policy, allocate(episode.policy.problem)
    derivations = np.full((len(ways), _bounds(episode)[-1]), NO_ACTION, np.int32)
    _draw(policy, episode.reference, state, np.array(ways), derivations, episode.seed())
    return derivations


def assess(episode: Episode, derivations: Ints) -> tuple[Floats, Floats]:
    """The [derivations, instances] log-probabilities and rewards."""
    policy, state, unused = episode.policy, allocate(episode.policy.problem), episode.examples(0)
    outputs = np.zeros((len(derivations), episode.words), np.int32)
    no_weights = np.zeros(len(episode.instances))
    log_p = [
        _replay(policy, state, path, no_weights, unused, output)
        for path, output in zip(derivations, outputs, strict=True)
    ]
    return np.array(log_p), episode.rewards(outputs)


def first_of_its_kind(derivations: Ints, bounds: Ints) -> Bools:
    """[derivations, instances]: whether no earlier derivation of the instance is the same."""
    factors = np.random.default_rng(0).integers(2**62, size=bounds[-1])
    hashes = np.add.reduceat(derivations * factors, bounds[:-1], axis=1)
    first: Bools = (hashes[:, None] == hashes).argmax(axis=1) == np.arange(len(hashes))[:, None]
    return first


def _bounds(episode: Episode) -> Ints:
    """Of each instance's columns."""
    return episode.policy.problem.steps_per_word * episode.policy.problem.starts


def _places(episode: Episode) -> list[tuple[tuple[int, int], slice]]:
    bounds = _bounds(episode).tolist()
    places = zip(episode.instances.tolist(), bounds, bounds[1:], strict=False)
    return [((number, end - start), slice(start, end)) for number, start, end in places]


@kernel
def _draw(
    policy: Policy, reference: Reference, state: Ints, ways: Ints, derivations: Ints, seed: int
) -> None:
    np.random.seed(seed)
    problem = policy.problem
    for i in range(len(problem.starts) - 1):
        complete = reference.begin(i)
        for k, way in enumerate(ways):
            problem.start(state, i)
            step = problem.steps_per_word * problem.starts[i]
            while not problem.is_final(state):
                count = weigh(policy, state)
                scores, costs = policy.scores[:count], policy.costs[:count]
                if way == GOLD:
                    ask_oracle(reference, state, policy.actions[:count], costs, complete)
                    choice = best_free(scores, costs)
                else:
                    choice = sample(scores) if way == SAMPLE else best(scores)
                derivations[k, step] = policy.actions[choice]
                problem.apply(state, policy.actions[choice])
                step += 1


@kernel
def _replay(
    policy: Policy, state: Ints, paths: Ints, weights: Floats, examples: Examples, output: Ints
) -> Floats:
    """Each instance's log-probability."""
    problem, log_p = policy.problem, np.empty(len(weights))
    for i in range(len(weights)):
        problem.start(state, i)
        steps = problem.steps_per_word
        path = paths[steps * problem.starts[i] : steps * problem.starts[i + 1]]
        log_p[i] = replay(policy, state, path, weights[i], examples, output)
    return log_p
