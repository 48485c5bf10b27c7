"""Parsing on an existing Dask cluster, which reruns the blocks of any worker that it loses."""

import logging
import uuid
from collections.abc import Iterable
from concurrent.futures import CancelledError
from contextlib import suppress
from typing import Any

from depsearch import __version__, pretrained
from depsearch.errors import DepsearchError, missing_extra
from depsearch.files import PathLike, writing
from depsearch.model import Model
from depsearch.parser import ParseOptions, Parser, check_options
from depsearch.threads import in_order
from depsearch.treebank import Sentence, blocks

try:
    import distributed
    from distributed.comm import CommClosedError
except ImportError:
    raise missing_extra("--scheduler", "cluster") from None

PATIENCE = 30  # seconds to wait for the scheduler, and for its first worker


def parse_on_cluster(
    address: str,
    model_path: PathLike,
    encoder: str | None,
    sentences: Iterable[Sentence],
    output: PathLike,
    options: ParseOptions,
) -> None:
    """The blocks are those of a local run, so the output is too."""
    model = Model.load(model_path).with_encoder_at(encoder)
    check_options(options, model)
    name = f"depsearch-{uuid.uuid4().hex}"
    warned: set[str] = set()
    try:
        client = distributed.Client(address, timeout=PATIENCE, set_as_default=False)
    except (OSError, ValueError) as error:
        raise DepsearchError(f"{address}: no Dask scheduler answers there: {error}") from None
    with client, writing(output) as stream:
        try:
            client.wait_for_workers(1, timeout=PATIENCE)
            client.register_plugin(_LoadedModel(model.to_bytes(), __version__), name)

            def submit(block: list[Sentence]) -> Any:
                # Wrapped, or Dask would search every sentence for futures.
                return client.submit(_Task(name, block, options), pure=False)

            ahead = 3 * sum(client.nthreads().values())
            work = blocks(sentences, pretrained.block_size(model.source))
            for text, warnings in in_order(submit, work, ahead):
                stream.write(text)
                for warning in sorted(warnings - warned):
                    logging.getLogger(__name__).warning(warning)
                warned |= warnings
        except (TimeoutError, distributed.KilledWorker, CancelledError, CommClosedError) as error:
            raise DepsearchError(f"{address}: the cluster could not finish: {error}") from None
        finally:
            with suppress(Exception):  # the scheduler may be what failed
                client.unregister_worker_plugin(name)


class _LoadedModel(distributed.WorkerPlugin):  # type: ignore[misc]
    """Dask gives this to every worker, also to those that join later."""

    def __init__(self, data: bytes, version: str) -> None:
        self.data, self.version = data, version

    def setup(self, worker: Any) -> None:
        if self.version != __version__:
            raise DepsearchError(f"a worker has depsearch {__version__}, not {self.version}")
        self.parser = Parser.from_bytes(self.data)


class _Task:
    def __init__(self, plugin: str, block: list[Sentence], options: ParseOptions) -> None:
        self.plugin, self.block, self.options = plugin, block, options

    def __call__(self) -> tuple[bytes, set[str]]:
        parser: Parser = distributed.get_worker().plugins[self.plugin].parser
        return parser.to_conllu(self.block, self.options), set(parser.warnings)
