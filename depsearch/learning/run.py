"""A training run: read the data, learn, keep the best weights, and make a model of them."""

import hashlib
import json
import logging
import os
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from depsearch import __version__
from depsearch.learning import checkpoint
from depsearch.learning.checkpoint import Epoch, Progress
from depsearch.learning.corpus import Treebank
from depsearch.learning.diagnostics import Dev, out_of_reach
from depsearch.learning.learner import Learner
from depsearch.learning.lesson import CANDIDATES, CONFIGURATIONS, COVERED, LOSS
from depsearch.network import pretrained
from depsearch.network.blueprint import Blueprint
from depsearch.network.network import Network
from depsearch.options import MAX_TRAINING_WORDS, PRESETS, Options, flag, resolve
from depsearch.pipeline.model import Model, full_precision, half_precision, is_storable
from depsearch.pipeline.parser import Parser
from depsearch.runtime.errors import DepsearchError
from depsearch.runtime.files import PathLike, writing
from depsearch.runtime.jit import clock
from depsearch.runtime.threads import one_blas_thread, thread_count
from depsearch.tasks.parse import confidence
from depsearch.treebank import MAX_WORDS, UNKNOWN

log = logging.getLogger(__name__)


class Run:
    def __init__(
        self,
        train_files: Sequence[PathLike],
        dev_files: Sequence[PathLike],
        options: Options,
        init: PathLike | None = None,
        skip_invalid: bool = False,
        threads: int | None = None,
        show_bar: bool = False,
    ) -> None:
        self.threads, self.show_bar = thread_count(threads), show_bar
        start = Model.load(init) if init else None
        if start:
            start = start.with_encoder_at(options.get("encoder"))
        self.options = options = resolve(_inherit(options, start) if start else options)
        data = Treebank(train_files, MAX_TRAINING_WORDS, skip_invalid)
        dev_data = Treebank(dev_files, MAX_WORDS, skip_invalid) if dev_files else None
        data.warn_of_unique_columns()
        preset = PRESETS[options["preset"]]
        options.setdefault("epochs", preset.epochs_for(len(data.heads), "encoder" in options))

        if start:
            self.source = pretrained.restore(start.source, start.source_arrays)
        else:
            self.source = pretrained.open_source(options, data.forms)
        blueprint = data.extend(start.network.blueprint if start else Blueprint(preset.sizes))
        corpus = data.as_corpus(blueprint, self.source, self.threads, show_bar)
        if corpus.sentences.vectors is not None and not start:
            blueprint = blueprint.standardising(corpus.sentences.vectors)
        rng = np.random.default_rng(options["seed"])
        network = Network(blueprint, start.network.weights if start else {}, rng)
        self.learner = Learner(network, corpus, options, self.threads, fine_tune=bool(start))
        self.progress = Progress()

        system, self.dev = self.learner.method.system, None
        if dev_data:
            dev_corpus = dev_data.as_corpus(blueprint, self.source, self.threads, show_bar)
            self.dev = Dev(dev_corpus, system, options.get("beam", 1), self.threads)
        self.record: dict[str, Any] = {"version": __version__, "train": data.summary()}
        if start:
            self.record["init"] = start.record
        if dev_data:
            self.record["dev"] = dev_data.summary()
        self.identity = {
            "options": json.dumps(options, sort_keys=True),
            "data": corpus.digest() + (self.dev.corpus.digest() if self.dev else ""),
            "starting weights or vectors": _digest(network),
        }
        known = int(np.sum(corpus.heads != UNKNOWN))
        log.info(
            f"Training on {len(data.lengths):,} sentences, {len(data.heads):,} words:"
            f" {options['method']}, {options['system']}, preset {options['preset']}."
        )
        dev_names = ", ".join(dev_data.names) if dev_data else "none, so the last epoch is kept"
        log.info(f"Files: {', '.join(data.names)}. Dev: {dev_names}.")
        missed = out_of_reach(system, corpus)
        log.info(f"{missed:,} of {known:,} arcs are out of reach of {options['system']}.")

    def resume(self, path: Path) -> None:
        if path.exists():
            self.progress = checkpoint.restore(path, self.identity, self.learner)
            log.info(f"Resuming after epoch {len(self.progress.history)}.")
        else:
            log.info(f"There is no {path}, so training starts from the first epoch.")

    def finish(self, saves_at: Path | None = None) -> Parser:
        """Run the epochs that are left, with a checkpoint after each."""
        words, epochs = self.learner.words, self.options["epochs"]
        done = len(self.progress.history)
        saving: Future[None] | None = None
        with (
            one_blas_thread(),
            ThreadPoolExecutor(self.threads) as pool,
            ThreadPoolExecutor(1) as writer,  # so that no epoch waits for the disk
            tqdm(
                total=epochs * words, initial=done * words, unit=" words", unit_scale=True,
                leave=False, smoothing=0.05, disable=None if self.show_bar else True,
            ) as bar,
        ):  # fmt: skip
            for number in range(done, epochs):
                epoch = self._epoch(number, pool, bar)
                if saving:
                    saving.result()
                if saves_at:
                    state = checkpoint.pack(self.identity, self.learner, self.progress)
                    saving = writer.submit(self._write, saves_at, state, epoch)
                else:
                    self._report(epoch)
            if saving:
                saving.result()
            return Parser(self._model(), self.source)

    def _epoch(self, number: int, pool: ThreadPoolExecutor, bar: "tqdm[Any]") -> Epoch:
        learner, progress = self.learner, self.progress
        began = clock()
        totals, signatures = learner.epoch(number, pool, bar.update)
        seconds, words = clock() - began, learner.words
        if not is_storable(learner.network.weights):
            raise DepsearchError(
                f"training stopped in epoch {number + 1}: the weights are no longer finite,"
                " and were not saved"
            )
        uas, las = self.dev.scores(learner.network) if self.dev else (None, None)
        candidates = totals[CANDIDATES] / max(1, totals[CONFIGURATIONS])
        epoch = Epoch(
            number + 1, totals[LOSS] / words, uas, las, seconds, candidates, totals[COVERED] / words
        )
        if las is None or all(las >= (earlier.las or 0) for earlier in progress.history):
            progress.best, progress.best_epoch = half_precision(learner.network.weights), number + 1
        progress.history.append(epoch)
        if number >= learner.method.warm_epochs:
            progress.signatures += signatures
        return epoch

    def _write(self, path: Path, state: bytes, epoch: Epoch) -> None:
        with writing(path) as stream:
            stream.write(state)
        self._report(epoch)  # an epoch that was reported can be resumed from

    def _report(self, epoch: Epoch) -> None:
        epochs, words = self.options["epochs"], self.learner.words
        dev = "" if epoch.las is None else f"  dev UAS {epoch.uas:5.2f} LAS {epoch.las:5.2f}"
        log.info(
            f"epoch {epoch.number:{len(str(epochs))}}/{epochs}  loss {epoch.loss:.3f}{dev}"
            f"  {words / epoch.seconds:,.0f} words/s"
            f"  {epoch.candidates:.1f} candidates/configuration"
        )

    def _model(self) -> Model:
        progress, calibration = self.progress, confidence.PRIOR
        network = Network(self.learner.network.blueprint, full_precision(progress.best))
        record: dict[str, Any] = self.record | {"epoch": progress.best_epoch}
        if self.dev:
            uas, las = self.dev.scores(network)
            record["dev"] = record["dev"] | {"uas": uas, "las": las}
            calibration = self.dev.calibration(network)
            log.info(f"Kept epoch {progress.best_epoch}: dev UAS {uas:.2f} LAS {las:.2f}.")
        options = self.options.copy()
        if "vectors" in options:  # a model may be passed on; where its files lay is private
            options["vectors"] = os.path.basename(options["vectors"])
        source = self.source.saved() if self.source else ({}, {})
        return Model(network, options, calibration, record, *source)


def _inherit(options: Options, start: Model) -> dict[str, Any]:
    """Fine-tuning keeps the options that the weights were made for."""
    given, old = dict(options), dict(start.options)
    if options.get("vectors"):
        given["vectors"] = os.path.basename(options["vectors"])
    for name in ("preset", "system", "vectors"):
        if given.get(name) not in (None, old.get(name)):
            has = f"{flag(name)} {old[name]}" if name in old else f"no {flag(name)}"
            raise DepsearchError(f"--init keeps its model's network, which has {has}")
        given[name] = old.get(name)
    return given | {"encoder": given.get("encoder") or old.get("encoder")}


def _digest(network: Network) -> str:
    digest = hashlib.sha256(json.dumps(asdict(network.blueprint)).encode())
    for weight in network.weights.values():
        digest.update(weight.tobytes())
    return digest.hexdigest()
