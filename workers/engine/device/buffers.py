"""Host buffers that are allocated once: first touch is slow, and pinning slower still."""

import ctypes
import platform
import weakref
from collections.abc import Callable
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from workers.engine.arrays import Bytes

BUFFER_BYTES = 16 << 20
"""Each batch costs turns at the GIL, which smaller ones would be bound by."""
_M_TRIM_THRESHOLD, _M_TOP_PAD, _M_MMAP_THRESHOLD = -1, -2, -3
_MALLOC_OPTIONS = {_M_TRIM_THRESHOLD: 256 << 20, _M_TOP_PAD: 64 << 20, _M_MMAP_THRESHOLD: 32 << 20}


def keep_freed_memory() -> None:
    """Have glibc reuse arrays' memory. Handed back, it is faulted in again, and unmapping stalls every thread."""
    if platform.libc_ver()[0] == "glibc":
        for option, size in _MALLOC_OPTIONS.items():
            ctypes.CDLL(None).mallopt(option, size)


def _pageable(size: int) -> memoryview:
    return np.empty(size, np.uint8).data


class BufferPool:
    """Lends buffers, which come back by themselves when their last view is dropped."""

    def __init__(self, limit: int, allocate: Callable[[int], Any] = _pageable, size: int = BUFFER_BYTES) -> None:
        self._limit, self._allocate, self._size = limit, allocate, size
        self._free: list[Any] = []
        self._made = count()
        self._starts: list[int] = []

    def take(self, size: int) -> Bytes:
        """`size` bytes of any content. Past the pool's limits they are ordinary memory."""
        if size > self._size:
            return np.empty(size, np.uint8)
        try:
            memory = self._free.pop()
        except IndexError:
            if next(self._made) >= self._limit:
                return np.empty(size, np.uint8)
            memory = self._allocate(self._size)
            self._starts.append(np.frombuffer(memory, np.uint8).ctypes.data)
        buffer = np.frombuffer(memory, np.uint8, size)
        weakref.finalize(buffer, self._free.append, memory)
        return buffer

    def owns(self, view: NDArray[Any]) -> bool:
        address = view.ctypes.data
        return any(0 <= address - start < self._size for start in self._starts)
