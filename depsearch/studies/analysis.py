"""`depsearch analyze`: parse gold trees afresh, and describe the errors."""

from collections.abc import Iterator
from copy import copy
from dataclasses import asdict
from itertools import chain, tee
from typing import Any

import numpy as np

from depsearch.evaluation.alignment import align, in_step
from depsearch.evaluation.breakdown import by_quarter
from depsearch.evaluation.scores import percent, scores_of
from depsearch.options import MAX_TRAINING_WORDS
from depsearch.pipeline.parser import Parser
from depsearch.runtime.files import PathLike
from depsearch.runtime.threads import lazy_map, one_blas_thread, thread_count
from depsearch.studies.propagation import count_errors
from depsearch.treebank import Sentence, blocks, heads_of


def analyze(parser: Parser, gold: PathLike, threads: int | None = None) -> dict[str, Any]:
    counts: list[tuple[int, int]] = []

    def study(block: list[Sentence]) -> list[Sentence]:
        heads = np.array([head for sentence in block for head in heads_of(sentence)], np.int32)
        sentences, _ = parser.batch_of(block)
        for batch, words in sentences.by_length():
            _, scorer = parser.network.read(batch)
            counts.append(count_errors(parser.system, scorer, batch.starts, heads[words]))
        parsed = list(map(copy, block))
        for sentence in parsed:
            sentence.words = list(map(list.copy, sentence.words))
        parser.fill(parsed, sentences, {})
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
    return asdict(scores_of(words)) | {
        "errors": errors,
        "propagated": propagated,
        "propagated_share": percent(propagated, errors),
        "by_quarter": by_quarter(words),
    }
