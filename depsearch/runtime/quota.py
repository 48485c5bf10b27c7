"""The share of the processor that Linux's control groups allow, as in a container."""

import math
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

MEMBERSHIP = Path("/proc/self/cgroup")
GROUPS = Path("/sys/fs/cgroup")

# The files that hold a quota and its period, in version 2 and in version 1.
_FILES = ["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]


def core_quotas() -> Iterator[int]:
    """Each limit on this process, rounded up to whole cores."""
    for group in _groups():
        for names in _FILES:
            with suppress(OSError, ValueError):  # no limit is `max`, -1, or no file
                quota, period = map(int, " ".join((group / n).read_text() for n in names).split())
                if quota > 0 and period > 0:
                    yield math.ceil(quota / period)


def _groups() -> Iterator[Path]:
    """Our group and those above it. A container may see its own at the top, under no name."""
    with suppress(OSError, ValueError):
        for line in MEMBERSHIP.read_text().splitlines():
            _, controllers, name = line.split(":", 2)
            if not controllers or "cpu" in controllers.split(","):
                top, group = GROUPS / ("cpu" if controllers else ""), Path(name.lstrip("/"))
                yield from (top / each for each in (group, *group.parents))
