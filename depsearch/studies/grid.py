"""A grid of training runs, side by side, each kept on disk once it is finished."""

import hashlib
import json
import logging
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from depsearch.learning.data import Data
from depsearch.learning.run import Run
from depsearch.learning.setup import code_fingerprint, source_for
from depsearch.options import MAX_TRAINING_WORDS, Options, resolve
from depsearch.runtime.errors import DepsearchError
from depsearch.runtime.files import PathLike, is_stream, reading, writing
from depsearch.runtime.threads import one_blas_thread
from depsearch.studies.analysis import analyze
from depsearch.studies.bias import divergence, observe, parsing_signatures
from depsearch.studies.workers import as_they_finish
from depsearch.treebank import read
from depsearch.treebank.folder import training_files

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Cell:
    """One method on one system, with a result for each seed."""

    method: str
    system: str
    results: list[dict[str, Any]]


def run_grid(
    treebanks: Sequence[PathLike],
    dev: PathLike | None,
    folder: PathLike,
    variants: Mapping[str, Mapping[str, Any]],
    systems: Sequence[str],
    seeds: int,
    threads: int | None = None,
) -> list[Cell]:
    train_files, dev_files = training_files(treebanks, dev)
    if len(dev_files) != 1:
        raise DepsearchError("a comparison needs one dev file to score on; name it with --dev")
    grid = {
        (name, system, seed): resolve(
            {"parser_only": True, **variant, "system": system, "seed": seed}
        )
        for system in systems
        for name, variant in variants.items()
        for seed in range(1, seeds + 1)
    }
    for sentence in read(dev_files[0]):  # now, rather than after the first training
        sentence.check_length(MAX_TRAINING_WORDS, "analysis")
    # A result is filed under all that it hangs on, so a stale one is never picked up.
    vectors = sorted({options["vectors"] for options in grid.values() if "vectors" in options})
    digests = {path: _digest(path) for path in [*train_files, *dev_files, *vectors]}
    data = [digests[path] for path in [*train_files, *dev_files]]
    paths = {}
    for key, options in grid.items():
        identity = json.dumps(
            [data, options, code_fingerprint(options), digests.get(options.get("vectors", ""))],
            sort_keys=True,
        )
        paths[key] = Path(
            folder, "runs", hashlib.sha256(identity.encode()).hexdigest()[:20] + ".json"
        )
    Path(folder, "runs").mkdir(parents=True, exist_ok=True)

    left = {paths[key]: key for key in grid if not paths[key].exists()}
    log.info(f"{len(grid) - len(left)} of {len(grid)} runs are done already.")
    jobs = {path: (train_files, dev_files[0], grid[key]) for path, key in left.items()}
    with closing(as_they_finish(_run, jobs, threads)) as results:
        for done, (path, result) in enumerate(results, 1):
            with writing(path) as stream:
                stream.write(json.dumps(result).encode())
            name, system, seed = left[path]
            log.info(f"{done}/{len(jobs)}  {name}, {system}, seed {seed}: LAS {result['las']:.2f}")

    cells: dict[tuple[str, str], Cell] = {}
    for (name, system, _), path in paths.items():
        cell = cells.setdefault((name, system), Cell(name, system, []))
        cell.results.append(json.loads(path.read_bytes()))
    return list(cells.values())


def _digest(path: PathLike) -> str:
    if is_stream(path):
        raise DepsearchError(f"{path}: every run reads it again, so it must be a file")
    digest = hashlib.sha256()
    with reading(path) as stream:
        while chunk := stream.read(1 << 20):
            digest.update(chunk)
    return digest.hexdigest()


def _run(train_files: Sequence[PathLike], dev: PathLike, options: Options) -> dict[str, Any]:
    data = Data.read(train_files, [dev])
    run = Run(data, options, None, source_for(data, options))
    if not run.setup.dev:
        raise DepsearchError(f"{dev}: all its sentences are trained on too, so it cannot compare")
    learned = observe(run.learner)
    parser = run.finish()
    with one_blas_thread():
        met = parsing_signatures(parser.network, run.setup.dev.sentences)
    history = run.progress.history
    return analyze(parser, dev, threads=1) | {
        "options": run.setup.options,
        "epoch": run.progress.best_epoch,
        "seconds": sum(epoch.seconds for epoch in history),
        "kl": divergence(met, learned),
        "coverage": 100 * history[-1].coverage,
        "history": [asdict(epoch) for epoch in history],
    }
