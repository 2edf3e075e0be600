"""Batches put aside, to be read back in any order."""

from collections.abc import Iterator
from tempfile import SpooledTemporaryFile

import pyarrow as pa


class BatchFile(SpooledTemporaryFile[bytes]):
    """In memory up to `in_memory` bytes, and then in a temporary file.

    Not Arrow's file format, whose reader lets go of a Python file on a thread of its own.
    If Python is exiting by then, the process aborts.
    """

    def __init__(self, schema: pa.Schema, in_memory: int) -> None:
        super().__init__(in_memory)
        self._schema, self._bounds = schema, [0]

    def append(self, batch: pa.RecordBatch) -> None:
        self.seek(self._bounds[-1])
        self._bounds.append(self._bounds[-1] + self.write(batch.serialize()))

    def batches(self, first: int = 0, step: int = 1) -> Iterator[pa.RecordBatch]:
        for start, end in zip(self._bounds[first::step], self._bounds[first + 1 :: step], strict=False):
            self.seek(start)
            yield pa.ipc.read_record_batch(self.read(end - start), self._schema)
