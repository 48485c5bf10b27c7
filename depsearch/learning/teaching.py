"""Learning from plain text: a teacher annotates it, and the usual model learns from both.

Each stage's result is filed under a hash of what it was made from, so a stopped run goes on, and
never picks up anything stale.
"""

import hashlib
import json
import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest
from pathlib import Path

from tqdm import tqdm

from depsearch.learning.data import Data, spelled
from depsearch.learning.run import Run
from depsearch.network.pretrained import Source
from depsearch.options import Options
from depsearch.pipeline.corpora import Job
from depsearch.pipeline.model import Model
from depsearch.pipeline.parser import Parser
from depsearch.pipeline.texts import tagging
from depsearch.runtime.errors import DepsearchError
from depsearch.runtime.files import PathLike, display_name, writing
from depsearch.runtime.threads import lazy_map
from depsearch.treebank import FORM, Sentence, blocks
from depsearch.treebank.columns import Treebank
from depsearch.treebank.formats import format_of

SHORTEST, LONGEST = 3, 100  # words of a sentence that is worth learning from
PART = 10_000  # words that are annotated, and kept, at a time

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Teaching:
    data: Data
    options: Options
    source: Source | None
    folder: Path
    threads: int
    show_bar: bool

    def student(self, texts: Sequence[PathLike], budget: int, teacher: Parser | None) -> Parser:
        plain = self._run(self.data, self.options)
        reader = Model(plain.learner.network, {}, {}, segmenter=plain.segmenter)
        sentences = _worthwhile(_in_turns(texts, reader), self.data, budget)
        if not (first := next(sentences, None)):  # now, rather than after the teacher's training
            raise DepsearchError(
                f"{', '.join(map(display_name, texts))}: holds no new sentence of {SHORTEST} to"
                f" {LONGEST} words to learn from"
            )
        if not teacher:
            ensemble = self._run(self.data, {**self.options, "preset": "accurate"})
            teacher = self._finished("the teacher", ensemble, plain)
        silver = self._annotated(chain([first], sentences), teacher, budget)
        run = self._run(self.data._replace(silver=silver), self.options)
        student = self._finished("the student", run, plain)
        if not self.data.dev:
            return student
        return _better_on_dev(student, self._finished("without the text", plain, plain))

    def _run(self, data: Data, options: Options) -> Run:
        return Run(data, options, None, self.source, self.threads, self.show_bar)

    def _finished(self, role: str, run: Run, plain: Run) -> Parser:
        path = self.folder / _digest(json.dumps(run.identity).encode())
        if not path.exists():
            log.info(f"Stage: {role}.")
            run.segmenter = plain.segmenter
            if (checkpoint := path.with_suffix(".checkpoint")).exists():
                run.resume(checkpoint)
            run.finish(checkpoint).save(path)
            checkpoint.unlink(missing_ok=True)
        return Parser.load(path)

    def _annotated(self, sentences: Iterable[Sentence], teacher: Parser, budget: int) -> Treebank:
        stamp, options = _digest(teacher.model.to_bytes()), tagging({}, teacher.model)

        def annotate(block: list[Sentence]) -> tuple[Path, int]:
            path = self.folder / _digest((stamp + "".join(map(str, block))).encode())
            if not path.exists():
                text = teacher.to_conllu(block, options).text
                with writing(path) as stream:
                    stream.write(text)
            return path, sum(len(sentence.words) for sentence in block)

        log.info("Stage: the teacher annotates the text.")
        paths, hidden = [], None if self.show_bar else True
        with tqdm(total=budget, unit=" words", unit_scale=True, leave=False, disable=hidden) as bar:
            for path, words in lazy_map(annotate, blocks(sentences, PART), self.threads):
                paths.append(path)
                bar.update(words)
        return Treebank.read(paths, LONGEST)


def _better_on_dev(ours: Parser, plain: Parser) -> Parser:
    scores = [parser.model.record["dev"] for parser in (ours, plain)]
    pairs = [f"{each['las']:.2f} (untagged {each['untagged_las']:.2f})" for each in scores]
    log.info(f"Dev LAS is {pairs[0]} with the text, and {pairs[1]} without.")
    if all(scores[0][key] >= scores[1][key] for key in ("las", "untagged_las")):
        return ours
    log.warning("The model is no better for the text, so the one without is kept.")
    return plain


def _in_turns(texts: Sequence[PathLike], reader: Model) -> Iterator[Sentence]:
    """A sentence of each file at a time, so that they share the budget."""
    jobs = ((Job(reader, format_of([path], "raw"), {}), path) for path in texts)
    files = (chain.from_iterable(job.passages([path], live=False)) for job, path in jobs)
    return filter(None, chain.from_iterable(zip_longest(*files)))


def _worthwhile(sentences: Iterable[Sentence], data: Data, budget: int) -> Iterator[Sentence]:
    """Their bare words. One that is in dev would make the student look better than it is."""
    treebanks = filter(None, (data.train, data.dev))
    seen = {spelled(forms) for treebank in treebanks for forms in treebank.by_sentence(FORM)}
    for sentence in sentences:
        forms = sentence.column(FORM)
        if SHORTEST <= len(forms) <= LONGEST and (text := spelled(forms)) not in seen:
            if (budget := budget - len(forms)) < 0:
                log.info("The budget of words is spent, and the rest of the text is not read.")
                return
            seen.add(text)
            yield Sentence.of_forms("", 0, forms)


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:20]
