"""`depsearch analyze`: parse gold trees afresh, and describe the errors."""

from collections.abc import Iterator
from dataclasses import asdict, replace
from itertools import chain, tee
from typing import Any

import numpy as np

from depsearch.evaluation.alignment import align, in_step
from depsearch.evaluation.breakdown import by_quarter
from depsearch.evaluation.scores import percent, scores_of
from depsearch.options import MAX_TRAINING_WORDS
from depsearch.pipeline import annotation
from depsearch.pipeline.parser import Parser
from depsearch.runtime.files import PathLike
from depsearch.runtime.threads import lazy_map, one_blas_thread, thread_count
from depsearch.studies.propagation import count_errors
from depsearch.tasks.parse.task import PARSER
from depsearch.treebank import Sentence, blocks, heads_of
from depsearch.treebank.table import Rows


def analyze(parser: Parser, gold: PathLike, threads: int | None = None) -> dict[str, Any]:
    counts: list[tuple[int, int]] = []
    network, parsing = parser.network, parser.model.parsing

    def study(block: list[Sentence]) -> list[Sentence]:
        parsed = [
            replace(sentence, words=list(map(list.copy, sentence.words))) for sentence in block
        ]
        batch, _ = annotation.batch_of(table := Rows(parsed), parser.vocabulary, parser.source)
        for reading in annotation.readings(network, table, batch):
            heads = np.concatenate([heads_of(block[i]) for i in reading.sentences], dtype=np.int32)
            policy = parsing.policy(network.heads(PARSER), reading.states, reading.batch)
            trees = parsing.derivations.reference(reading.batch.starts, heads)
            counts.append(count_errors(policy, trees))
            annotation.annotate(network, reading, {})
        table.store()
        return parsed

    def gold_trees() -> Iterator[Sentence]:
        for (sentence,) in in_step(gold):
            sentence.check_length(MAX_TRAINING_WORDS, "analysis")
            yield sentence

    reference, to_parse = tee(gold_trees())
    with one_blas_thread():
        parsed = lazy_map(study, blocks(to_parse, parser.block_size), thread_count(threads))
        (words,) = align(reference, [chain.from_iterable(parsed)])
    errors, propagated = map(sum, zip(*counts, strict=True))
    scores = asdict(scores_of(words))
    return {key: scores[key] for key in ("uas", "las", "clas", "words", "sentences")} | {
        "errors": errors,
        "propagated": propagated,
        "propagated_share": percent(propagated, errors),
        "by_quarter": by_quarter(words),
    }
