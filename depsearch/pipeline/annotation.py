"""From a table to the network's input, and from there through each task back into the table."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from depsearch.network.batches import Batch
from depsearch.network.features import SLOTS, TAG_COLUMNS, Vocabulary
from depsearch.network.network import Network
from depsearch.network.pretrained import Source
from depsearch.pipeline.confidence import write_confidence
from depsearch.tasks.parse.task import PARSER
from depsearch.tasks.task import Annotator, ParseOptions, Reading
from depsearch.treebank import FORM
from depsearch.treebank.table import Table, is_blank


def batch_of(table: Table, vocabulary: Vocabulary, source: Source | None) -> tuple[Batch, set[str]]:
    """The network's input, and the columns that it often went without.

    A sentence goes without a column that is mostly unknown to the model: the few values that it
    knows probably mean something else there.
    """
    features, ignored = vocabulary.encode(table.given), set()
    batch = Batch(table.lengths, features, source(table.by_sentence(FORM)) if source else None)
    for name, column in TAG_COLUMNS.items():
        if table.given(column).values == ["_"]:
            continue
        filled = ~table.given(column).where(is_blank)
        if not features[filled, SLOTS[column].start].all():
            known = features[:, SLOTS[column]].any(axis=1)
            enough = np.maximum(2 * batch.by_sentence(known), batch.lengths // 4)
            foreign = np.repeat(batch.by_sentence(filled) > enough, batch.lengths)
            features[foreign, SLOTS[column]] = 0
            if foreign.mean() > 0.1:
                ignored.add(name)
    return batch, ignored


def readings(network: Network[Any], table: Table, whole: Batch) -> Iterator[Reading]:
    for batch, sentences in whole.by_length():
        yield Reading(table, sentences, whole.words_of(sentences), batch, network.encode(batch))


def annotate(network: Network[Annotator[Any]], reading: Reading, options: ParseOptions) -> None:
    found = {
        name: task.annotate(network.heads(name), reading, options)
        for name, task in network.tasks.items()
    }
    if options.get("confidence"):
        write_confidence(network, reading, found[PARSER])
