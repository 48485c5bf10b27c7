"""What a predicate chooses among: its lemma's frames, NIL, and the words near it in the tree."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from zlib import crc32

import numpy as np

from depsearch.network.hashing import mix, rows_of
from depsearch.runtime.arrays import Ints, offsets, spans
from depsearch.treebank import DEPREL, FORM, LEMMA, ROOT, UPOS, XPOS, normalise_all
from depsearch.treebank.table import Cells, Table
from depsearch.treebank.trees import preorder

ROWS = 1 << 15  # of the features' embeddings
MOST_FRAMES, MOST_CANDIDATES = 30, 24
LEXICAL = 8  # the slots before this one, but for the first, hold the predicate's lemma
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

    def __getitem__(self, words: Ints) -> "Places":
        """Those of some whole sentences."""
        at = np.searchsorted(self.predicates, words).clip(max=len(self.predicates) - 1)
        own = at[predicates := np.flatnonzero(self.predicates[at] == words)]
        places = spans(self.starts[own], self.sizes[own])
        rest = (each[places] for each in (self.offsets, self.extents, self.features, self.gold))
        return Places(predicates, self.frames[own], self.sizes[own], *rest)


def lemmas_of(table: Table) -> list[str]:
    forms, lemmas = (
        Cells(normalise_all(v, str.lower), c).strings() for v, c in map(table.given, (FORM, LEMMA))
    )
    return [form if lemma == "_" else lemma for form, lemma in zip(forms, lemmas, strict=True)]


def places_of(
    table: Table, trees: Sequence[list[int]], predicates: Ints, frames: list[list[str]]
) -> Places:
    """Its `gold` is blank."""
    forest = _Forest(table, trees)
    rows, sizes = [], []
    for word, own in zip(predicates.tolist(), frames, strict=True):
        near = sorted(forest.near(word), key=lambda each: abs(each[0] - word))[:MOST_CANDIDATES]
        rows += [(FRAME, word, word, 0, crc32(frame.encode())) for frame in own]
        rows += [(NIL, word, word, 0, 0), *((CANDIDATE, word, *each, 0) for each in sorted(near))]
        sizes.append(len(own) + 1 + len(near))
    columns = np.array(rows, np.int64).reshape(-1, 5).T
    counts, (_, predicate, word, *_) = np.array(list(map(len, frames)), np.int64), columns
    features, blank = forest.features(*columns), np.zeros(len(rows), np.int32)
    extents = forest.extents[word]
    return Places(
        predicates, counts, np.array(sizes, np.int64), word - predicate, extents, features, blank
    )


class _Forest:
    """Words count through all the sentences."""

    def __init__(self, table: Table, trees: Sequence[list[int]]) -> None:
        self.table, words = table, int(table.lengths.sum())
        self.labels = Cells(normalise_all(table[DEPREL].values), table[DEPREL].codes).strings()
        self.parents: list[int] = []
        self.children: list[list[int]] = [[] for _ in range(words)]
        lows, highs = list(range(words)), list(range(words))
        for start, heads in zip(offsets(table.lengths).tolist(), trees, strict=False):
            self.parents += [start + head - 1 if head > ROOT else -1 for head in heads]
            for word in (start + each - 1 for each in reversed(preorder(heads)[1:])):
                if (head := self.parents[word]) >= 0:
                    lows[head], highs[head] = (
                        min(lows[head], lows[word]),
                        max(highs[head], highs[word]),
                    )
                    self.children[head] += [word] * (self.labels[word] != "punct")
        self.extents = np.array([lows, highs]).T.copy()

    def near(self, predicate: int) -> Iterator[tuple[int, int]]:
        """Its dependents, two ancestors, and theirs: 99% of the arguments. Each has its path."""
        word, below = predicate, -1
        for up in range(3):
            yield from ((child, 2 * up + 1) for child in self.children[word] if child != below)
            if up == 2 or (above := self.parents[word]) < 0:
                return
            word, below = above, word
            yield word, 2 * up + 2

    def features(self, kind: Ints, p: Ints, a: Ints, way: Ints, frame: Ints) -> Ints:
        lemma, label = _hashes(Cells.of(lemmas_of(self.table))), _hashes(Cells.of(self.labels))
        upos, xpos = (_hashes(self.table[column]) for column in (UPOS, XPOS))
        parent = np.array(self.parents)
        marker = self._of_children(lambda c: c.startswith(("case", "mark")), lemma)
        particle = self._of_children(lambda c: c == "compound:prt", lemma)
        thing = self._of_children(lambda c: c in ("obj", "compound:prt"), lemma)
        core = self._of_children(
            lambda c: "subj" in c or c.endswith(("obj", "comp", "pass")), label
        )
        voice = mix(self._of_children(lambda c: c.endswith(":pass"), label) > 0, xpos)
        up = mix(way, (way > 1) * label[p], (way > 3) * label[parent[p]])
        path, own = mix(kind, frame, up, way % 2 * label[a]), mix(kind, frame, lemma[p])
        side, is_word = np.sign(a - p) + 1, kind == CANDIDATE
        marker, head = marker[a], lemma[a]
        slots = [
            mix(kind, frame), own, mix(path, lemma[p]), mix(own, marker, way), mix(own, core[p]),
            mix(own, particle[p]), mix(own, thing[p]), mix(own, head) * is_word,
            path, mix(path, voice[p], side), mix(path, marker), mix(path, core[p], side),
            mix(kind, frame, head), mix(path, head), mix(path, upos[a], upos[p], side),
            mix(marker, head), mix(marker, upos[a], way), mix(path, np.log2(1 + abs(a - p)), side),
            mix(up, lemma[parent[p]], label[a], core[p]), mix(path, core[a], core[parent[p]]),
        ]  # fmt: skip
        return rows_of(slots, ROWS)

    def _of_children(self, wanted: Callable[[str], bool], values: Ints) -> Ints:
        """For each word, the sum of the values of its dependents with some labels."""
        parents, sums = np.array(self.parents), np.zeros(len(values), np.uint64)
        chosen = Cells.of(self.labels).where(wanted) & (parents >= 0)
        np.add.at(sums, parents[chosen], values[chosen])
        return sums


def _hashes(cells: Cells) -> Ints:
    spelled = (value.encode(errors="replace") for value in normalise_all(cells.values))
    hashes: Ints = np.fromiter(map(crc32, spelled), np.uint64)[cells.codes]
    return hashes
