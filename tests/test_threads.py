from concurrent.futures import ThreadPoolExecutor
from itertools import count, islice

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from depsearch.runtime import quota
from depsearch.runtime.threads import lazy_map, one_blas_thread, thread_count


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


def version_1(group, microseconds):
    return {f"{group}/cpu.cfs_quota_us": microseconds, f"{group}/cpu.cfs_period_us": 100_000}


@pytest.mark.parametrize(
    ("membership", "files", "cores"),
    [
        ("0::/", {"cpu.max": "250000 100000"}, 3),
        ("0::/", {"cpu.max": "10000 100000"}, 1),
        ("0::/", {"cpu.max": "max 100000"}, 64),
        ("0::/", {"cpu.max": "9900000 100000"}, 64),
        ("0::/pod/app", {"pod/cpu.max": "200000 100000", "pod/app/cpu.max": "800000 100000"}, 2),
        ("0::/ours", {"theirs/cpu.max": "100000 100000"}, 64),
        ("4:cpu,cpuacct:/docker/1f\n0::/", version_1("cpu", 400_000), 4),
        ("3:cpuset:/a\n1:cpu:/b", version_1("cpu/a", 100_000) | version_1("cpu/b", 500_000), 5),
        ("1:cpu:/", version_1("cpu", -1), 64),
        (None, {}, 64),
    ],
)
def test_a_containers_quota_bounds_the_default(membership, files, cores, tmp_path, monkeypatch):
    for name, text in (files | ({"membership": membership} if membership else {})).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    monkeypatch.setattr(quota, "MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(quota, "GROUPS", tmp_path)
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(64), raising=False)
    assert (thread_count(None), thread_count(70)) == (cores, 70)
