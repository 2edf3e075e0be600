"""Which kinds have passed their self-test on a worker's device.

A kind is tested once for each device and each version of the software. The verdict is kept beside the compiled kernels.
A worker takes jobs at once, and a job waits only for the test of its own kind. Meanwhile other processes test the rest:
Numba compiles one function at a time, and would hold the GIL against the running jobs.
"""

import hashlib
import logging
import socket
from collections.abc import Iterator
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from threading import Thread

import numba
import numpy as np
import pyarrow as pa

from workers import engine
from workers.engine.device import Device, open_device
from workers.engine.device.jit import cache_folder
from workers.engine.host import resources as host
from workers.engine.host.locks import locked
from workers.engine.kinds.self_test import PARTS, READER, self_test
from workers.runtime.pool.processes import spawn

_TESTER_BYTES = 2 << 30
"""The memory that a testing process is allowed for, on the host and on a card."""

log = logging.getLogger(__name__)


class Readiness:
    def __init__(self, device: Device, gpu: str | None) -> None:
        self._device, self._gpu, self._folder = device, gpu, cache_folder()
        self._build = _build(device)
        self._passed = {part for part in PARTS if self._verdict(part) == self._build}

    def has_passed(self, kind: str) -> bool:
        return all(map(self._has_passed, (READER, kind)))

    def require(self, *kinds: str) -> None:
        """Test those that have not passed, unless another process is doing so."""
        for part in (*kinds, READER):
            if part not in self._passed:
                with self._turn(part):
                    self.test(part)

    def retry_failures(self) -> None:
        """So that a device which gave a wrong result takes no job until it gives the right one."""
        for part in PARTS:
            if self._verdict(part) == "failed":
                self.require(part)

    def test_ahead(self) -> None:
        """Start testing all that has not passed. What this cannot finish is left to `require`."""
        if untested := [part for part in PARTS if part not in self._passed]:
            log.info("compiling and testing the kernels, once; until then a job waits for those of its own kind")
            room = min(host.memory() // 2, self._device.memory_budget) // _TESTER_BYTES
            parts = iter(untested)
            for _ in range(min(len(untested), host.cores() // 2, room)):
                Thread(target=self._test_in_children, args=(parts,), name="tester", daemon=True).start()

    def test(self, part: str) -> None:
        """The caller must have the part's turn."""
        if not self._has_passed(part):
            try:
                self_test(self._device, part)
            except Exception:
                self._path(part).write_text("failed")
                raise
            self._path(part).write_text(self._build)
            self._passed.add(part)

    def _test_in_children(self, parts: Iterator[str]) -> None:
        for part in parts:
            with self._turn(part):
                if not self._has_passed(part):
                    spawn(f"{__name__}:_test_alone", part, self._gpu).join()

    def _turn(self, part: str) -> AbstractContextManager[None]:
        """A host's workers share the compiled kernels, so one compiles them while the others wait."""
        return locked(self._folder / f"{part}.lock")

    def _has_passed(self, part: str) -> bool:
        if part not in self._passed and self._verdict(part) == self._build:
            self._passed.add(part)
        return part in self._passed

    def _verdict(self, part: str) -> str | None:
        """The build that passed, or `failed`."""
        with suppress(FileNotFoundError):
            return self._path(part).read_text()
        return None

    def _path(self, part: str) -> Path:
        return self._folder / f"{part} on {self._gpu or socket.gethostname()}"


def _test_alone(part: str, gpu: str | None) -> None:
    with suppress(Exception):  # a card may allow only one process. The kind's first job will report a real fault
        Readiness(open_device("cuda:0" if gpu else "cpu", threads=1, memory_budget=_TESTER_BYTES), gpu).test(part)


def _build(device: Device) -> str:
    """A digest of the engine's source, and of the versions of what runs it."""
    digest = hashlib.sha256(repr([numba.__version__, np.__version__, pa.__version__, *device.versions]).encode())
    for path in sorted(Path(engine.__file__).parent.rglob("*.*")):
        if path.suffix in (".py", ".cu", ".cuh"):
            digest.update(path.read_bytes())
    return digest.hexdigest()
