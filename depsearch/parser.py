"""Parser: load, save, parse."""

import logging
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from operator import itemgetter
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

import numpy as np

from depsearch import pretrained
from depsearch.confidence import confidence
from depsearch.errors import DepsearchError
from depsearch.files import PathLike, writing
from depsearch.model import Model
from depsearch.network.batches import Batch
from depsearch.network.vocabulary import SLOTS, TAG_COLUMNS
from depsearch.search.decode import Trees, decode
from depsearch.search.repair import Constraints
from depsearch.settings import check
from depsearch.threads import lazy_map, one_blas_thread, thread_count
from depsearch.transitions import SYSTEMS
from depsearch.treebank import (
    DEPREL,
    FORM,
    HEAD,
    MISC,
    NUMERALS,
    UPOS,
    Sentence,
    blocks,
    label_of,
)

if TYPE_CHECKING:
    from conllu import TokenList

    from depsearch.treebank.tokenlists import Words

CONFIDENCE = "Confidence="

log = logging.getLogger(__name__)


class ParseOptions(TypedDict, total=False):
    """The options of `depsearch parse` that change its output."""

    beam: int | None
    tag: bool
    confidence: bool
    keep_annotated: bool


class Parser:
    """A trained parser. It may be shared between threads, and pickled for other processes."""

    def __init__(self, model: Model, source: pretrained.Source | None = None) -> None:
        self.model = model
        self.network = model.network
        self.system = SYSTEMS[model.options["system"]]
        self.source = source or pretrained.restore(model.source, model.source_arrays)
        self.block_size = pretrained.block_size(model.source)
        self.warnings: set[str] = set()
        self._lock = threading.Lock()

    @classmethod
    def load(cls, path: PathLike, encoder: str | None = None) -> "Parser":
        """`encoder` says where the model's encoder is, if not where it was in training."""
        return cls(Model.load(path).with_encoder_at(encoder))

    @classmethod
    def from_bytes(cls, data: bytes) -> "Parser":
        return cls(Model.from_bytes(data))

    def save(self, path: PathLike) -> None:
        self.model.save(path)

    def __reduce__(self) -> tuple[Any, ...]:
        return Parser.from_bytes, (self.model.to_bytes(),)

    def parse(
        self,
        sentences: Iterable["Words"],
        *,
        threads: int | None = None,
        **options: Unpack[ParseOptions],
    ) -> Iterator["TokenList"]:
        """Parse lists of words or `TokenList`s, lazily and in order. The input is left alone."""
        from depsearch.treebank.tokenlists import to_sentence, to_tokenlist

        check_options(options, self.model)
        waiting: deque[Words] = deque()

        def rows() -> Iterator[Sentence]:
            for number, words in enumerate(sentences, 1):
                waiting.append(words)
                yield to_sentence(words, number)

        parsed = self._map(partial(self.annotate, options=options), rows(), threads)
        return (to_tokenlist(waiting.popleft(), each) for each in chain.from_iterable(parsed))

    def parse_to_file(
        self,
        sentences: Iterable[Sentence],
        output: PathLike,
        *,
        threads: int | None = None,
        **options: Unpack[ParseOptions],
    ) -> None:
        """Parse what `depsearch.treebank.read` yields, and write it as CoNLL-U."""
        check_options(options, self.model)
        with writing(output) as stream:
            for text in self._map(partial(self.to_conllu, options=options), sentences, threads):
                stream.write(text)

    def to_conllu(self, block: list[Sentence], options: ParseOptions) -> bytes:
        return "".join(map(str, self.annotate(block, options))).encode()

    def annotate(
        self, block: list[Sentence], options: ParseOptions, batch: Batch | None = None
    ) -> list[Sentence]:
        """Fill the cells of a block of sentences, in place. `batch` is theirs, if already made."""
        if sentences := [sentence for sentence in block if sentence.words]:
            blueprint = self.network.blueprint
            beam = options.get("beam") or self.model.options.get("beam", 1)
            constraints = None
            if options.get("keep_annotated"):
                labels = set(blueprint.root_labels), set(blueprint.word_labels)
                constraints = Constraints.of(sentences, *labels)
            with one_blas_thread():
                batch, tag = batch or self.batch_of(sentences), options.get("tag", False)
                trees = decode(self.network, self.system, batch, beam, tag, constraints)
                self._fill(_rows(sentences), trees, constraints, options)
        return block

    def batch_of(self, sentences: list[Sentence]) -> Batch:
        """The network's input. Tags from a scheme that the model does not know are left out."""
        rows = _rows(sentences)
        features = self.network.blueprint.vocabulary.encode(lambda i: map(itemgetter(i), rows))
        for name, column in TAG_COLUMNS.items():
            known = np.count_nonzero(features[:, SLOTS[column].start])
            if 2 * known < len(rows):
                filled = len(rows) - list(map(itemgetter(column), rows)).count("_")
                if 2 * known < filled:
                    features[:, SLOTS[column]] = 0
                    self._warn_once(
                        f"Most {name} values are unknown to the model, and are ignored."
                    )
        vectors = self.source([s.column(FORM) for s in sentences]) if self.source else None
        return Batch(np.array([len(sentence.words) for sentence in sentences]), features, vectors)

    def _fill(
        self, rows: list[list[str]], trees: Trees, kept: Constraints | None, options: ParseOptions
    ) -> None:
        names = self.network.blueprint.labels
        labels = [names[label] for label in trees.labels.tolist()]
        if kept:
            given = np.array([label_of(row[DEPREL]) != "_" for row in rows])
            labels = [r[DEPREL] if g else n for r, g, n in zip(rows, given, labels, strict=True)]
            trees.evidence[kept.heads >= 0, 0] = trees.evidence[given, 1] = 1
        for row, head, label in zip(rows, trees.heads.tolist(), labels, strict=True):
            row[HEAD], row[DEPREL] = NUMERALS[head], label
        if options.get("tag"):
            for row, tag in zip(rows, trees.tags.tolist(), strict=True):
                if row[UPOS] == "_":
                    row[UPOS] = self.network.tagger.upos[tag]
        if options.get("confidence"):
            probabilities = confidence(trees.evidence, self.model.calibration)
            if kept:
                probabilities[given & (kept.heads >= 0)] = 1
            for row, probability in zip(rows, probabilities.tolist(), strict=True):
                items = [] if row[MISC] == "_" else row[MISC].split("|")
                items = [item for item in items if not item.startswith(CONFIDENCE)]
                row[MISC] = "|".join([*items, f"{CONFIDENCE}{probability:.3f}"])

    def _map(
        self,
        function: Callable[[list[Sentence]], Any],
        sentences: Iterable[Sentence],
        threads: int | None,
    ) -> Iterator[Any]:
        return lazy_map(function, blocks(sentences, self.block_size), thread_count(threads))

    def _warn_once(self, message: str) -> None:
        with self._lock:
            if message not in self.warnings:
                self.warnings.add(message)
                log.warning(message)


def check_options(options: ParseOptions, model: Model) -> None:
    if unknown := options.keys() - ParseOptions.__annotations__:
        raise DepsearchError(f"there is no parsing option {min(unknown)!r}")
    if options.get("beam") is not None:
        check("beam", options["beam"])
    if options.get("tag") and not model.network.tagger.upos:
        raise DepsearchError("--tag needs a model that was trained with UPOS tags")


def _rows(sentences: list[Sentence]) -> list[list[str]]:
    return list(chain.from_iterable(sentence.words for sentence in sentences))
