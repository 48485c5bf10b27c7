"""The lemmatiser: a lexicon for known pairs of form and UPOS, and ranked edits for the rest."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import NamedTuple, Self
from zlib import crc32

import numpy as np

from depsearch.network.layer import SPECIAL_ROWS, Store, scatter_add
from depsearch.network.typography import plain
from depsearch.options import Options
from depsearch.runtime.arrays import Floats, Ints
from depsearch.tasks.lemmatise.candidates import (
    SUPPORT,
    Endings,
    casing_candidates,
    start_candidates,
)
from depsearch.tasks.lemmatise.edits import (
    KEEP,
    LONGEST,
    Casing,
    Swap,
    cased,
    end_swap,
    lowered,
    start_swap,
    with_start,
)
from depsearch.tasks.lemmatise.ranker import Questions, Ranker, choose
from depsearch.tasks.task import Annotator, ParseOptions, Reading, Step
from depsearch.treebank import FORM, LEMMA, UNKNOWN, UPOS, normalise, normalise_all
from depsearch.treebank.columns import Treebank
from depsearch.treebank.table import Cells

MAX_LEXICON, MAX_STARTS = 150_000, 30  # the commonest
RARE = 8  # uses; new forms are like the rare ones
LOSS_WEIGHT = 0.5


class Entry(NamedTuple):
    form: str
    tag: str
    lemma: str


@dataclass(frozen=True)
class Targets:
    questions: Questions
    asked: Ints  # [words, 3]: of the start, the end and the case, or UNKNOWN

    def __getitem__(self, words: Ints) -> "Targets":
        return Targets(self.questions, self.asked[words])


@dataclass(frozen=True)
class Lemmatisation(Annotator[Ranker]):
    lexicon: dict[str, dict[str, str]]  # by UPOS and form
    starts: list[list[str]]  # swaps
    ends: dict[str, int]  # swaps, as "old\tnew", with the counts of their forms
    lemmas: dict[str, dict[str, int]]  # by their commonest UPOS and in lower case, likewise

    @classmethod
    def of(cls, treebank: Treebank, options: Options, earlier: Self | None) -> Self | None:
        counts = Counter(filter(None, _entries(treebank)))
        old = earlier.lexicon if earlier else {}
        entries = [entry for entry, _ in counts.most_common(MAX_LEXICON)]
        entries += (Entry(form, tag, lemma) for tag in old for form, lemma in old[tag].items())
        if options.get("parser_only") or not entries:
            return None
        lexicon: dict[str, dict[str, str]] = {}
        for form, tag, lemma in entries:
            lexicon.setdefault(tag, {}).setdefault(form, lemma)
        pairs = {(lowered(e.form), lowered(e.lemma)): e.tag for e in filter(_is_short, entries)}
        found = {pair: start_swap(*pair) for pair in pairs}
        common = Counter(found.values()).most_common(MAX_STARTS)
        starts = dict.fromkeys([KEEP, *(swap for swap, count in common if count >= SUPPORT)])
        ends = Counter(
            "\t".join(end_swap(with_start(form, swap if swap in starts else KEEP), lemma))
            for (form, lemma), swap in found.items()
        )
        tags = {lemma: tag for (_, lemma), tag in reversed(pairs.items())}
        lemmas: dict[str, dict[str, int]] = {}
        for lemma, count in Counter(lemma for _, lemma in pairs).items():
            lemmas.setdefault(tags[lemma], {})[lemma] = count
        return cls(lexicon, list(map(list, starts)), dict(ends), lemmas)

    @property
    def tagged_columns(self) -> list[int]:
        return [LEMMA]

    @cached_property
    def _starts(self) -> list[Swap]:
        return [Swap(*swap) for swap in self.starts]

    @cached_property
    def _endings(self) -> Endings:
        swaps = {Swap(*swap.split("\t")): count for swap, count in sorted(self.ends.items())}
        facts = ((crc32(tag.encode()), counts) for tag, counts in self.lemmas.items())
        return Endings(swaps, {lemma: (n, tag) for tag, own in facts for lemma, n in own.items()})

    def head(self, store: Store, inputs: int) -> Ranker:
        return Ranker(store, inputs)

    def targets(self, treebank: Treebank) -> Targets:
        given = list(_entries(treebank))
        uses = Counter(entry.form for entry in given if entry)
        entries = [entry for entry in dict.fromkeys(given) if entry and _is_short(entry)]
        entries = [entry for entry in entries if uses[entry.form] <= RARE] or [Entry(*"___")]
        forms, lemmas = ([lowered(entry[i]) for entry in entries] for i in (0, 2))
        numbers = {swap: number for number, swap in enumerate(self._starts)}
        firsts = np.array([numbers.get(swap, 0) for swap in map(start_swap, forms, lemmas)])
        starts = start_candidates(self._starts, forms)
        forms = [with_start(form, self._starts[i]) for form, i in zip(forms, firsts, strict=True)]
        lasts = np.array(list(map(self._endings.edit_for, forms, map(end_swap, forms, lemmas))))
        ends = self._endings.candidates(forms, lasts)
        right_case = [
            cased(lemma, entry.form, casing) == entry.lemma and not entry.form.islower()
            for entry, lemma in zip(entries, lemmas, strict=True)
            for casing in Casing
        ]
        questions = Questions.of(
            [
                (starts, starts.edits == firsts[starts.words]),
                (ends, ends.edits == lasts[ends.words]),
                (casing_candidates(len(entries)), np.array(right_case)),
            ]
        )
        asked = np.where(questions.are_telling, np.arange(3 * len(entries)), UNKNOWN).reshape(3, -1)
        rows = {entry: row for row, entry in enumerate(entries)}
        table = np.vstack([asked.T, [UNKNOWN] * 3]).astype(np.int32)
        return Targets(questions, table[[rows.get(entry, -1) if entry else -1 for entry in given]])

    def learn(self, head: Ranker, step: Step, targets: Targets) -> tuple[float, Floats]:
        """Only where the lemma is hidden from the encoder."""
        wanted = (targets.asked != UNKNOWN) & step.minibatch.hidden[LEMMA][:, None]
        rows, asked = SPECIAL_ROWS + wanted.nonzero()[0], targets.asked[wanted]
        loss, dX = head.learn(
            step.states[rows], targets.questions, asked, LOSS_WEIGHT, step.tape.gradients
        )
        scatter_add(d_states := np.zeros_like(step.states), rows, dX)
        return loss, d_states

    def annotate(self, heads: list[Ranker], reading: Reading, options: ParseOptions) -> None:
        if not options.get("tag") or not len(words := reading.blank_words(LEMMA)):
            return
        given, tags = reading.cells(FORM).take(words), reading.cells(UPOS).take(words)
        forms = Cells(normalise_all(given.values), given.codes)
        own = [self.lexicon.get(normalise(tag), {}) for tag in tags.values]
        lexicons, spelled = list(map(own.__getitem__, tags.codes.tolist())), forms.strings()
        lemmas = list(map(dict.get, lexicons, spelled))
        new = [i for i, lemma in enumerate(lemmas) if not lemma and 0 < len(spelled[i]) <= LONGEST]
        if new:
            unknown, there = [spelled[i] for i in new], [lexicons[i] for i in new]
            guesses = self._guess(heads, reading.states, words[new], unknown, there)
            for i, lemma in zip(new, guesses, strict=True):
                lemmas[i] = lemma.strip()
        cells = [lemma or form or "_" for lemma, form in zip(lemmas, spelled, strict=True)]
        reading.write(LEMMA, Cells(cells, np.arange(len(cells))), words)

    def _guess(
        self, heads: list[Ranker], states: list[Floats], words: Ints, forms: list[str],
        lexicons: list[dict[str, str]],
    ) -> list[str]:  # fmt: skip
        stems = small = list(map(lowered, forms))
        if len(self._starts) > 1:
            firsts = choose(heads, states, words, start_candidates(self._starts, small))
            stems = list(map(with_start, small, map(self._starts.__getitem__, firsts.tolist())))
        lasts = choose(heads, states, words, self._endings.candidates(stems))
        lemmas = self._endings.apply(stems, lasts)
        # Those that the lexicon may have in another spelling.
        odd = [i for i, form in enumerate(forms) if not (form.isalpha() and form == small[i])]
        if odd:
            casings = choose(heads, states, words[odd], casing_candidates(len(odd))).tolist()
            for i, casing in zip(odd, casings, strict=True):
                known = lexicons[i].get(small[i])
                lemma = cased(lowered(known) if known else lemmas[i], forms[i], casing)
                lemmas[i] = lexicons[i].get(plain(forms[i])) or (
                    lemma if forms[i] != small[i] else lemmas[i]
                )
        return lemmas


def _entries(treebank: Treebank) -> Iterator[Entry | None]:
    """For each word, unless its form or its lemma is not given."""
    columns = [treebank.columns[column] for column in (FORM, UPOS, LEMMA)]
    spelled = {cell: normalise(cell) for cell in set(chain(*columns))}
    for cells, usable in zip(
        zip(*columns, strict=True), treebank.filled(LEMMA) & treebank.filled(FORM), strict=True
    ):
        yield Entry(*map(spelled.__getitem__, cells)) if usable else None


def _is_short(entry: Entry) -> bool:
    return max(len(entry.form), len(entry.lemma)) <= LONGEST
