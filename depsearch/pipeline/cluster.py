"""Parsing on an existing Dask cluster, which reruns the passages of any worker that it loses."""

import asyncio
import logging
import threading
import time
import uuid
from collections.abc import Awaitable, Callable, Generator, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, NamedTuple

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

PATIENCE = 30.0  # seconds to bear a silent scheduler, or one without workers
_POLL = 0.5  # seconds between looks at the cluster, while waiting
_GOODBYE = 2.0  # seconds for each step of leaving


def parse_on_cluster(
    address: str, model: Model, passages: Iterable[Iterable[Sentence]], options: ParseOptions
) -> Generator[Parsed, None, None]:
    name = f"depsearch-{uuid.uuid4().hex}"
    plugin = _SharedModel(model.to_bytes(), __version__)
    with _quiet(), _connected(address) as client:

        def submit(passage: Iterable[Sentence]) -> _Watched:
            future = client.submit(partial(_parse, name, options), passage, pure=False)
            return _Watched(client, lambda: future)

        try:
            _Watched(client, lambda: client.wait_for_workers(1)).result()
            threads = sum(_Watched(client, client.nthreads).result().values())
            _Watched(client, lambda: client.register_plugin(plugin, name)).result()
            yield from in_order(submit, passages, ahead=3 * threads)
        except DepsearchError:
            raise
        except Exception as error:  # Dask passes on whatever a worker or the scheduler raised
            cause = _explain(error, client)
            raise DepsearchError(f"{address}: the cluster could not finish: {cause}") from None
        finally:
            with suppress(Exception):  # the scheduler may be what failed
                client.sync(client.unregister_worker_plugin, name, callback_timeout=_GOODBYE)


@contextmanager
def _connected(address: str) -> Iterator[Any]:
    try:
        client = distributed.Client(address, timeout=PATIENCE, set_as_default=False)
    except (OSError, ValueError) as error:
        raise DepsearchError(f"{address}: no Dask scheduler answers there: {error}") from None
    try:
        yield client
    finally:
        with suppress(Exception):
            client.close(_GOODBYE)


@contextmanager
def _quiet() -> Iterator[None]:
    """Dask would log, with tracebacks, the failures that are reported here."""
    levels = {
        log: log.level for log in map(logging.getLogger, ["distributed", "distributed.client"])
    }
    for log in levels:
        log.setLevel(logging.CRITICAL)
    try:
        yield
    finally:
        for log, level in levels.items():
            log.setLevel(level)


def _explain(error: Exception, client: Any) -> str:
    if client.status != "running" or isinstance(error, CommClosedError):
        return "the connection to the scheduler was lost"
    if isinstance(error, distributed.KilledWorker):
        return "one passage was the end of several workers, which may have too little memory"
    if isinstance(error, ImportError):
        return f"the scheduler and every worker need depsearch {__version__}: {error}"
    return str(error) or type(error).__name__


class _Watched(NamedTuple):
    """A request to the cluster. Left to itself, Dask would wait for ever for an answer."""

    client: Any
    request: Callable[[], Awaitable[Any]]  # in the client's event loop, its methods are coroutines

    def result(self) -> Any:
        return self.client.sync(self._wait)

    def cancel(self) -> None:
        """Closing the client cancels all that it asked for."""

    async def _wait(self) -> Any:
        answer, staffed = asyncio.ensure_future(self.request()), time.monotonic()
        try:
            while not (await asyncio.wait([answer], timeout=_POLL))[0]:
                if await self._has_workers():
                    staffed = time.monotonic()
                elif time.monotonic() - staffed > PATIENCE:
                    raise TimeoutError(f"it has had no workers for {PATIENCE:g} seconds")
            return answer.result()
        finally:
            answer.cancel()

    async def _has_workers(self) -> bool:
        try:
            return bool(await asyncio.wait_for(self.client.nthreads(), PATIENCE))
        except TimeoutError:
            raise TimeoutError(f"the scheduler has been silent for {PATIENCE:g} seconds") from None


class _SharedModel(distributed.WorkerPlugin):  # type: ignore[misc]
    """Dask gives this to every worker, also to those that join later.

    The first passage loads it: in `setup`, that would stall the worker, and a late worker's
    failure would reach only its own log.
    """

    def __init__(self, data: bytes, version: str) -> None:
        self.data, self.version = data, version
        self.parser: Parser | None = None

    def setup(self, worker: Any) -> None:
        self.lock = threading.Lock()

    def load(self) -> Parser:
        if self.version != __version__:
            raise DepsearchError(f"it has depsearch {__version__}, not {self.version}")
        with self.lock:
            self.parser = self.parser or Parser.from_bytes(self.data)
        return self.parser


def _parse(plugin: str, options: ParseOptions, passage: Iterable[Sentence]) -> Parsed:
    worker = distributed.get_worker()
    try:
        parser: Parser = worker.plugins[plugin].load()
    except Exception as error:
        raise DepsearchError(f"worker {worker.address} cannot load the model: {error}") from None
    return parser.to_conllu(passage, options)
