"""What a pipeline may ask of any device."""

import gc
import threading
from abc import ABC, abstractmethod
from collections import defaultdict, deque
from collections.abc import Callable, Generator, Hashable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from importlib import import_module
from itertools import chain, islice
from typing import Any, ClassVar, TypeVar

from numpy.typing import DTypeLike, NDArray

from workers.engine.contract.errors import DeviceError, OverBudgetError
from workers.engine.device.arrays import Bytes, DeviceArray
from workers.engine.device.buffers import BufferPool, keep_freed_memory, return_freed_memory
from workers.engine.device.resident import Ref, ResidentCache
from workers.engine.host import resources as host

T = TypeVar("T")
R = TypeVar("R")

RESIDENT_SHARE = 0.25
"""Of the memory budget, for references that stay between jobs."""
WORKSPACE_SHARE = 0.5
LEAST_BUDGET = 64 << 20
_THREAD_NAME, _SIDE_THREAD_NAME = "engine-task", "engine-side"


class Device(ABC):
    backend: ClassVar[str]
    """Name of the module that holds this device's kernels in each algorithm's package."""
    xp: Any
    """NumPy or CuPy."""
    description: str
    versions: tuple[object, ...] = ()
    """Of its driver, compiler and libraries."""
    cells_per_second: float
    """Of alignment, roughly: enough to tell a heavy job from a light one."""

    def __init__(self, threads: int | None, memory_budget: int) -> None:
        keep_freed_memory()
        self.threads = threads or host.cores()
        self.memory_budget = memory_budget
        self.buffers: dict[str, BufferPool] = defaultdict(partial(BufferPool, self._batches_in_flight))
        """By purpose, so that the pages which a purpose never reaches stay untouched."""
        self.staging = self._new_staging()
        self._references = ResidentCache(self.resident_bytes)
        self._room, self._lent = threading.Condition(), 0
        self._pool = ThreadPoolExecutor(self.threads, _THREAD_NAME, self._enter_thread)
        self._side = ThreadPoolExecutor(1, _SIDE_THREAD_NAME, self._enter_thread)

    @abstractmethod
    def upload(self, array: NDArray[Any]) -> DeviceArray:
        """Start a copy to the device, unless it is there. `array` must not change until `synchronize`."""

    @abstractmethod
    def upload_joined(self, pieces: list[Bytes], size: int) -> DeviceArray:
        """The pieces one after another in a new array, and zeros up to `size`."""

    @abstractmethod
    def download(self, array: DeviceArray) -> NDArray[Any]: ...

    def upload_into(self, source: NDArray[Any], target: DeviceArray) -> None:
        target[...] = source

    def download_into(self, array: DeviceArray, out: NDArray[Any]) -> None:
        out[...] = array

    def allocate(self, size: int, dtype: DTypeLike) -> DeviceArray:
        """A large array that passes between threads. Each must `synchronize` before it lets go."""
        return self.xp.empty(size, dtype)

    @abstractmethod
    def synchronize(self) -> None:
        """Wait for the work that this thread gave the device."""

    @abstractmethod
    def memory(self) -> tuple[int, int]:
        """Bytes in use, and in all."""

    @abstractmethod
    def _borrow(self, size: int) -> AbstractContextManager[DeviceArray]: ...

    @abstractmethod
    def _enter_thread(self) -> None: ...

    @abstractmethod
    def _new_staging(self) -> BufferPool:
        """Host buffers that the device copies from at full speed."""

    def _is_out_of_memory(self, error: Exception) -> bool:
        return isinstance(error, MemoryError)

    @property
    def _batches_in_flight(self) -> int:
        """Two files' readers, the map that takes from both, and some to spare."""
        return 4 * self.threads + 8

    @property
    def working_memory(self) -> int:
        """Bytes of the budget that resident references leave to the running job."""
        return self.memory_budget - self._references.nbytes

    @property
    def resident_bytes(self) -> int:
        return int(self.memory_budget * RESIDENT_SHARE)

    @property
    def workspace_bytes(self) -> int:
        """What all threads' workspaces may take between them."""
        return int(self.working_memory * WORKSPACE_SHARE)

    @contextmanager
    def workspace(self, size: int) -> Iterator[DeviceArray]:
        """Bytes for a task's temporaries, once other threads leave room. Keep no view beyond the block."""
        with self._room:
            self._room.wait_for(lambda: not self._lent or self._lent + size <= self.workspace_bytes)
            self._lent += size
        try:
            with self._borrow(size) as memory:
                yield memory
        finally:
            with self._room:
                self._lent -= size
                self._room.notify_all()

    def trim(self) -> None:  # noqa: B027
        """Between jobs, give back the device memory that was kept to make the next one fast, if it is much."""

    def release(self) -> None:
        """Between jobs, give back all the memory that was kept to make the next one fast. Resident references stay."""
        self.buffers.clear()
        self.staging = self._new_staging()
        gc.collect()
        return_freed_memory(self._pool, self.threads)

    def within_memory(self, job: Callable[[], R], warn: Callable[[str], object]) -> R:
        """Run the job, and again in smaller pieces each time that memory runs out: others may have taken some."""
        whole = self.memory_budget, self.threads
        try:
            while True:
                try:
                    return job()
                except OverBudgetError as error:
                    if self.memory_budget == whole[0]:
                        raise
                    raise DeviceError(
                        f"{self.description} has too little free memory, and with its budget cut, {error}"
                    ) from error
                except Exception as error:
                    if not self._is_out_of_memory(error):
                        raise
                    if self.memory_budget <= LEAST_BUDGET:
                        raise DeviceError(f"{self.description} has too little free memory: {error}") from error
                self._references.clear()
                self.release()
                self.memory_budget, self.threads = max(self.memory_budget // 4, LEAST_BUDGET), -(-self.threads // 2)
                warn(f"out of memory; trying again within {self.memory_budget >> 20:,} MiB")
        finally:
            self.memory_budget, self.threads = whole

    def kernels(self, package: str) -> Any:
        return import_module(f"{package}.{self.backend}")

    def resident(self, key: Hashable, build: Callable[[], Ref]) -> Ref:
        """The reference that an earlier job left under `key`, or else a new one."""
        return self._references.get(key, build)

    @contextmanager
    def beside(self, task: Callable[[], R]) -> Iterator[Future[R]]:
        """Run a task on the host while the block runs, and wait for it at the end. Its maps use all threads."""

        def finish() -> R:
            try:
                return task()
            finally:
                self.synchronize()

        if threading.current_thread().name.startswith((_THREAD_NAME, _SIDE_THREAD_NAME)):
            (future := Future[R]()).set_result(task())
        else:
            future = self._side.submit(finish)
        try:
            yield future
        finally:
            wait([future])

    def map(self, task: Callable[[T], R], items: Iterable[T], ahead: int | None = None) -> Generator[R]:
        """Run tasks on the device's threads, a bounded number ahead, and yield results in order.

        Tasks see the device's work from before the map, and have finished their own when their
        results arrive. Maps may feed each other. One that a task starts runs on that task's thread.
        """

        def finish(item: T) -> R:
            try:
                return task(item)
            finally:
                self.synchronize()

        if threading.current_thread().name.startswith(_THREAD_NAME):
            yield from map(finish, items)
            return
        items = iter(items)
        first = deque(islice(items, 2))
        if len(first) < 2:
            yield from map(finish, first)
            return
        running: deque[Future[R]] = deque()
        self.synchronize()
        try:
            for item in chain((first.popleft() for _ in range(2)), items):
                running.append(self._pool.submit(finish, item))
                while running and (
                    running[0].done() or len(running) > min(ahead or self.threads + 1, self.threads + 1)
                ):
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()
        finally:
            wait([future for future in running if not future.cancel()])
            if isinstance(items, Generator):
                items.close()
