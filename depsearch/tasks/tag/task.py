"""The tagger: a softmax over the values of each attribute, be it UPOS, XPOS or one feature.

Learning this also teaches the encoder to parse without tags.
"""

import math
from collections import Counter
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import repeat
from typing import NamedTuple, Self

import numpy as np

from depsearch.network.features import TAG_COLUMNS
from depsearch.network.layer import SPECIAL_ROWS, Store, mean
from depsearch.options import Options
from depsearch.runtime.arrays import Floats, Ints
from depsearch.runtime.jit import kernel
from depsearch.runtime.products import Matrix, product, quantise
from depsearch.tasks.tag.head import Tagger
from depsearch.tasks.task import Annotator, ParseOptions, Reading, Step
from depsearch.treebank import FEATS, UNKNOWN, UPOS, XPOS, normalise
from depsearch.treebank.columns import Treebank
from depsearch.treebank.table import Cells

LOSS_WEIGHTS = {UPOS: 0.8, XPOS: 0.3, FEATS: 0.4}
MAX_OUTPUTS = {UPOS: 200, XPOS: 1_500, FEATS: 400}  # the commonest values of each
MAX_ATTRIBUTES = 60
_KINDS = {"U": UPOS, "X": XPOS, "F": FEATS}


class Outputs(NamedTuple):
    """The outputs, sorted by attribute."""

    order: Ints
    starts: Ints  # of each attribute in `order`


@dataclass(frozen=True)
class Tagging(Annotator[Tagger]):
    outputs: list[str]  # as "UNOUN", "XNN", "FCase=Nom", or "FCase=" for a word without Case
    bundles: list[str]  # the FEATS that were seen
    fills: list[str]  # the names of the columns
    lexical: int = 64  # the width of the head's own path from the form

    @classmethod
    def of(cls, treebank: Treebank, options: Options, earlier: Self | None) -> Self | None:
        outputs = dict.fromkeys(earlier.outputs if earlier else [])
        bundles = dict.fromkeys(earlier.bundles if earlier else [])
        for column in TAG_COLUMNS.values():
            counts: Counter[str] = Counter()
            for cell, count in Counter(treebank.columns[column]).items():
                counts.update(dict.fromkeys(_values(column, cell), count))
                if column == FEATS:
                    bundles[_bundle(_values(FEATS, cell))] = None
            outputs |= dict.fromkeys(value for value, _ in counts.most_common(MAX_OUTPUTS[column]))
        attributes = list(dict.fromkeys(map(_attribute, outputs)))[:MAX_ATTRIBUTES]
        kept = [value for value in outputs if _attribute(value) in attributes]
        absent = [attribute for attribute in attributes if attribute[0] == "F"]
        known = dict.fromkeys([*(earlier.outputs if earlier else []), *kept, *absent])
        columns = {UPOS} if options.get("parser_only") else set(_KINDS.values())
        columns &= {_KINDS[value[0]] for value in known}
        fills = [name for name, column in TAG_COLUMNS.items() if column in columns]
        seen = [b for b in bundles if all(value in known for value in _values(FEATS, b))]
        return cls(list(known), seen if FEATS in columns else [], fills) if known else None

    @property
    def tagged_columns(self) -> list[int]:
        return [TAG_COLUMNS[name] for name in self.fills]

    @cached_property
    def _attributes(self) -> dict[str, list[int]]:
        attributes: dict[str, list[int]] = {}
        for number, value in enumerate(self.outputs):
            attributes.setdefault(_attribute(value), []).append(number)
        return attributes

    @cached_property
    def _sorted(self) -> Outputs:
        groups = list(self._attributes.values())
        return Outputs(np.concatenate(groups), np.cumsum([0, *map(len, groups)]))

    @cached_property
    def _columns(self) -> Ints:
        """Of each attribute."""
        return np.array([_KINDS[attribute[0]] for attribute in self._attributes])

    def _choices(self, column: int, cells: list[str]) -> Ints:
        """[cells, the column's attributes]: the output that is right, or UNKNOWN."""
        numbers = {value: number for number, value in enumerate(self.outputs)}
        own = [attribute for attribute in self._attributes if _KINDS[attribute[0]] == column]
        rows = []
        for cell in cells:
            given = {_attribute(value): value for value in _values(column, cell)}
            rows.append([numbers.get(given.get(name, name), UNKNOWN) for name in own])
        return np.array(rows, np.int16).reshape(len(cells), len(own))

    def head(self, store: Store, inputs: int) -> Tagger:
        return Tagger(store, inputs, len(self.outputs), self.lexical)

    def targets(self, treebank: Treebank) -> Ints:
        """[words, attributes]."""
        targets = np.empty((len(treebank.heads), len(self._columns)), np.int16)
        for column in TAG_COLUMNS.values():
            cells = treebank.columns[column]
            numbers = {cell: n for n, cell in enumerate(set(cells))}
            chosen = self._choices(column, list(numbers))[list(map(numbers.__getitem__, cells))]
            if column == FEATS:
                chosen[np.repeat(_lacks_features(treebank), treebank.lengths)] = UNKNOWN
            targets[:, self._columns == column] = chosen
        return targets

    def learn(self, head: Tagger, step: Step, targets: Ints) -> tuple[float, Floats]:
        """Only from columns that were hidden: copying the others would waste the encoder."""
        weights = np.zeros(targets.shape, np.float32)
        for column, weight in LOSS_WEIGHTS.items():
            weights[:, self._columns == column] = weight * step.minibatch.hidden[column][:, None]
        weights[targets == UNKNOWN] = 0
        words = np.flatnonzero(weights.any(axis=1))
        X, features = step.states[SPECIAL_ROWS + words], step.minibatch.batch.features[words]
        loss_of = partial(
            _cross_entropies, outputs=self._sorted, targets=targets[words], weights=weights[words]
        )
        d_states = np.zeros_like(step.states)
        loss, d_states[SPECIAL_ROWS + words] = head.learn(X, features, loss_of, step.tape.gradients)
        return loss, d_states

    def annotate(self, heads: list[Tagger], reading: Reading, options: ParseOptions) -> None:
        if not options.get("tag"):
            return
        blank = {column: reading.blank_words(column) for column in self.tagged_columns}
        if not any(map(len, blank.values())):
            return
        pairs = zip(heads, reading.states, strict=True)
        scores = mean(
            [head(states[SPECIAL_ROWS:], reading.batch.features) for head, states in pairs]
        )
        best = np.empty((len(scores), len(self._columns)), np.int16)
        _best(scores, self._sorted, best)
        for column, words in blank.items():
            chosen = np.ascontiguousarray(best[words][:, self._columns == column])
            if column == FEATS:
                cells = self._name_bundles(chosen, scores, words)
            else:
                cells = Cells(self._cells, chosen[:, 0])
            reading.write(column, cells, words)

    @cached_property
    def _cells(self) -> list[str]:
        return [value[1:] for value in self.outputs]

    @cached_property
    def _seen_bundles(self) -> tuple[dict[bytes, int], Matrix]:
        """Each bundle's number by its outputs, and [outputs, bundles] memberships."""
        choices = self._choices(FEATS, self.bundles)
        members = np.zeros((len(self.outputs), len(choices)), np.float32)
        members[choices, np.arange(len(choices))[:, None]] = 1
        return {row.tobytes(): number for number, row in enumerate(choices)}, quantise(members)

    def _name_bundles(self, chosen: Ints, scores: Floats, words: Ints) -> Cells:
        """Features that never went together give way to the best bundle that did."""
        numbers, members = self._seen_bundles
        keys = chosen.view(f"V{chosen.itemsize * chosen.shape[1]}").ravel().tolist()
        found = np.fromiter(map(numbers.get, keys, repeat(UNKNOWN)), np.intp)
        unseen = found == UNKNOWN
        found[unseen] = product(scores[words[unseen]], members).argmax(axis=1)
        return Cells(self.bundles, found)


def _values(column: int, cell: str) -> list[str]:
    if (cell := normalise(cell)) in ("_", ""):
        return []
    if column == FEATS:
        return ["F" + feature.strip() for feature in cell.split("|") if feature.strip()]
    return [("U" if column == UPOS else "X") + cell]


def _attribute(value: str) -> str:
    """A feature's attribute is spelled as its absence is."""
    return value.partition("=")[0] + "=" if value[0] == "F" else value[0] + "\t"


def _bundle(values: list[str]) -> str:
    """In the order that CoNLL-U asks for."""
    return "|".join(sorted((value[1:] for value in values), key=str.lower)) or "_"


def _lacks_features(treebank: Treebank) -> Ints:
    """For each sentence, whether its FEATS were left out, rather than being none."""
    filled = treebank.filled(FEATS)
    unlikely = (1 - filled.mean()) ** treebank.lengths < 1e-3
    lacks: Ints = ~treebank.in_any(filled) & (unlikely | ~treebank.in_any(treebank.filled(UPOS)))
    return lacks


@kernel
def _best(scores: Floats, outputs: Outputs, best: Ints) -> None:
    order, starts = outputs
    for word in range(len(scores)):
        for attribute in range(len(starts) - 1):
            choice = order[starts[attribute]]
            for k in range(starts[attribute] + 1, starts[attribute + 1]):
                choice = order[k] if scores[word, order[k]] > scores[word, choice] else choice
            best[word, attribute] = choice


@kernel
def _cross_entropies(scores: Floats, outputs: Outputs, targets: Ints, weights: Floats) -> float:
    """The weighted loss. The scores become its gradient."""
    (order, starts), loss = outputs, 0.0
    for word in range(len(scores)):
        row = scores[word]
        for attribute in range(len(starts) - 1):
            own, weight = order[starts[attribute] : starts[attribute + 1]], weights[word, attribute]
            top, total = row[own[0]], 0.0
            for k in own:
                top = max(top, row[k])
            for k in own:
                row[k] = np.exp(row[k] - top) if weight else 0
                total += row[k]
            if weight:
                loss -= weight * math.log(row[targets[word, attribute]] / total + 1e-12)
                for k in own:
                    row[k] *= weight / total
                row[targets[word, attribute]] -= weight
    return loss
