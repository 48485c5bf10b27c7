"""What a predicate chooses among: its lemma's frames, NIL, and the words near it in the tree."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import NamedTuple
from zlib import crc32

import numpy as np

from depsearch.network.hashing import HASH_BITS, mix, rows_of
from depsearch.runtime.arrays import Ints, offsets, spans
from depsearch.tasks.roles.candidates import candidates_of
from depsearch.tasks.roles.forest import Forest, forest_of, labels_of
from depsearch.treebank import FEATS, FORM, LEMMA, UPOS, XPOS, normalise_all
from depsearch.treebank.table import Cells, Table

MOST_FRAMES = 30
SLOTS = 46  # of a place's features; the last is its frame, as the context of later steps
LEXICAL = 14  # the slots before this one, but for the first, hold the predicate's lemma
FRAME, NIL, CANDIDATE = range(3)


@dataclass(frozen=True)
class Places:
    """The places of each predicate lie together, in that order."""

    predicates: Ints  # their words, from 0
    frames: Ints  # how many each has
    sizes: Ints  # likewise of all its places
    offsets: Ints  # of each place's word from the predicate
    extents: Ints  # [places, 2]: the first and last word of that word's subtree
    features: Ints  # [places, slots]
    gold: Ints  # 1 for the right frame, 1 more than its role for an argument, and else 0

    @cached_property
    def starts(self) -> Ints:
        return offsets(self.sizes)

    @cached_property
    def candidates(self) -> Ints:
        return np.flatnonzero(self.offsets)

    def __getitem__(self, words: Ints) -> "Places":
        """Those of some whole sentences."""
        at = np.searchsorted(self.predicates, words).clip(max=len(self.predicates) - 1)
        own = at[predicates := np.flatnonzero(self.predicates[at] == words)]
        places = spans(self.starts[own], self.sizes[own])
        rest = (each[places] for each in (self.offsets, self.extents, self.features, self.gold))
        return Places(predicates, self.frames[own], self.sizes[own], *rest)


def lemmas_of(table: Table) -> list[str]:
    """In lower case, with the form for any that is not given."""
    forms, lemmas = (
        Cells(normalise_all(v, str.lower), c).strings() for v, c in map(table.given, (FORM, LEMMA))
    )
    return [form if lemma == "_" else lemma for form, lemma in zip(forms, lemmas, strict=True)]


def places_of(
    table: Table, trees: Sequence[list[int]], lemmas: list[str], predicates: Ints,
    frames: list[list[str]],
) -> Places:  # fmt: skip
    """Its features are hashes, and its `gold` is blank."""
    labels = labels_of(table)
    forest = forest_of(table, trees, labels.codes)
    near, counts = candidates_of(forest, predicates), np.array(list(map(len, frames)), np.int64)
    parts = np.column_stack([counts, np.ones_like(counts), near.counts])
    kind, sizes = np.tile([FRAME, NIL, CANDIDATE], len(parts)).repeat(parts.ravel()), parts.sum(1)
    predicate, names = predicates.repeat(sizes), [*labels.values]
    names += [f"R-{name}" for name in reversed(names)][:-1]  # for the negated codes

    def spread(values: Ints, to: int, otherwise: Ints | int = 0) -> Ints:
        column: Ints = np.zeros_like(kind, values.dtype) + otherwise
        column[kind == to] = values
        return column

    columns = _Columns(
        spread(_hashes(Cells(names, near.functions)), CANDIDATE),
        kind,
        predicate,
        spread(near.words, CANDIDATE, predicate),
        spread(near.marked, CANDIDATE, predicate),
        spread(near.ways, CANDIDATE),
        spread(_hashes(Cells.of(list(chain.from_iterable(frames)))), FRAME),
    )
    features = _features(table, forest, labels, Cells.of(lemmas), columns)
    extents, gold = forest.extents[columns.word], np.zeros(len(kind), np.int32)
    return Places(predicates, counts, sizes, columns.word - predicate, extents, features, gold)


class _Columns(NamedTuple):
    """An entry for each place."""

    function: Ints
    kind: Ints
    predicate: Ints
    word: Ints
    marked: Ints  # the word that has its preposition
    way: Ints
    frame: Ints


def _features(
    table: Table, forest: Forest, labels: Cells, lemmas: Cells, columns: _Columns
) -> Ints:
    function, kind, p, a, marked, way, frame = columns
    lemma, label, parent = _hashes(lemmas), _hashes(labels), forest.parents
    suffix = _hashes(Cells([each[-3:] for each in lemmas.values], lemmas.codes))
    stem = _hashes(Cells([each[:4] for each in lemmas.values], lemmas.codes))
    upos, xpos, feats = (_hashes(table[column]) for column in (UPOS, XPOS, FEATS))
    first, last = forest.extents.T

    def of_children(wanted: Callable[[str], bool], values: Ints) -> Ints:
        """For each word, the sum of the values of its dependents with some labels."""
        sums, chosen = np.zeros(len(values), np.uint64), labels.where(wanted) & (parent >= 0)
        np.add.at(sums, parent[chosen], values[chosen])
        return sums

    def of_parent(values: Ints) -> Ints:
        """For each place, the value of its predicate's head, or 0 at the root."""
        own: Ints = values[parent[p]] * (parent[p] >= 0)
        return own

    marker = of_children(lambda c: c.startswith(("case", "mark")), lemma)[marked]
    particle = of_children(lambda c: c == "compound:prt", lemma)
    thing = of_children(lambda c: c in ("obj", "compound:prt"), lemma)
    core = of_children(lambda c: "subj" in c or c.endswith(("obj", "comp", "pass")), label)
    objects = of_children(lambda c: c.endswith(("obj", "comp")), label)
    voice = mix(of_children(lambda c: c.endswith(":pass"), label) > 0, xpos)
    is_predicate = (np.bincount(p, minlength=len(parent)) > 0).astype(np.uint64)
    is_light = of_children(lambda c: c == "obj", is_predicate)
    shape = of_children(lambda c: c == "nummod" or "subj" in c, label)
    next_lemma = np.roll(lemma, -1)
    next_lemma[table.lengths.cumsum() - 1] = 0
    up = mix(way, (way > 1) * label[p], (way > 3) * of_parent(label))
    path, own = mix(kind, frame, up, way % 2 * label[a]), mix(kind, frame, lemma[p])
    deep = mix(kind, frame, function)
    side, is_word, head = np.sign(a - p) + 1, kind == CANDIDATE, lemma[a]
    slots = [
        mix(kind, frame), own, mix(path, lemma[p]), mix(own, marker, function), mix(own, core[p]),
        mix(own, particle[p]), mix(own, thing[p]), mix(own, head) * is_word,
        mix(own, function), mix(own, function, objects[p]), mix(deep, stem[p]),
        mix(own, function, is_predicate[a]), mix(own, function, is_light[p]),
        mix(own, function, particle[p], marker),
        path, mix(path, voice[p], side), mix(path, marker), mix(path, core[p], side),
        mix(kind, frame, head), mix(path, head), mix(path, upos[a], upos[p], side),
        mix(marker, head), mix(marker, upos[a], way), mix(path, np.log2(1 + abs(a - p)), side),
        mix(up, of_parent(lemma), label[a], core[p]), mix(path, core[a], of_parent(core)),
        deep, mix(deep, up), mix(deep, marker), mix(deep, upos[p], objects[p]), mix(deep, head),
        mix(deep, xpos[a]), mix(path, is_predicate[a], upos[a], upos[p]),
        mix(deep, of_parent(is_predicate), label[p], upos[p]), mix(deep, suffix[a], upos[a]),
        mix(deep, of_parent(lemma), label[p], upos[p]), mix(deep, marker, head),
        mix(deep, a == first[p], side, upos[a]), mix(deep, lemma[first[a]]),
        mix(deep, np.log2(1 + last - first)[a], side), mix(deep, next_lemma[last[a]], side),
        mix(deep, marker, shape[a], xpos[a]), mix(deep, feats[a], upos[p]),
        mix(deep, feats[p], upos[p]), mix(deep, marker, label[p], of_parent(upos)),
        mix(kind, frame) * (kind == FRAME),
    ]  # fmt: skip
    assert len(slots) == SLOTS
    return rows_of(slots, 1 << HASH_BITS)


def _hashes(cells: Cells) -> Ints:
    spelled = (value.encode(errors="replace") for value in normalise_all(cells.values))
    hashes: Ints = np.fromiter(map(crc32, spelled), np.uint64)[cells.codes]
    return hashes
