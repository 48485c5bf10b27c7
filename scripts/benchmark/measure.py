"""Timing whole processes, on a given number of cores."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

DEPSEARCH = [sys.executable, "-m", "depsearch"]
PEERS = [sys.executable, Path(__file__).with_name("peers.py")]
ALL_CORES = sorted(os.sched_getaffinity(0))


class Cost(NamedTuple):
    seconds: float
    megabytes: float  # at the peak


def timed(*command: object, cores: int | None = None, repeats: int = 1, **environment: str) -> Cost:
    """The median run. Linux only, for the pinning to cores."""
    costs = []
    for _ in range(repeats):
        with tempfile.TemporaryFile() as log:
            began = time.perf_counter()
            process = subprocess.Popen(
                list(map(str, command)),
                stdout=subprocess.DEVNULL,
                stderr=log,
                env=os.environ | environment,
                preexec_fn=lambda: os.sched_setaffinity(0, ALL_CORES[:cores]),
            )
            _, status, usage = os.wait4(process.pid, 0)
            costs.append(Cost(time.perf_counter() - began, usage.ru_maxrss / 1024))
            if status:
                log.seek(0)
                sys.exit(f"{command} failed:\n{log.read().decode()[-2000:]}")
    return sorted(costs)[len(costs) // 2]
