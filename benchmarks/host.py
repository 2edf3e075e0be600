"""The machine that the benchmarks run on."""

import os
import platform
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from threading import Event, Thread
from typing import Self

import psutil

SAMPLE_SECONDS = 0.02


def cores() -> int:
    return len(os.sched_getaffinity(0))


def describe() -> str:
    named = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = psutil.virtual_memory().total / 2**30
    return f"{cores()} cores of {named[1] if named else platform.machine()}, {memory:.0f} GiB"


def listeners(port: int) -> list[psutil.Process]:
    sockets = (each for each in psutil.net_connections("tcp") if each.status == psutil.CONN_LISTEN)
    return [psutil.Process(each.pid) for each in sockets if each.pid and each.laddr and each.laddr.port == port]


class PeakMemory:
    """While entered, samples the resident bytes of each family of processes, and keeps the most."""

    def __init__(self, families: Iterable[list[psutil.Process]]) -> None:
        self.bytes = 0
        self._families = list(families)
        self._done = Event()
        self._sampler = Thread(target=self._sample)

    def __enter__(self) -> Self:
        self._sampler.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._sampler.join()

    def _sample(self) -> None:
        while True:
            for family in self._families:
                with suppress(psutil.NoSuchProcess):
                    self.bytes = max(self.bytes, sum(process.memory_info().rss for process in family))
            if self._done.wait(SAMPLE_SECONDS):
                return
