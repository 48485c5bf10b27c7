"""Running a trained segmenter over a text."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from depsearch.network.batches import Batch
from depsearch.network.features import Vocabulary
from depsearch.network.layer import SPECIAL_ROWS, softmax
from depsearch.network.network import Network
from depsearch.runtime.arrays import Bools, Floats, Ints, offsets, spans
from depsearch.tasks.segment.boundaries import JOIN, SENTENCE, TOKEN, junctions, possible
from depsearch.tasks.segment.context import NO_CHOICE, UNSEEN, context_features, pairs_at
from depsearch.tasks.segment.pieces import Pieces, Splitter
from depsearch.tasks.segment.suffixes import split_form
from depsearch.tasks.segment.task import BOUNDARY, MULTIWORD, SEGMENTER, Segmentation, vocabulary_of
from depsearch.treebank import normalise
from depsearch.treebank.segments import Segments
from depsearch.treebank.table import Cells

WINDOW, MARGIN = 96, 8  # pieces: those judged together, and the context read on either side
LONGEST_TOKEN = 1_000  # characters
LONGEST_SENTENCE = 300  # tokens
GAPS_IN_WORDS = {" ", "\u00a0", "\u202f", "\n", "\r\n"}


class Segmenter:
    def __init__(self, network: Network[Segmentation]) -> None:
        self.network, self._task = network, network.tasks[SEGMENTER]
        self._splitter = Splitter(self._task.cuts)

    @cached_property
    def _quantised(self) -> Network[Segmentation]:
        return self.network.for_inference()

    @cached_property
    def _vocabulary(self) -> Vocabulary:
        return vocabulary_of(self.network.blueprint.features)

    @cached_property
    def _possible(self) -> Bools:
        return possible(self._task.attested)

    def __call__(self, text: str, breaks: Sequence[int], split_sentences: bool = True) -> Segments:
        """A sentence ends at each of `breaks`, which are sorted and include `len(text)`."""
        pieces = self._splitter(text, breaks)
        if not pieces.forms:
            return Segments(pieces.starts, pieces.ends, pieces.ends, {})
        stretches = np.unique(np.searchsorted(pieces.ends, [0, *breaks], side="right"))
        spaced, lasts = pieces.spaced, stretches[1:] - 1
        spaced[lasts] = True
        allowed = self._possible[junctions(pieces.kinds, spaced)]
        allowed[lasts] = False, False, True
        scores = self._scores(self._features(pieces, spaced, allowed), stretches)
        for i in np.flatnonzero(allowed[:, JOIN] & spaced).tolist():
            allowed[i, JOIN] = text[pieces.ends[i] : pieces.starts[i + 1]] in GAPS_IN_WORDS
        chances = softmax(np.where(allowed, scores[:, BOUNDARY], np.float32(-100)))

        lengths = offsets(pieces.ends - pieces.starts)
        tokens = _limited(chances[:, JOIN] < 0.5, -chances[:, JOIN], lengths, LONGEST_TOKEN)
        starts, ends = pieces.starts[np.append(0, tokens[:-1] + 1)], pieces.ends[tokens]
        if split_sentences:
            is_last = chances[tokens, SENTENCE] > chances[tokens, TOKEN]
            merits = scores[tokens, SENTENCE] - scores[tokens, TOKEN]
            sentences = _limited(is_last, merits, np.arange(len(tokens) + 1), LONGEST_SENTENCE)
        else:
            sentences = np.searchsorted(tokens, lasts)
        multiword = np.flatnonzero(scores[tokens, MULTIWORD].argmax(axis=1)).tolist()
        words = {i: self._words_of(text[starts[i] : ends[i]]) for i in multiword}
        return Segments(starts, ends, sentences + 1, {i: w for i, w in words.items() if len(w) > 1})

    def _features(self, pieces: Pieces, spaced: Bools, allowed: Bools) -> Ints:
        places, lexicon = np.flatnonzero(allowed[:, JOIN]), self._task.verdicts
        verdicts = np.full(len(spaced), NO_CHOICE)
        verdicts[places] = [lexicon.get(p, UNSEEN) for p in pairs_at(pieces.forms, spaced, places)]
        forms = self._vocabulary.encode(lambda _: Cells.of(pieces.forms))
        return np.hstack([forms, context_features(pieces.kinds, spaced, verdicts)])

    def _scores(self, features: Ints, stretches: Ints) -> Floats:
        """[pieces, outputs], from overlapping windows, which make a batch of any text."""
        counts = -(-np.diff(stretches) // WINDOW)
        first, end = np.repeat(stretches[:-1], counts), np.repeat(stretches[1:], counts)
        judged = first + WINDOW * spans(np.zeros_like(counts), counts)
        starts = np.maximum(judged - MARGIN, first)
        lengths = np.minimum(judged + WINDOW + MARGIN, end) - starts
        windows = Batch(lengths, features[spans(starts, lengths)])
        [head] = self._quantised.heads(SEGMENTER)
        scores = np.empty((len(windows.features), MULTIWORD.stop), np.float32)
        for batch, numbers in windows.by_length():
            [states] = self._quantised.encode(batch)
            scores[windows.words_of(numbers)] = head(states[SPECIAL_ROWS:], batch)[0]
        return scores[
            spans(windows.starts[:-1] + judged - starts, np.minimum(end - judged, WINDOW))
        ]

    def _words_of(self, token: str) -> list[str]:
        is_whole = len(token.split()) > 1  # a multiword token may not hold a space
        return [token] if is_whole else split_form(self._task.expansions, normalise(token))


def _limited(is_last: Bools, merits: Floats, bounds: Ints, longest: int) -> Ints:
    """The items that end a run, and those that best end one that would pass `longest`.

    Item i reaches from `bounds[i]` to `bounds[i + 1]`.
    """
    lasts = np.flatnonzero(is_last)
    firsts, added = np.append(0, lasts[:-1] + 1), []
    for run in np.flatnonzero(bounds[lasts + 1] - bounds[firsts] > longest):
        first, last = firsts[run], lasts[run]
        while first < last and bounds[last + 1] - bounds[first] > longest:
            reach = bounds[first] + np.array([longest // 10, longest])
            low, high = (np.searchsorted(bounds, reach, side="right") - 2).clip(first)
            added.append(high - merits[low : high + 1][::-1].argmax())
            first = added[-1] + 1
    return np.union1d(lasts, np.array(added, np.intp))
