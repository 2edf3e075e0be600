"""All of a job's reads at four bits a base, for as many passes as counting takes."""

import os
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import BinaryIO

import numpy as np

from workers.engine.algorithms.kmers.interface import OVERLAP_ROWS, ROW_BYTES
from workers.engine.device import Device
from workers.engine.device.arrays import DeviceArray
from workers.engine.host.disk import check_scratch_room

Segment = Callable[[], DeviceArray]
"""Gives some of the packed reads on the device."""


class PackedReads(ExitStack):
    """Segments of a size that suits the kernels: on the device while there is room, then on disk."""

    def __init__(self, device: Device, segment_rows: int, scratch: Path | None, share: float = 0.5) -> None:
        """`share` is of the device's working memory."""
        super().__init__()
        self._device, self._scratch = device, scratch
        self._room = int(device.working_memory * share)
        self._segment_rows = max(min(segment_rows, self._room // (4 * ROW_BYTES * device.threads)), 8)
        self._pending: list[DeviceArray] = []
        self._pending_rows = 0
        self._spill: BinaryIO | None = None
        self.segments: list[Segment] = []
        self.device_bytes = 0
        self.callback(self.segments.clear)

    def add(self, rows: DeviceArray) -> None:
        self._pending.append(rows)
        self._pending_rows += len(rows)
        if self._pending_rows >= self._segment_rows:
            self.flush()

    def flush(self) -> None:
        if not self._pending:
            return
        rows = self._device.xp.concatenate(self._pending) if len(self._pending) > 1 else self._pending[0]
        self._device.synchronize()
        self._pending, self._pending_rows = [], 0
        fits = self.device_bytes + rows.nbytes <= self._room
        self.device_bytes += rows.nbytes if fits else 0
        pieces = max(len(rows) // self._segment_rows, 1)
        for start, end in pairwise((len(rows) - OVERLAP_ROWS) * i // pieces for i in range(pieces + 1)):
            piece = rows[start : end + OVERLAP_ROWS]
            self.segments.append(piece.view if fits else self._write(piece))

    def _write(self, rows: DeviceArray) -> Segment:
        check_scratch_room(self._scratch, rows.nbytes)
        if self._spill is None:
            self._spill = self.enter_context(tempfile.TemporaryFile(dir=self._scratch))  # noqa: SIM115
        offset = self._spill.tell()
        self._spill.write(self._device.download(rows).data)
        self._spill.flush()
        return partial(self._read, self._spill.fileno(), offset, rows.nbytes)

    def _read(self, fd: int, offset: int, size: int) -> DeviceArray:
        host = np.frombuffer(bytearray(os.pread(fd, size, offset)), np.uint64).reshape(-1, 2)
        return self._device.upload(host)
