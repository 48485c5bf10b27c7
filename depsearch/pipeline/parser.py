"""Parser: load, save, parse."""

import logging
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain
from operator import itemgetter
from typing import TYPE_CHECKING, Any, NamedTuple, TypedDict, Unpack

import numpy as np

from depsearch.network import pretrained
from depsearch.network.batches import Batch
from depsearch.network.vocabulary import SLOTS, TAG_COLUMNS
from depsearch.options import check
from depsearch.pipeline.model import Model
from depsearch.runtime.errors import DepsearchError
from depsearch.runtime.files import PathLike
from depsearch.runtime.threads import lazy_map, one_blas_thread, thread_count
from depsearch.search.decode import decode
from depsearch.search.repair import Constraints
from depsearch.tasks.parse.confidence import confidence
from depsearch.tasks.parse.systems import SYSTEMS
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

BLANK = "_", ""
CONFIDENCE = "Confidence="

log = logging.getLogger(__name__)


class ParseOptions(TypedDict, total=False):
    """The options of `depsearch parse` that change its output."""

    beam: int | None
    tag: bool
    confidence: bool
    keep_annotated: bool


class Parsed(NamedTuple):
    text: bytes
    ignored: set[str]  # the tag columns whose values the model did not know


class Parser:
    """A trained parser. It may be shared between threads, and pickled for other processes."""

    def __init__(self, model: Model, source: pretrained.Source | None = None) -> None:
        self.model = model
        self.network = model.network
        self.system = SYSTEMS[model.options["system"]]
        self.source = source or pretrained.restore(model.source, model.source_arrays)
        self.block_size = pretrained.block_size(model.source)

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
        count = thread_count(threads)
        waiting: deque[Words] = deque()

        def rows() -> Iterator[Sentence]:
            for number, words in enumerate(sentences, 1):
                waiting.append(words)
                yield to_sentence(words, number)

        def results() -> Iterator["TokenList"]:
            warned: set[str] = set()
            for block, ignored in lazy_map(
                lambda block: (block, self.annotate(block, options)),
                blocks(rows(), self.block_size),
                count,
            ):
                warn_of_ignored(ignored, warned)
                yield from (to_tokenlist(waiting.popleft(), sentence) for sentence in block)

        return results()

    def to_conllu(self, passage: Iterable[Sentence], options: ParseOptions) -> Parsed:
        ignored = self.annotate(block := list(passage), options)
        return Parsed("".join(map(str, block)).encode(), ignored)

    def annotate(self, block: list[Sentence], options: ParseOptions) -> set[str]:
        """Fill the cells of some sentences, in place, and name the columns that were ignored."""
        if not (sentences := [sentence for sentence in block if sentence.words]):
            return set()
        constraints = None
        if options.get("keep_annotated"):
            blueprint = self.network.blueprint
            constraints = Constraints.of(sentences, blueprint.root_labels, blueprint.word_labels)
        batch, ignored = self.batch_of(sentences)
        self.fill(sentences, batch, options, constraints)
        return ignored

    def batch_of(self, sentences: list[Sentence]) -> tuple[Batch, set[str]]:
        """The network's input, less the columns whose tags are of a scheme that it never saw."""
        rows, ignored = _rows(sentences), set()
        features = self.network.blueprint.vocabulary.encode(lambda i: map(itemgetter(i), rows))
        for name, column in TAG_COLUMNS.items():
            known = int(np.count_nonzero(features[:, SLOTS[column]].any(axis=1)))
            if 2 * known < len(rows):
                filled = len(rows) - list(map(itemgetter(column), rows)).count("_")
                if filled > max(2 * known, len(rows) // 4):
                    features[:, SLOTS[column]] = 0
                    ignored.add(name)
        vectors = self.source([s.column(FORM) for s in sentences]) if self.source else None
        lengths = np.array([len(sentence.words) for sentence in sentences])
        return Batch(lengths, features, vectors), ignored

    def fill(
        self,
        sentences: list[Sentence],
        batch: Batch,
        options: ParseOptions,
        kept: Constraints | None = None,
    ) -> None:
        """Parse a batch, and write the result into the rows of its sentences."""
        beam, rows = (
            int(options.get("beam") or 0) or self.model.options.get("beam", 1),
            _rows(sentences),
        )
        with one_blas_thread():
            trees = decode(self.network, self.system, batch, beam, options.get("tag", False), kept)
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
                if row[UPOS].strip() in BLANK:
                    row[UPOS] = self.network.upos[tag]
        if options.get("confidence"):
            probabilities = confidence(trees.evidence, self.model.calibration)
            if kept:
                probabilities[given & (kept.heads >= 0)] = 1
            for row, probability in zip(rows, probabilities.tolist(), strict=True):
                items = [] if row[MISC].strip() in BLANK else row[MISC].split("|")
                items = [item for item in items if not item.startswith(CONFIDENCE)]
                row[MISC] = "|".join([*items, f"{CONFIDENCE}{probability:.3f}"])


def warn_of_ignored(columns: set[str], warned: set[str]) -> None:
    for name in sorted(columns - warned):
        log.warning(f"Most {name} values are unknown to the model, and are ignored.")
    warned |= columns


def check_options(options: ParseOptions, model: Model) -> None:
    if unknown := options.keys() - ParseOptions.__annotations__:
        raise DepsearchError(f"there is no parsing option {min(unknown)!r}")
    if options.get("beam") is not None:
        check("beam", options["beam"])
    if options.get("tag") and not model.network.upos:
        raise DepsearchError("--tag needs a model that was trained with UPOS tags")


def _rows(sentences: list[Sentence]) -> list[list[str]]:
    return list(chain.from_iterable(sentence.words for sentence in sentences))
