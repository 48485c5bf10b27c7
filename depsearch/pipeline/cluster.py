"""Parsing on an existing Dask cluster, which reruns the passages of any worker that it loses."""

import uuid
from collections.abc import Generator, Iterable
from concurrent.futures import CancelledError
from contextlib import suppress
from functools import partial
from typing import Any

from depsearch import __version__
from depsearch.pipeline.model import Model
from depsearch.pipeline.parser import Parsed, ParseOptions, Parser
from depsearch.runtime.errors import DepsearchError, missing_extra
from depsearch.runtime.threads import in_order
from depsearch.treebank import Sentence

try:
    import distributed
    from distributed.comm import CommClosedError
except ImportError:
    raise missing_extra("--scheduler", "cluster") from None

PATIENCE = 30  # seconds to wait for the scheduler, and for its first worker


def parse_on_cluster(
    address: str, model: Model, passages: Iterable[Iterable[Sentence]], options: ParseOptions
) -> Generator[Parsed, None, None]:
    name = f"depsearch-{uuid.uuid4().hex}"
    try:
        client = distributed.Client(address, timeout=PATIENCE, set_as_default=False)
    except (OSError, ValueError) as error:
        raise DepsearchError(f"{address}: no Dask scheduler answers there: {error}") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=PATIENCE)
            client.register_plugin(_LoadedModel(model.to_bytes(), __version__), name)
            submit = partial(client.submit, partial(_parse, name, options), pure=False)
            yield from in_order(submit, passages, ahead=3 * sum(client.nthreads().values()))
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


def _parse(plugin: str, options: ParseOptions, passage: Iterable[Sentence]) -> Parsed:
    parser: Parser = distributed.get_worker().plugins[plugin].parser
    return parser.to_conllu(passage, options)
