"""The cores and memory that this process may use: the host's, or its cgroup's share in a container or a cluster job."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

import psutil

_ROOT = Path("/")


@cache
def cores(root: Path = _ROOT) -> int:
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    quotas = [*_limits(root, "", "cpu.max"), *_limits(root, "cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us")]
    return min([allowed, *(math.ceil(quota / period) for quota, period in quotas)])


@cache
def memory(root: Path = _ROOT) -> int:
    limits = [*_limits(root, "", "memory.max"), *_limits(root, "memory", "memory.limit_in_bytes")]
    return min([psutil.virtual_memory().total, *(limit for [limit] in limits)])


def memory_budget() -> int:
    """For jobs on the CPU. The page cache and other programs need the rest."""
    return memory() // 4


def _limits(root: Path, controller: str, *files: str) -> Iterator[list[int]]:
    """The numbers in these files, for our cgroup and each above it that has a limit. Version 2 names no controller."""
    membership = root / "proc/self/cgroup"
    for line in membership.read_text().splitlines() if membership.exists() else ():
        _, controllers, path = line.split(":", 2)
        if controller in controllers.split(","):
            own = Path(path.lstrip("/"))
            for group in (own, *own.parents):
                with suppress(OSError):
                    folder = root / "sys/fs/cgroup" / controller / group
                    words = " ".join((folder / name).read_text() for name in files).split()
                    if words[0].isdecimal():  # no limit is `max` or -1
                        yield [*map(int, words)]
