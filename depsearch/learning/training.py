"""`train`: a run, with care for the files around it."""

import logging
import os
from collections.abc import Sequence
from typing import Unpack

from depsearch.learning import checkpoint
from depsearch.learning.run import Run
from depsearch.options import Options
from depsearch.pipeline.parser import Parser
from depsearch.runtime.errors import DepsearchError
from depsearch.runtime.files import PathLike, check_output, is_stream
from depsearch.treebank.folder import training_files

log = logging.getLogger(__name__)


def train(
    treebanks: PathLike | Sequence[PathLike],
    dev: PathLike | None = None,
    output: PathLike | None = None,
    *,
    init: PathLike | None = None,
    resume: bool = False,
    skip_invalid: bool = False,
    threads: int | None = None,
    progress: bool = False,
    **options: Unpack[Options],
) -> Parser:
    """Train on CoNLL-U files or UD folders. The arguments are those of `depsearch train`."""
    train_files, dev_files = training_files(treebanks, dev)
    if output is not None:
        check_output(output, [*train_files, *dev_files, init, options.get("vectors")])
        if os.fspath(output).endswith((".conllu", ".conllu.gz", ".conllu.xz")) and os.path.exists(
            output
        ):
            raise DepsearchError(f"{output}: is named like a treebank, and would be overwritten")
    saves_at = None if output is None or is_stream(output) else checkpoint.path_for(output)
    if resume and not saves_at:
        raise DepsearchError("--resume needs an output file, since the checkpoint lies beside it")
    if saves_at and saves_at.exists() and not resume:
        raise DepsearchError(
            f"{saves_at}: holds an unfinished run, and would be overwritten."
            " Add --resume to go on with it, or delete it to start afresh"
        )
    run = Run(train_files, dev_files, options, init, skip_invalid, threads, progress)
    if resume and saves_at:
        run.resume(saves_at)
    parser = run.finish(saves_at)
    if output is not None:
        parser.save(output)
        log.info(f"Saved {output}.")
    if saves_at:
        saves_at.unlink(missing_ok=True)
    return parser
