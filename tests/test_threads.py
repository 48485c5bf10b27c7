from concurrent.futures import ThreadPoolExecutor
from itertools import count, islice

from threadpoolctl import threadpool_info, threadpool_limits

from depsearch.runtime.threads import lazy_map, one_blas_thread


def blas_threads():
    return {
        library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"
    }


def test_blas_is_held_to_one_thread_until_the_last_user_leaves():
    with one_blas_thread():
        pass  # loads every BLAS
    with threadpool_limits(2), ThreadPoolExecutor(1) as a, ThreadPoolExecutor(1) as b:
        for early, late in ((a, b), (b, a), (a, b)):
            first, second = one_blas_thread(), one_blas_thread()
            early.submit(first.__enter__).result()
            late.submit(second.__enter__).result()
            early.submit(first.__exit__, None, None, None).result()
            assert blas_threads() == {1}
            late.submit(second.__exit__, None, None, None).result()
            assert blas_threads() == {2}


def test_lazy_map_keeps_the_order_and_reads_little_ahead():
    numbers = count()
    assert list(islice(lazy_map(str, numbers, 3), 5)) == list("01234")
    assert next(numbers) <= 5 + 3
