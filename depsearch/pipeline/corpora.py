"""Parsing file to file, on this machine's cores or on a cluster.

Only unparsed passages and their parsed text pass through here, in order and a few at a time. The
passages hang on the input alone, so the output is the same wherever they are parsed. Only a
pipe whose writer pauses is cut sooner, since that writer may be waiting for the answer.
"""

import multiprocessing
import sys
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import TypeAlias

from depsearch.network import pretrained
from depsearch.pipeline.model import Model
from depsearch.pipeline.parser import Parsed, ParseOptions, Parser, check_options, warn_of_ignored
from depsearch.pipeline.texts import cutter_for, tagging
from depsearch.runtime.errors import DepsearchError
from depsearch.runtime.files import PathLike, check_intact, is_stream, writing
from depsearch.runtime.threads import follow_parent, in_order, lazy_map, thread_count
from depsearch.treebank import DEPREL, HEAD, MISC, Sentence, documents
from depsearch.treebank.formats import UNSPLIT
from depsearch.treebank.plain_text import TextPassage, text_passages
from depsearch.treebank.raw_text import RawPassage, raw_passages
from depsearch.treebank.reader import Passage, passages_to_fill

AnyPassage: TypeAlias = Passage | TextPassage | RawPassage


@dataclass(frozen=True)
class Job:
    """How to read and parse, whichever the files."""

    model: Model
    input_format: str | None  # None leaves it to each file of a folder
    options: ParseOptions
    offsets: bool = False
    threads: int | None = None
    scheduler: str | None = None
    device: str | None = None

    @property
    def parse_options(self) -> ParseOptions:
        return self.options if self.input_format == "conllu" else tagging(self.options, self.model)

    def check(self) -> None:
        check_options(self.options, self.model, to_text=True)
        if self.input_format in UNSPLIT:
            cutter_for(self.model, lines=False)
        elif self.offsets:
            raise DepsearchError("--offsets applies only to --input-format raw and lines")

    def passages(self, inputs: Sequence[PathLike], live: bool) -> Iterator[AnyPassage]:
        if self.input_format in UNSPLIT:
            return self.raw_passages(documents.of_files(inputs, live))
        if self.input_format == "text":
            return text_passages(inputs, live)
        size, filled = pretrained.block_size(self.model.source), _filled(self.options, self.model)
        return _in_one_layout(passages_to_fill(path, size, filled, live) for path in inputs)

    def raw_passages(self, readings: Iterable[documents.Reading]) -> Iterator[RawPassage]:
        cutter = cutter_for(self.model, self.input_format == "lines")
        return raw_passages(readings, cutter, self.offsets)

    def results(self, work: Iterator[Iterable[Sentence]]) -> Generator[bytes, None, None]:
        """The parse of each passage."""
        model, options = self.model, self.parse_options
        if self.scheduler:
            from depsearch.pipeline.cluster import parse_on_cluster

            results = parse_on_cluster(self.scheduler, model, work, options)
        else:
            results = _parse_here(
                Parser(model, device=self.device), work, options, thread_count(self.threads)
            )
        warned: set[str] = set()
        with closing(results):
            for text, ignored in results:
                warn_of_ignored(ignored, warned)
                yield text


def parse_files(job: Job, inputs: Sequence[PathLike], output: PathLike) -> None:
    job.check()
    live = is_stream(output)  # or nobody can be waiting
    answered = 0
    results = job.results(_pushing_through(job.passages(inputs, live), lambda: answered))
    with _blaming_damage(inputs), closing(results), writing(output) as stream:
        for text in results:
            stream.write(text)
            answered += 1
            if live:
                stream.flush()


def _filled(options: ParseOptions, model: Model) -> tuple[int, ...]:
    tags = model.tagged_columns if options.get("tag") else []
    return *sorted(tags), HEAD, DEPREL, *[MISC] * bool(options.get("confidence"))


def _in_one_layout(files: Iterable[Iterator[Passage]]) -> Iterator[Passage]:
    """The passages of files that can be joined into one."""
    columns = None
    for file in files:
        for first in islice(file, 1):
            if first.layout.written_names != (columns := columns or first.layout.written_names):
                raise DepsearchError(
                    f"{first.source}:1: has other columns than the input before it; parse it"
                    " on its own"
                )
            yield first
        yield from file


def _pushing_through(
    given: Iterator[AnyPassage], answered: Callable[[], int]
) -> Iterator[Iterable[Sentence]]:
    """At a pause, feed empty passages to whatever reads ahead, until the last answer is out."""
    sent = due = 0
    for passage in given:
        if passage.text:
            sent = due = sent + 1
            yield passage
        while not passage.text and answered() < due:
            sent += 1
            yield passage


@contextmanager
def _blaming_damage(inputs: Sequence[PathLike]) -> Iterator[None]:
    """A corpus is too big to check beforehand, so an archive is checked once it shows a fault."""
    try:
        yield
    except DepsearchError as error:
        for path in inputs:
            if str(error).startswith(f"{path}:"):
                check_intact(path)
        raise


def _parse_here(
    parser: Parser, work: Iterator[Iterable[Sentence]], options: ParseOptions, cores: int
) -> Generator[Parsed, None, None]:
    parse = partial(parser.to_conllu, options=options)
    # Splitting and joining rows holds the GIL, which would leave a second thread half idle. Forks
    # share the loaded model and have no such limit, but are safe only on Linux and without torch.
    if cores == 1 or sys.platform != "linux" or "torch" in sys.modules:
        yield from lazy_map(parse, work, cores)
        return
    yield from map(parse, islice(work, 1))  # loads the compiled code once, and may be all there is
    with ProcessPoolExecutor(cores, multiprocessing.get_context("fork"), _adopt, (parse,)) as pool:
        try:
            yield from in_order(lambda each: pool.submit(_parse_in_fork, each), work, 2 * cores)
        except BrokenExecutor:
            raise DepsearchError("a parsing process was killed") from None


_parse: Callable[[Iterable[Sentence]], Parsed]


def _adopt(parse: Callable[[Iterable[Sentence]], Parsed]) -> None:
    global _parse
    _parse = parse
    follow_parent()


def _parse_in_fork(passage: Iterable[Sentence]) -> Parsed:
    return _parse(passage)
