"""Batches put aside, to be read back in any order."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from tempfile import SpooledTemporaryFile

import pyarrow as pa


@dataclass(frozen=True)
class Scratch:
    """Where temporary files go; by default the system's directory for them."""

    folder: str | None = None
    check_room: Callable[[int], None] | None = None
    """Raises if the disk cannot spare so many bytes."""


SYSTEM_SCRATCH = Scratch()
_CHECKED_BYTES = 2**22


class BatchFile(SpooledTemporaryFile[bytes]):
    """In memory up to `in_memory` bytes, and then in a temporary file.

    Not Arrow's file format, whose reader lets go of a Python file on a thread of its own.
    If Python is exiting by then, the process aborts.
    """

    def __init__(self, schema: pa.Schema, in_memory: int, scratch: Scratch = SYSTEM_SCRATCH) -> None:
        super().__init__(in_memory, dir=scratch.folder)
        self.schema, self._bounds = schema, [0]
        self._check_room, self._room = scratch.check_room, in_memory

    def append(self, batch: pa.RecordBatch) -> None:
        content, start = batch.serialize(), self._bounds[-1]
        if self._check_room and start + content.size > self._room:
            self._check_room(content.size + _CHECKED_BYTES)
            self._room = start + content.size + _CHECKED_BYTES
        self.seek(start)
        self._bounds.append(start + self.write(content))

    def batch(self, number: int) -> pa.RecordBatch:
        self.seek(self._bounds[number])
        return pa.ipc.read_record_batch(self.read(self._bounds[number + 1] - self._bounds[number]), self.schema)

    def batches(self, first: int = 0, step: int = 1) -> Iterator[pa.RecordBatch]:
        return map(self.batch, range(first, len(self._bounds) - 1, step))
