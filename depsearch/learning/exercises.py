"""Training batches, made as rough as the input that users bring.

Some sentences lose their tags, their capitals or their final punctuation, so that one model
parses with or without them. Words lose their identity, rare ones most often, so that the network
cannot learn a small treebank by heart and is ready for words that it never saw.
"""

from typing import NamedTuple

import numpy as np

from depsearch.learning.corpus import Corpus
from depsearch.network.batches import Batch
from depsearch.network.vocabulary import CASE, SLOTS
from depsearch.runtime.arrays import Ints
from depsearch.treebank import FORM, LEMMA, UPOS

# Shares of the sentences.
NO_TAGS, SOME_TAGS, LOWER_CASE, NO_STOP = 0.35, 0.1, 0.05, 0.1
# Shares of the words that lose their form and lemma, and of the features dropped singly.
NO_WORD_TAGGED, NO_WORD_UNTAGGED, NO_FEATURE = 0.3, 0.1, 0.1

_LEXICAL = slice(CASE + 1, SLOTS[LEMMA].stop)
_COLUMN_OF_SLOT = np.repeat(range(len(SLOTS)), [s.stop - s.start for s in SLOTS.values()])


class Exercise(NamedTuple):
    sentences: Ints  # their numbers in the corpus
    batch: Batch
    features: Ints  # before any were hidden
    heads: Ints
    labels: Ints


def deal(sentences: Ints, lengths: Ints, hands: int) -> list[Ints]:
    """Share a batch out so that the threads finish together."""
    dealt: list[list[int]] = [[] for _ in range(min(hands, len(sentences)))]
    loads = [0] * len(dealt)
    for length, sentence in sorted(
        zip(lengths[sentences].tolist(), sentences.tolist(), strict=True)
    )[::-1]:
        hand = loads.index(min(loads))
        dealt[hand].append(sentence)
        loads[hand] += length
    return [np.array(hand) for hand in dealt]


def exercise(corpus: Corpus, sentences: Ints, rng: np.random.Generator) -> Exercise:
    count = len(sentences)
    no_stop = corpus.has_stop[sentences] & (rng.random(count) < NO_STOP)
    lengths = corpus.sentences.lengths[sentences] - no_stop
    order = np.argsort(-lengths, kind="stable")
    batch, words = corpus.sentences.take(sentences[order], lengths[order])

    kind = rng.random((count, 1))
    by_chance = rng.random((count, len(SLOTS))) < 0.5
    shown = ((kind >= NO_TAGS) & ((kind >= NO_TAGS + SOME_TAGS) | by_chance))[:, _COLUMN_OF_SLOT]
    shown[:, SLOTS[FORM]] = True
    shown[:, CASE] = rng.random(count) >= LOWER_CASE

    features, kept = batch.features, np.repeat(shown, batch.lengths, axis=0)
    one_a_word = rng.random((2, len(features), 1), np.float32)
    tagged = kept[:, SLOTS[UPOS]] & (features[:, SLOTS[UPOS]] > 0)
    kept[:, _LEXICAL] &= one_a_word[0] >= np.where(tagged, NO_WORD_TAGGED, NO_WORD_UNTAGGED)
    # One draw for all of a word's features, since its rare affixes would give its form away.
    kept &= one_a_word[1] >= corpus.rarity[features]
    kept &= rng.random(features.shape, np.float32) >= NO_FEATURE
    batch.features = features * kept
    return Exercise(sentences[order], batch, features, corpus.heads[words], corpus.labels[words])
