"""From rows to the network's input, and from there through each task back into the rows."""

from collections.abc import Iterator
from itertools import chain
from operator import itemgetter
from typing import Any

import numpy as np

from depsearch.network.batches import Batch
from depsearch.network.features import SLOTS, TAG_COLUMNS, Vocabulary
from depsearch.network.network import Network
from depsearch.network.pretrained import Source
from depsearch.pipeline.confidence import forget_confidence, write_confidence
from depsearch.tasks.parse.task import PARSER
from depsearch.tasks.task import Annotator, ParseOptions, Reading
from depsearch.treebank import FORM, Sentence


def batch_of(
    sentences: list[Sentence], vocabulary: Vocabulary, source: Source | None
) -> tuple[Batch, set[str]]:
    """The network's input, and the columns that it often went without.

    A sentence goes without a column that is mostly unknown to the model: the few values that it
    knows probably mean something else there.
    """
    rows, ignored = _rows(sentences), set()
    features = vocabulary.encode(lambda column: map(itemgetter(column), rows))
    vectors = source([sentence.column(FORM) for sentence in sentences]) if source else None
    batch = Batch(np.array([len(sentence.words) for sentence in sentences]), features, vectors)
    for name, column in TAG_COLUMNS.items():
        known = features[:, SLOTS[column]].any(axis=1)
        unknown = np.flatnonzero(~known)
        cells = list(map(itemgetter(column), map(rows.__getitem__, unknown.tolist())))
        if cells.count("_") < len(cells):
            filled = known.copy()
            filled[unknown] = [cell != "_" for cell in cells]
            enough = np.maximum(2 * batch.by_sentence(known), batch.lengths // 4)
            foreign = np.repeat(batch.by_sentence(filled) > enough, batch.lengths)
            features[foreign, SLOTS[column]] = 0
            if foreign.mean() > 0.1:
                ignored.add(name)
    return batch, ignored


def readings(network: Network[Any], sentences: list[Sentence], whole: Batch) -> Iterator[Reading]:
    for batch, numbers in whole.by_length():
        own = list(map(sentences.__getitem__, numbers.tolist()))
        yield Reading(own, _rows(own), batch, network.encode(batch))


def annotate(network: Network[Annotator[Any]], reading: Reading, options: ParseOptions) -> None:
    wanted = options.get("confidence")
    given = list(map(list.copy, reading.rows)) if wanted else []
    found = {
        name: task.annotate(network.heads(name), reading, options)
        for name, task in network.tasks.items()
    }
    forget_confidence(reading.rows)
    if wanted:
        write_confidence(network, reading, given, found[PARSER])


def _rows(sentences: list[Sentence]) -> list[list[str]]:
    return list(chain.from_iterable(sentence.words for sentence in sentences))
