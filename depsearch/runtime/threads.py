"""Running batches side by side, each on one BLAS thread."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from itertools import chain, islice
from typing import Any, TypeVar

from depsearch.runtime import signals
from depsearch.runtime.errors import DepsearchError
from depsearch.runtime.quota import core_quotas

Item = TypeVar("Item")
Result = TypeVar("Result")


def thread_count(threads: int | None) -> int:
    """The count asked for, or else the number of cores that this process may use."""
    if threads is not None and threads < 1:
        raise DepsearchError(f"threads must be at least 1, not {threads}")
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return threads or min([cores or 1, *core_quotas()])


def in_order(submit: Callable[[Item], Any], items: Iterable[Item], ahead: int) -> Iterator[Any]:
    """The results of the futures that `submit` makes, with at most `ahead` of them waiting."""
    waiting: deque[Any] = deque()
    try:
        for item in items:
            waiting.append(submit(item))
            if len(waiting) > ahead:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        for future in waiting:
            future.cancel()


def lazy_map(
    function: Callable[[Item], Result], items: Iterable[Item], threads: int
) -> Iterator[Result]:
    """`map` over threads, which reads no further ahead than it must."""
    rest = iter(items)
    first = list(islice(rest, 2 if threads > 1 else 0))
    items = chain(first, rest)
    if len(first) < 2:  # and a pool would only cost time
        yield from map(function, items)
        return
    with ThreadPoolExecutor(threads) as pool:
        yield from in_order(lambda item: pool.submit(function, item), items, threads)


def follow_parent() -> None:
    """Make a worker process leave Ctrl-C to its parent, and die with it, even by `kill -9`."""
    from multiprocessing import parent_process

    def watch() -> None:
        if parent := parent_process():
            parent.join()
            os._exit(1)

    signals.leave_to_parent()
    threading.Thread(target=watch, daemon=True).start()


@cache
def _blas() -> Any:
    import scipy.linalg.cython_blas  # noqa: F401 (the kernels' BLAS must be loaded to be found)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


_lock = threading.Lock()
_limits: list[Any] = []


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """BLAS's own threads would fight ours, and change the rounding with the core count.

    The limit holds for the whole process, so it is lifted when its last user leaves.
    """
    from threadpoolctl import OpenBLASController

    # threadpoolctl obeys only the thread that set the limit, but the last to leave may be another.
    with _lock:
        if not _limits:
            OpenBLASController.clear_controlling_thread(force=True)
        _limits.append(None if _limits else _blas().limit(limits=1))
    try:
        yield
    finally:
        with _lock:
            if first := _limits.pop():
                OpenBLASController.clear_controlling_thread(force=True)
                first.restore_original_limits()
                OpenBLASController.clear_controlling_thread()
