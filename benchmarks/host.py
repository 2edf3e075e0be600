"""The machine that the benchmarks run on."""

import os
import platform
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from threading import Event, Thread
from typing import Self

import psutil
import pynvml

from workers.engine.host.gpus import find_gpus


def cores() -> int:
    return len(os.sched_getaffinity(0))


def describe() -> str:
    named = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = psutil.virtual_memory().total / 2**30
    return f"{cores()} cores of {named[1] if named else platform.machine()}, {memory:.0f} GiB"


def listeners(port: int) -> list[psutil.Process]:
    sockets = (each for each in psutil.net_connections("tcp") if each.status == psutil.CONN_LISTEN)
    return [psutil.Process(each.pid) for each in sockets if each.pid and each.laddr and each.laddr.port == port]


def device_memory() -> int:
    """Bytes in use on the fullest GPU, by anyone."""
    return max((pynvml.nvmlDeviceGetMemoryInfo(card).used for card in _cards()), default=0)


@cache
def _cards() -> list[object]:
    if gpus := find_gpus():
        pynvml.nvmlInit()
    return [pynvml.nvmlDeviceGetHandleByUUID(gpu.uuid) for gpu in gpus]


class Peak:
    """While entered, and once more as it is left, samples a number of bytes, and keeps the most."""

    def __init__(self, read: Callable[[], int], seconds: float) -> None:
        self.bytes = 0
        self._read, self._seconds = read, seconds
        self._done = Event()
        self._sampler = Thread(target=self._sample)

    def __enter__(self) -> Self:
        self._sampler.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._sampler.join()

    def _sample(self) -> None:
        done = False
        while not done:
            done = self._done.wait(self._seconds)
            with suppress(psutil.NoSuchProcess):
                self.bytes = max(self.bytes, self._read())


class PeakMemory(Peak):
    """The resident bytes of the largest family of processes."""

    def __init__(self, families: Iterable[list[psutil.Process]]) -> None:
        every = list(families)
        super().__init__(lambda: max((sum(each.memory_info().rss for each in own) for own in every), default=0), 0.02)


class PeakDeviceMemory(Peak):
    """Sampled seldom, so as not to hold up the driver."""

    def __init__(self) -> None:
        super().__init__(device_memory, 0.1)
