"""Parser: load, save, parse."""

import logging
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import chain
from typing import TYPE_CHECKING, Any, NamedTuple, Unpack

from depsearch.network import pretrained
from depsearch.network.features import Vocabulary
from depsearch.options import check, flag
from depsearch.pipeline import alternatives, annotation
from depsearch.pipeline.confidence import forget_confidence
from depsearch.pipeline.model import Model
from depsearch.runtime.errors import DepsearchError
from depsearch.runtime.files import PathLike
from depsearch.runtime.threads import lazy_map, one_blas_thread, thread_count
from depsearch.tasks.task import ParseOptions as ParseOptions
from depsearch.tasks.task import Reading
from depsearch.treebank import Sentence, blocks
from depsearch.treebank.reader import Passage
from depsearch.treebank.scanner import Unusual, expect, scan
from depsearch.treebank.splicing import Spliced
from depsearch.treebank.table import Rows, Table

if TYPE_CHECKING:
    from conllu import TokenList

    from depsearch.treebank.tokenlists import Words

log = logging.getLogger(__name__)


class Parsed(NamedTuple):
    text: bytes
    ignored: set[str]  # the tag columns whose values the model did not know


class Parser:
    """A trained parser. It may be shared between threads, and pickled for other processes."""

    def __init__(
        self, model: Model, source: pretrained.Source | None = None, device: str | None = None
    ) -> None:
        pretrained.check_device(device, "encoder" in model.source)
        self.model = model
        self.network = model.network.for_inference()
        self.vocabulary = Vocabulary(model.network.blueprint.features)
        self.source = source or pretrained.restore(model.source, model.source_arrays, device)
        self.block_size = pretrained.block_size(model.source)

    @classmethod
    def load(
        cls, path: PathLike, encoder: str | None = None, device: str | None = None
    ) -> "Parser":
        """`encoder` says where the model's encoder is, if not where it was in training."""
        return cls(Model.load(path).with_encoder_at(encoder), device=device)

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
        from depsearch.display.notebook import drawable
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
                lambda block: (block, self.fill(block, options)),
                blocks(rows(), self.block_size),
                count,
            ):
                warn_of_ignored(ignored, warned)
                yield from (drawable(to_tokenlist(waiting.popleft(), each)) for each in block)

        return results()

    def annotate(
        self,
        text: str | Iterable[str],
        *,
        lines: bool = False,
        offsets: bool = False,
        threads: int | None = None,
        **options: Unpack[ParseOptions],
    ) -> Iterator["TokenList"]:
        """Segment, tag and parse raw text, lazily: a string, or an iterable of documents."""
        from depsearch.pipeline import texts

        return texts.annotate(self, text, lines, offsets, threads, options)

    def to_conllu(self, passage: Iterable[Sentence], options: ParseOptions) -> Parsed:
        if count := options.get("k_best"):
            return self._alternatives(list(passage), count, options)
        if isinstance(passage, Passage) and not options.get("keep_annotated"):
            with suppress(Unusual):
                expect((found := scan(passage)).is_tidy)
                ignored = self._fill(table := Spliced(found), options)
                return Parsed(table.to_bytes(), ignored)
        ignored = self.fill(block := list(passage), options)
        return Parsed("".join(map(str, block)).encode(), ignored)

    def _alternatives(self, block: list[Sentence], count: int, options: ParseOptions) -> Parsed:
        trees: dict[int, list[alternatives.Tree]] = {}

        def note(reading: Reading) -> None:
            owners = (id(table.sentences[i]) for i in reading.sentences)
            found = alternatives.best_trees(self.network, reading, count)
            trees.update(zip(owners, found, strict=True))

        for sentence in block:
            sentence.check_length(alternatives.LONGEST, "--k-best")
        ignored = self._fill(table, options, note) if (table := Rows(block)).sentences else set()
        table.store()
        each = (alternatives.copies(s, trees[id(s)]) if s.words else [s] for s in block)
        return Parsed("".join(map(str, chain.from_iterable(each))).encode(), ignored)

    def fill(self, block: list[Sentence], options: ParseOptions) -> set[str]:
        """Fill the cells of some sentences, in place, and name the columns that were ignored."""
        if not (table := Rows(block)).sentences:
            return set()
        ignored = self._fill(table, options)
        table.store()
        return ignored

    def _fill(
        self, table: Table, options: ParseOptions, observer: Callable[[Reading], object] = bool
    ) -> set[str]:
        batch, ignored = annotation.batch_of(table, self.vocabulary, self.source)
        forget_confidence(table)
        with one_blas_thread():
            for reading in annotation.readings(self.network, table, batch):
                annotation.annotate(self.network, reading, options)
                observer(reading)
        return ignored


def warn_of_ignored(columns: set[str], warned: set[str]) -> None:
    for name in sorted(columns - warned):
        log.warning(f"Most {name} values are unknown to the model, and are ignored.")
    warned |= columns


def check_options(options: ParseOptions, model: Model, to_text: bool = False) -> None:
    """Only text can have several trees of a sentence."""
    if (count := options.get("k_best")) is not None and to_text:
        if not 1 <= count <= alternatives.MOST:
            raise DepsearchError(f"--k-best must be from 1 to {alternatives.MOST}, not {count}")
        if other := next(filter(options.get, ("beam", "confidence", "keep_annotated")), None):
            raise DepsearchError(f"--k-best and {flag(other)} do not go together")
    if unknown := options.keys() - (
        ParseOptions.__annotations__.keys() - ["k_best"] * (not to_text)
    ):
        raise DepsearchError(f"there is no parsing option {min(unknown)!r}")
    if options.get("beam") is not None:
        check("beam", options["beam"])
    if options.get("tag") and not model.tagged_columns:
        raise DepsearchError("--tag needs a model that was trained with tags")
