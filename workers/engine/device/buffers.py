"""Host buffers that are allocated once: first touch is slow, and pinning slower still."""

import weakref
from collections.abc import Callable
from itertools import count
from typing import Any

import numpy as np

from workers.engine.arrays import Bytes

BUFFER_BYTES = 16 << 20
"""Each batch costs turns at the GIL, which smaller ones would be bound by."""


def _pageable(size: int) -> memoryview:
    return np.empty(size, np.uint8).data


class BufferPool:
    """Lends buffers, which come back by themselves when their last view is dropped."""

    def __init__(self, limit: int, allocate: Callable[[int], Any] = _pageable) -> None:
        self._limit, self._allocate = limit, allocate
        self._free: list[Any] = []
        self._made = count()

    def take(self, size: int) -> Bytes:
        """`size` bytes of any content. Past the pool's limits they are ordinary memory."""
        if size > BUFFER_BYTES:
            return np.empty(size, np.uint8)
        try:
            memory = self._free.pop()
        except IndexError:
            if next(self._made) >= self._limit:
                return np.empty(size, np.uint8)
            memory = self._allocate(BUFFER_BYTES)
        buffer = np.frombuffer(memory, np.uint8, size)
        weakref.finalize(buffer, self._free.append, memory)
        return buffer
