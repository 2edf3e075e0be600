"""The host's own cores and memory."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np
import psutil
from numpy.typing import NDArray

from workers.engine.device.arrays import Bytes
from workers.engine.device.base import Device
from workers.engine.device.buffers import BufferPool
from workers.engine.host import resources as host


class CpuDevice(Device):
    backend = "cpu"
    xp = np

    def __init__(self, threads: int | None, memory_budget: int | None) -> None:
        super().__init__(threads, memory_budget or host.memory_budget())
        self.description = f"CPU, {self.threads} thread{'s' * (self.threads > 1)}"
        self.cells_per_second = 4e9 * self.threads

    def upload(self, array: NDArray[Any]) -> NDArray[Any]:
        return array

    def upload_joined(self, pieces: list[Bytes], size: int) -> Bytes:
        return np.concatenate([*pieces, np.zeros(size - sum(map(len, pieces)), np.uint8)])

    def download(self, array: NDArray[Any]) -> NDArray[Any]:
        return array

    def synchronize(self) -> None:
        pass

    def memory(self) -> tuple[int, int]:
        return psutil.Process().memory_info().rss, host.memory()

    def _borrow(self, size: int) -> AbstractContextManager[Bytes]:
        return nullcontext(self.buffers["workspace"].take(size))

    def _new_staging(self) -> BufferPool:
        return self.buffers["staging"]

    def _enter_thread(self) -> None:
        pass
