"""Host buffers that are allocated once: first touch is slow, and pinning slower still."""

import weakref
from bisect import bisect_left
from collections.abc import Callable
from concurrent.futures import Executor, wait
from contextlib import suppress
from itertools import count
from threading import Barrier, BrokenBarrierError, Lock
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from workers.engine.device.arrays import Bytes
from workers.engine.host import malloc

BUFFER_SIZES = (2 << 20, 16 << 20, 32 << 20)

_retuning = Lock()


def keep_freed_memory() -> None:
    """Have glibc reuse arrays' memory. Handed back, it is faulted in again, and unmapping stalls every thread."""
    malloc.tune({malloc.TRIM_THRESHOLD: 256 << 20, malloc.TOP_PAD: 64 << 20, malloc.MMAP_THRESHOLD: 32 << 20})


def return_freed_memory(pool: Executor, threads: int) -> None:
    """Of the calling thread, and of all the threads of an idle pool. Each has a heap that only it can shrink."""
    together = Barrier(threads)

    def shrink_own_heap() -> None:
        pa.default_memory_pool().release_unused()
        bytearray(1 << 17)  # glibc shrinks a thread's heap only when it frees a large block

    def in_pool() -> None:
        with suppress(BrokenBarrierError):
            together.wait(1)  # so that no thread takes two of these
        shrink_own_heap()

    with _retuning:
        malloc.tune({malloc.TRIM_THRESHOLD: 0, malloc.TOP_PAD: 0})
        wait([pool.submit(in_pool) for _ in range(threads)])
        shrink_own_heap()
        keep_freed_memory()
    malloc.trim()


def _pageable(size: int) -> memoryview:
    return np.empty(size, np.uint8).data


class BufferPool:
    """Lends buffers, which come back by themselves when their last view is dropped."""

    def __init__(self, limit: int, allocate: Callable[[int], Any] = _pageable) -> None:
        """`limit` is for the buffers of each size."""
        self._limit, self._allocate = limit, allocate
        self._free: dict[int, list[Any]] = {size: [] for size in BUFFER_SIZES}
        self._made = {size: count() for size in BUFFER_SIZES}
        self._extents: list[tuple[int, int]] = []

    def take(self, size: int) -> Bytes:
        """`size` bytes of any content. Past the pool's limits they are ordinary memory."""
        if size > BUFFER_SIZES[-1]:
            return np.empty(size, np.uint8)
        whole = BUFFER_SIZES[bisect_left(BUFFER_SIZES, size)]
        try:
            memory = self._free[whole].pop()
        except IndexError:
            if next(self._made[whole]) >= self._limit:
                return np.empty(size, np.uint8)
            memory = self._allocate(whole)
            start = np.frombuffer(memory, np.uint8).ctypes.data
            self._extents.append((start, start + whole))
        buffer = np.frombuffer(memory, np.uint8, size)
        weakref.finalize(buffer, self._free[whole].append, memory)
        return buffer

    def owns(self, view: NDArray[Any]) -> bool:
        address = view.ctypes.data
        return any(start <= address < end for start, end in self._extents)
