"""Against a real scheduler and two workers, all on loopback."""

import json
import subprocess
import sys
import time

import pytest
from helpers import COMMAND, INPUTS, TRAIN, output_of, refusal

distributed = pytest.importorskip("distributed")


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.fixture
def cluster(tmp_path):
    def dask(*arguments):
        local = "--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard"
        command = [sys.executable, "-m", "dask", *arguments, *local, "--scheduler-file", contact]
        return subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL)

    contact = tmp_path / "scheduler.json"
    processes = [dask("scheduler", "--port", "0")]
    try:
        wait_until(lambda: contact.exists() and contact.read_text().endswith("}"))
        processes += [dask("worker", "--nthreads", "1", "--no-nanny") for _ in range(2)]
        with distributed.Client(address := json.loads(contact.read_text())["address"]) as client:
            client.wait_for_workers(2, timeout=120)
            yield address, client, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_cluster_that_loses_a_worker_gives_a_local_runs_output(cluster, model, tmp_path):
    address, client, workers = cluster
    half, output = TRAIN.read_bytes() * 100, tmp_path / "parsed"
    command = [*COMMAND, "parse", model, "--scheduler", address, "--confidence", "-o", output]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as process:
        process.stdin.write(half)
        process.stdin.flush()
        # Output begins before input ends, and blocks are out with the workers.
        wait_until(lambda: any(path.stat().st_size for path in tmp_path.glob(".*.part")))
        wait_until(lambda: all(client.has_what().values()))
        workers[0].kill()
        process.stdin.write(half)
    assert process.returncode == 0
    assert output.read_text("utf-8") == output_of("parse", model, "--confidence", input=half * 2)

    cycle = INPUTS / "refused-by-train/cycle.conllu"
    assert "form a cycle" in refusal(
        "parse", model, cycle, "--keep-annotated", "--scheduler", address
    )
    plugins = client.run(lambda dask_worker: list(dask_worker.plugins))
    assert len(plugins) == 1 and "depsearch" not in str(plugins)


def test_a_scheduler_that_does_not_answer(model, monkeypatch):
    import socket

    monkeypatch.setattr("depsearch.pipeline.cluster.PATIENCE", 1)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        assert "no Dask scheduler answers" in refusal("parse", model, TRAIN, "--scheduler", address)
