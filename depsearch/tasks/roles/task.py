"""Semantic roles as a task."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from depsearch.network.features import WORD_FIELDS, Vocabulary, whole_cell
from depsearch.network.hashing import Numbering, mix
from depsearch.network.layer import SPECIAL_ROWS, Store, cross_entropy, softmax
from depsearch.network.network import Network
from depsearch.network.scorer import Scorer, combine
from depsearch.options.roles import GLOBAL_FEATURES
from depsearch.runtime.arrays import Floats, Ints, offsets, spans
from depsearch.search.beam import beam_search
from depsearch.search.episode import Episode
from depsearch.search.greedy import greedy_search
from depsearch.search.policy import Policy
from depsearch.tasks.roles.head import RoleHead, hopeful_roles, log_odds, second_opinion
from depsearch.tasks.roles.places import MOST_FRAMES, Places, lemmas_of, places_of
from depsearch.tasks.roles.problem import MOST_ROLES, Filling, Globals, GoldRoles, only_with
from depsearch.tasks.task import Step, Task
from depsearch.treebank import DEPREL
from depsearch.treebank.propositions import Proposition
from depsearch.treebank.table import Table

ROLES = "roles"  # its name among a model's components
RAREST = 2_000  # a role that has less than one in so many of the arguments is not learned
SUPPORT, MOST_FEATURES = 2, 150_000  # the uses that a feature needs, and the commonest


def vocabulary_of(features: Sequence[str] = ("",)) -> Vocabulary:
    return Vocabulary(features, {**WORD_FIELDS, DEPREL: whole_cell("D")})


@dataclass(frozen=True)
class RoleLabelling(Task[RoleHead]):
    roles: list[str]  # the commonest first
    frames: dict[str, list[str]]  # by lemma, likewise
    order: str
    ranks: list[int]  # the roles, in a static order
    global_features: list[str]
    beam: int
    features: list[int]  # their hashes, sorted; the first is 0, for none

    @staticmethod
    def of(
        table: Table, trees: list[list[int]], gold: list[list[Proposition]], options: dict[str, Any]
    ) -> "RoleLabelling":
        words = _words(table, gold)
        every, lemmas = [p for own in gold for p in own], lemmas_of(table)
        counts = Counter(role for p in every for role in p.arguments.values())
        roles = [r for r, n in counts.most_common(MOST_ROLES) if n * RAREST >= counts.total()]
        pairs = Counter((lemmas[word], p.frame) for word, p in zip(words, every, strict=True))
        frames: dict[str, list[str]] = {}
        for (lemma, frame), _ in pairs.most_common():
            frames[lemma] = [*frames.get(lemma, ()), frame][:MOST_FRAMES]
        ranks = list(range(len(roles)))
        if options["order"] == "random-static":
            ranks = np.random.default_rng(options["seed"]).permutation(len(roles)).tolist()
        order, sees, beam = options["order"], options["global_features"], options.get("beam", 1)
        self = RoleLabelling(roles, frames, order, ranks, sees, beam, [])
        places = self._answered(table, trees, gold)
        # One use in a right answer says more than one among the many wrong candidates.
        used = np.vstack([places.features, places.features[places.gold > 0]])
        hashes, uses = np.unique(used, return_counts=True)
        commonest = np.argsort(-uses, kind="stable")[: min(MOST_FEATURES, (uses >= SUPPORT).sum())]
        return replace(self, features=np.union1d(hashes[commonest], 0).tolist())

    def head(self, store: Store, inputs: int) -> RoleHead:
        return RoleHead(store, inputs, len(self.roles), len(self.features))

    @cached_property
    def _numbering(self) -> Numbering:
        return Numbering(self.features)

    def _numbered(self, places: Places) -> Places:
        """A feature that is new adds nothing, where a shared row would add noise."""
        return replace(places, features=self._numbering(places.features))

    def _choices(
        self, table: Table, trees: list[list[int]], predicates: Ints
    ) -> tuple[list[list[str]], Places]:
        """Each predicate's frames, and its places. A lemma that is new gets its first sense."""
        lemmas = lemmas_of(table)
        own = map(lemmas.__getitem__, predicates.tolist())
        frames = [self.frames.get(lemma) or [f"{lemma.replace(' ', '_')}.01"] for lemma in own]
        return frames, places_of(table, trees, lemmas, predicates, frames)

    def targets(
        self, table: Table, trees: list[list[int]], gold: list[list[Proposition]]
    ) -> Places:
        return self._numbered(self._answered(table, trees, gold))

    def _answered(
        self, table: Table, trees: list[list[int]], gold: list[list[Proposition]]
    ) -> Places:
        (frames, places), answers = self._choices(table, trees, np.array(_words(table, gold))), []
        numbers = {role: number for number, role in enumerate(self.roles, 1)}
        near = np.split(places.offsets, places.starts[1:-1])
        for p, own, words in zip((p for each in gold for p in each), frames, near, strict=True):
            roles = (p.arguments.get(p.predicate + k, "") for k in words[len(own) + 1 :].tolist())
            answers += [
                *(frame == p.frame for frame in own),
                0,
                *(numbers.get(r, 0) for r in roles),
            ]
        return replace(places, gold=np.array(answers, np.int32))

    def _problem(self, places: Places, rng: np.random.Generator | None = None) -> Filling:
        orders = np.tile(self.ranks, (len(places.sizes), 1))
        if self.order == "random-dynamic":  # in labelling, chance hangs on the predicate alone
            own = places.features[places.starts[:-1], :1]
            orders = (
                rng.random(orders.shape) if rng else mix(own * (1 + orders), orders)
            ).argsort()
        sees = Globals(*(name in self.global_features for name in GLOBAL_FEATURES))
        return Filling.of(places, orders, self.order == "easy-first-dynamic", sees)

    def learn(self, head: RoleHead, step: Step, targets: Places) -> tuple[float, Floats]:
        states, tape, batch = step.states, step.tape, step.minibatch.batch
        is_predicate = np.bincount(SPECIAL_ROWS + targets.predicates, minlength=len(states))
        loss, d_scores = cross_entropy(softmax(head.finder(states)), is_predicate)
        d_states = head.finder.backward(states, d_scores, tape.gradients)
        scorer = head(states, targets, features := head.thinned(targets, tape))
        d_scorer = scorer.zeros()
        if len(targets.predicates):
            problem = self._problem(targets, tape.rng)
            slots = spans(problem.starts[:-1], targets.sizes)

            def rewards(outputs: Ints) -> Floats:
                right = outputs[:, slots] == targets.gold
                sums: Floats = np.add.reduceat(right, targets.starts[:-1], axis=1, dtype=float)
                return sums

            def policy_of(network: Network[Any]) -> Policy:
                scorers = _scorers(network.heads(ROLES), network.encode(batch), targets)
                return Policy.of(problem, combine(scorers))

            reference = GoldRoles(targets.starts, targets.frames, targets.gold)
            numbers, policy = step.minibatch.words[targets.predicates], Policy.of(problem, scorer)
            episode = Episode(
                policy, reference, numbers, tape.rng, rewards, policy_of, first_stage=1
            )
            step.teach(episode)
            d_scorer = episode.gradient
        loss += head.learn_classifier(scorer, targets, d_scorer, tape)
        return loss, d_states + head.backward(states, targets, features, d_scorer, tape)

    def decode(
        self, heads: list[RoleHead], states: list[Floats], table: Table, trees: list[list[int]],
        predicates: Ints,
    ) -> Iterator[tuple[str, dict[int, str]]]:  # fmt: skip
        """Each predicate's frame, and its arguments by their offsets from it."""
        if not len(predicates):
            return
        frames, places = self._choices(table, trees, predicates)
        places = self._numbered(places)
        odds = log_odds(heads, scorers := _scorers(heads, states, places), places)
        problem = only_with(self._problem(places), hopeful_roles(odds, places))
        policy = Policy.of(problem, combine([*scorers, second_opinion(odds, scorers, places)]))
        output = beam_search(policy, self.beam) if self.beam > 1 else greedy_search(policy)
        chosen, near = (
            output[spans(problem.starts[:-1], places.sizes)].tolist(),
            places.offsets.tolist(),
        )
        for own, start, size in zip(frames, places.starts.tolist(), places.sizes, strict=False):
            later = range(start + len(own), start + size)
            arguments = {near[k]: self.roles[chosen[k] - 1] for k in later if chosen[k]}
            yield own[chosen.index(1, start) - start], arguments


def _scorers(heads: list[RoleHead], states: list[Floats], places: Places) -> list[Scorer]:
    return [head(own, places) for head, own in zip(heads, states, strict=True)]


def _words(table: Table, gold: list[list[Proposition]]) -> list[int]:
    starts = offsets(table.lengths).tolist()
    return [start + p.predicate - 1 for start, own in zip(starts, gold, strict=False) for p in own]
