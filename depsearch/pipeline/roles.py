"""A trained role labeller: load, save, label."""

import os
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from depsearch.network.batches import Batch
from depsearch.network.layer import SPECIAL_ROWS, mean
from depsearch.network.network import Network
from depsearch.pipeline import components
from depsearch.runtime import archive
from depsearch.runtime.errors import DepsearchError
from depsearch.runtime.files import PathLike, check_output, writing
from depsearch.runtime.threads import lazy_map, one_blas_thread, thread_count
from depsearch.tasks.roles.task import ROLES, RoleLabelling, vocabulary_of
from depsearch.treebank import UNKNOWN, Sentence, blocks, heads_of, propositions
from depsearch.treebank.propositions import Proposition, has_frame_column, predicates_of, read_open
from depsearch.treebank.sources import Trees, sentences_of
from depsearch.treebank.table import Rows

KIND = "labeller"
BLOCK = 5_000  # lines


class RoleLabeller:
    def __init__(self, network: Network[RoleLabelling], record: dict[str, Any]) -> None:
        self.network, self.record, self.task = network.for_inference(), record, network.tasks[ROLES]
        self.vocabulary = vocabulary_of(network.blueprint.features)

    @staticmethod
    def load(path: PathLike) -> "RoleLabeller":
        saved, arrays = archive.unpack(KIND, archive.load(KIND, path), str(path))
        try:
            network = components.restore(saved["components"], arrays, {ROLES: RoleLabelling})
            return RoleLabeller(network, saved["record"])
        except (LookupError, TypeError, ValueError):
            raise archive.altered(str(path)) from None

    def save(self, path: PathLike) -> None:
        description = {"components": components.describe(self.network), "record": self.record}
        with writing(path) as stream:
            weights = components.half_precision(self.network.weights)
            stream.write(archive.pack(KIND, description, weights))

    def label(self, sentences: Trees) -> Iterator[list[Proposition]]:
        """The propositions of each parsed sentence, of a file or of `conllu.TokenList`s."""
        given = read_open(sentences) if isinstance(sentences, str | os.PathLike) else sentences
        for block in blocks(sentences_of(given), BLOCK):
            yield from self.propositions(block)

    def label_file(
        self, source: PathLike, output: PathLike, spans: bool = False, threads: int | None = None
    ) -> None:
        """Write a file again, with its propositions."""

        def text_of(block: list[Sentence]) -> bytes:
            sentences = [sentence for sentence in block if sentence.words]
            for sentence, found in zip(sentences, self.propositions(sentences), strict=True):
                propositions.fill(sentence, found)
                if spans:
                    propositions.add_spans(sentence, heads_of(sentence), found)
            return "".join(map(str, block)).encode()

        check_output(output, [source])
        with writing(output) as stream:
            work = blocks(_plain(read_open(source)), BLOCK)
            for text in lazy_map(text_of, work, thread_count(threads)):
                stream.write(text)

    def propositions(self, sentences: list[Sentence]) -> list[list[Proposition]]:
        """For the predicates that a sentence marks or, without that column, those found."""
        if not sentences:
            return []
        table, trees = Rows(sentences), list(map(whole_tree, sentences))
        batch = Batch(table.lengths, self.vocabulary.encode(table.given))
        with one_blas_thread():
            heads, states = self.network.heads(ROLES), self.network.encode(batch)
            votes = [
                head.finder(own[SPECIAL_ROWS:]) for head, own in zip(heads, states, strict=True)
            ]
            marks = mean(votes).argmax(axis=1)
            for sentence, own in zip(sentences, np.split(marks, batch.starts[1:-1]), strict=True):
                if has_frame_column(sentence) or not propositions.is_annotated(sentence):
                    own[:] = np.bincount(predicates_of(sentence), minlength=len(own) + 1)[1:]
            predicates = np.flatnonzero(marks)
            decoded = list(self.task.decode(heads, states, table, trees, predicates))
        found: list[list[Proposition]] = [[] for _ in sentences]
        owners = np.searchsorted(batch.starts, predicates, "right") - 1
        words = (predicates - batch.starts[owners] + 1).tolist()
        for i, word, (frame, arguments) in zip(owners.tolist(), words, decoded, strict=True):
            found[i].append(Proposition(word, frame, {word + k: r for k, r in arguments.items()}))
        return found


def whole_tree(sentence: Sentence) -> list[int]:
    sentence.check_length(propositions.MAX_WORDS, "roles")
    if UNKNOWN in (heads := heads_of(sentence)):
        place = sentence.locate(heads.index(UNKNOWN) + 1)
        raise DepsearchError(f"{place}: roles need a whole tree; run `depsearch parse` first")
    return heads


def _plain(sentences: Iterable[Sentence]) -> Iterator[Sentence]:
    for sentence in sentences:
        if any("global.columns" in line.partition("=")[0] for _, line in sentence.others):
            raise DepsearchError(f"{sentence.locate()}: roles cannot be added to declared columns")
        yield sentence
