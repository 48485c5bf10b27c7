"""Parsing a folder into a folder, in a way that can be stopped and taken up again.

Small files share passages and workers. A mark after each file's last sentence goes through the
parser like any comment, and shows where to part the output again.
"""

import hashlib
import logging
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

from depsearch import __version__
from depsearch.pipeline.corpora import Job
from depsearch.pipeline.journal import Journal, State
from depsearch.pipeline.survey import Source, survey
from depsearch.runtime.errors import DepsearchError
from depsearch.treebank import Sentence, documents
from depsearch.treebank.formats import UNSPLIT

_MARK = Sentence("", 0, others=[(0, "\0")])  # which no input holds
_BUNDLE = 100_000  # characters of CoNLL-U

log = logging.getLogger(__name__)


def parse_folder(job: Job, folder: Path, output: Path) -> None:
    found, journal = survey(folder, output, job.input_format), Journal(output)
    if found.skipped:
        log.info(
            f"Skipping {_files(len(found.skipped))} of other kinds, such as {found.skipped[0]}."
        )
    if not (found.sources or found.faults):
        hint = "" if job.input_format else "; files not named *.txt or *.conllu need --input-format"
        raise DepsearchError(f"{folder}: holds no file to parse{hint}")
    formats = sorted({source.input_format for source in found.sources.values()})
    jobs = {each: replace(job, input_format=each) for each in formats}
    for checked in jobs.values():
        checked.check()
    model = hashlib.sha256(job.model.to_bytes()).hexdigest()
    due: dict[str, list[_Task]] = {each: [] for each in formats}
    done = 0
    for name, source in found.sources.items():
        recipe = _recipe(jobs[source.input_format], model, source)
        match journal.state(name, recipe):
            case State.DUE:
                due[source.input_format].append(_Task(source, name, recipe))
            case State.DONE:
                done += 1
            case State.FOREIGN:
                found.faults.append(
                    f"{output / name}: is not as this command wrote it, and is left alone; remove"
                    f" it to have {source.path} parsed"
                )
    for fault in found.faults:
        log.warning(fault)
    if done:
        log.info(f"Keeping {_files(done)} of an earlier run.")
    for each, tasks in due.items():
        _run(jobs[each], tasks, journal)
    if found.faults:
        raise DepsearchError(f"{folder}: is parsed but for the {_files(len(found.faults))} above")


def _files(count: int) -> str:
    return f"{count:,} file{'s' * (count != 1)}"


def _recipe(job: Job, model: str, source: Source) -> str:
    """A digest of all that an output depends on."""
    options = sorted(item for item in job.parse_options.items() if item[1])
    parts = __version__, model, options, job.offsets, job.input_format, source.name, source.digest
    return hashlib.sha256(ascii(parts).encode()).hexdigest()


@dataclass(frozen=True)
class _Task:
    source: Source
    name: str
    recipe: str


@dataclass(frozen=True)
class _Bundle:
    parts: list[Iterable[Sentence]]

    def __iter__(self) -> Iterator[Sentence]:
        return chain.from_iterable(self.parts)


def _run(job: Job, tasks: list[_Task], journal: Journal) -> None:
    if not tasks:
        return
    bundles = _of_raw if job.input_format in UNSPLIT else _of_split
    with closing(job.results(bundles(job, [task.source for task in tasks]))) as results:
        parted = _parted(results)
        for task in tasks:
            with journal.writing(task.name, task.recipe) as write:
                while (data := next(parted)) is not None:
                    write(data)


def _parted(results: Iterable[bytes]) -> Iterator[bytes | None]:
    """The output, with None at the end of each file's."""
    for text in results:
        *closed, rest = text.split(str(_MARK).encode())
        for data in closed:
            yield from (data, None)
        yield rest


def _of_raw(job: Job, sources: list[Source]) -> Iterator[_Bundle]:
    readings = (documents.of_file(each.path, each.name, is_last=True) for each in sources)
    for passage in job.raw_passages(readings):
        yield _Bundle([x for p in passage.parts for x in (p, [_MARK] * p.excerpt.closes)])


def _of_split(job: Job, sources: list[Source]) -> Iterator[_Bundle]:
    parts: list[Iterable[Sentence]] = []
    size, limit = 0, _BUNDLE if job.input_format == "conllu" else _BUNDLE // 5
    for source in sources:
        for passage in job.passages([source.path], live=False):
            if size >= limit:
                yield _Bundle(parts)
                parts, size = [], 0
            parts.append(passage)
            size += len(passage.text)
        parts.append([_MARK])
    yield _Bundle(parts)
