"""One NVIDIA GPU. Each thread has its own stream, so one's copies overlap another's kernels."""

import mmap
import threading
import weakref
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from typing import Any, cast

import cupy
import numpy as np
from numpy.typing import DTypeLike, NDArray

from workers.engine.contract.errors import DeviceError
from workers.engine.device.arrays import Bytes, DeviceArray
from workers.engine.device.base import Device
from workers.engine.device.buffers import BUFFER_SIZES, BufferPool
from workers.engine.device.resident import Ref

BUDGET_SHARE = 0.85
"""Of the card's free memory; the rest is for batches in flight and the allocator's slack."""
KEPT_SHARE = 0.5
"""Of the budget, the most that a job leaves allocated for the next."""
OLDEST_CAPABILITY = 75
_DIRECT_BYTES = 32 << 10
"""The driver sends this much along with its commands, wherever it lies."""
_STAGED_BYTES = BUFFER_SIZES[1]
_VECTOR_BYTES = 16
"""Kernels load this much at once from the start of an array."""
_HIGH_PRIORITY = -1
_NO_MEMORY = 2  # cudaErrorMemoryAllocation, and CUDA_ERROR_OUT_OF_MEMORY


class CudaDevice(Device):
    backend = "cuda"
    xp = cupy
    cells_per_second = 3e12
    """An H100's, until `speed.calibrate` has measured this card."""

    def __init__(self, index: int, threads: int | None, memory_budget: int | None, urgent: bool = False) -> None:
        self._thread = threading.local()
        self._priority = _HIGH_PRIORITY if urgent else None
        try:
            self._card = cupy.cuda.Device(index)
            self._enter_thread()
            free, _ = self._card.mem_info
            self.description = cupy.cuda.runtime.getDeviceProperties(index)["name"].decode()
            self.versions = cupy.__version__, cupy.cuda.runtime.driverGetVersion(), cupy.cuda.nvrtc.getVersion()
        except RuntimeError as error:
            raise DeviceError(f"cuda:{index} cannot be used: {error}") from error
        if int(self._card.compute_capability) < OLDEST_CAPABILITY:
            raise DeviceError(f"{self.description} is too old: the kernels need sm_{OLDEST_CAPABILITY} or later")
        super().__init__(threads, min(memory_budget or free, int(free * BUDGET_SHARE)))
        self._lender = cupy.cuda.Stream(non_blocking=True)

    def upload(self, array: NDArray[Any]) -> DeviceArray:
        if isinstance(array, cupy.ndarray):
            return array.copy() if array.data.ptr % _VECTOR_BYTES else array
        copy = cupy.empty(array.shape, array.dtype)
        self.upload_into(array, copy)
        return copy

    def upload_joined(self, pieces: list[Bytes], size: int) -> DeviceArray:
        joined, at = cupy.empty(size, np.uint8), 0
        for piece in pieces:
            self.upload_into(piece, joined[at : at + len(piece)])
            at += len(piece)
        joined[at:].fill(0)
        return joined

    def download(self, array: DeviceArray) -> NDArray[Any]:
        if array.nbytes > _STAGED_BYTES:
            return cast(NDArray[Any], array.get())
        staged = self._stage(array)
        self.download_into(array, staged)
        return staged.copy()

    def download_into(self, array: DeviceArray, out: NDArray[Any]) -> None:
        array.get(out=out, blocking=False)
        self.synchronize()

    def allocate(self, size: int, dtype: DTypeLike) -> DeviceArray:
        return cupy.ndarray(size, dtype, self._lend(size * np.dtype(dtype).itemsize))

    def synchronize(self) -> None:
        if not cupy.cuda.get_current_stream().done:  # often it is, and waiting would cost a turn at the GIL
            self._thread.done.record()
            self._thread.done.synchronize()
        self._thread.sources = []

    def upload_into(self, source: NDArray[Any], target: DeviceArray) -> None:
        # The driver copies from pageable memory under a lock that other threads' launches wait for.
        if _DIRECT_BYTES < source.nbytes <= _STAGED_BYTES and not self.staging.owns(source):
            staged = self._stage(source)
            staged[...], source = source, staged
        source = np.ascontiguousarray(source)
        self._thread.sources.append(source)
        target.set(source, cupy.cuda.get_current_stream())

    def _stage(self, like: Any) -> NDArray[Any]:
        return np.ndarray(like.shape, like.dtype, self.staging.take(like.nbytes))

    def memory(self) -> tuple[int, int]:
        free, total = self._card.mem_info
        return total - free, total

    def trim(self) -> None:
        # Freed blocks stay with the stream that had them, so unlike jobs would fill the card between them.
        if cupy.get_default_memory_pool().total_bytes() > KEPT_SHARE * self.memory_budget:
            cupy.get_default_memory_pool().free_all_blocks()

    def release(self) -> None:
        super().release()
        cupy.get_default_memory_pool().free_all_blocks()
        cupy.get_default_pinned_memory_pool().free_all_blocks()

    def resident(self, key: Hashable, build: Callable[[], Ref]) -> Ref:
        # Carved from the pool, a small reference would keep a huge free block from being released.
        with cupy.cuda.using_allocator(_allocate_unpooled):
            return super().resident(key, build)

    def _lend(self, size: int) -> Any:
        # CuPy keeps freed memory for the stream that asked for it, so all threads ask through one.
        # Few sizes make it likely that a kept block fits.
        step = 1 << max(size.bit_length() - 3, 0)
        self._lender.use()  # leaving a `with` would put the thread on the default stream, not back on its own
        try:
            return cupy.cuda.alloc(-(-size // step) * step)
        finally:
            self._thread.stream.use()

    @contextmanager
    def _borrow(self, size: int) -> Iterator[DeviceArray]:
        memory = self._lend(size)
        try:
            unowned = cupy.cuda.UnownedMemory(memory.ptr, size, None, self._card.id)
            yield cupy.ndarray(size, np.uint8, cupy.cuda.MemoryPointer(unowned, 0))
        finally:
            self.synchronize()
            del memory

    def _new_staging(self) -> BufferPool:
        return BufferPool(self._batches_in_flight, _allocate_pinned)

    def _is_out_of_memory(self, error: Exception) -> bool:
        """CuPy's pool raises a MemoryError, and the runtime and the driver a status."""
        by_status = isinstance(error, cupy.cuda.runtime.CUDARuntimeError | cupy.cuda.driver.CUDADriverError)
        return error.status == _NO_MEMORY if by_status else super()._is_out_of_memory(error)  # type: ignore[attr-defined]

    def _enter_thread(self) -> None:
        self._card.use()
        self._thread.stream = cupy.cuda.Stream(non_blocking=True, priority=self._priority)
        self._thread.stream.use()
        # Waiting on a stream spins, and takes a core from the threads that read.
        self._thread.done = cupy.cuda.Event(block=True, disable_timing=True)
        self._thread.sources = []  # host arrays that the stream may still be copying from


def _allocate_pinned(size: int) -> memoryview:
    """CUDA's own allocator faults pages in under a lock. NumPy's huge pages, touched here, pin five times as fast."""
    whole = np.empty(size + mmap.PAGESIZE, np.uint8)
    pages = whole[-whole.ctypes.data % mmap.PAGESIZE :][:size]
    pages[:: mmap.PAGESIZE] = 0
    cupy.cuda.runtime.hostRegister(pages.ctypes.data, size, 0)
    weakref.finalize(whole, cupy.cuda.runtime.hostUnregister, pages.ctypes.data).atexit = False
    return pages.data


def _allocate_unpooled(size: int) -> Any:
    if size > cupy.cuda.runtime.memGetInfo()[0] // 2:
        cupy.get_default_memory_pool().free_all_blocks()
    return cupy.cuda.MemoryPointer(cupy.cuda.Memory(size), 0)
