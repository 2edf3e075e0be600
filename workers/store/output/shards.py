"""A shard's rows on their way to the merge.

Each batch is a frame: its length and CRC-32, and then an Arrow IPC stream that bears its table's name.
An empty frame ends the file, so that a cut one is never taken for whole.
"""

from collections.abc import Iterator
from contextlib import suppress
from struct import Struct

import pyarrow as pa
from isal.isal_zlib import crc32

from workers.engine.contract.pipeline import Rows
from workers.store.backends.blobs import Blobs
from workers.store.backends.directory import SCRATCH
from workers.store.errors import DamagedError
from workers.store.records.jobs import Attempt

_TABLE = b"table"
_HEADER = Struct("<QI")


class ShardRows:
    def __init__(self, blobs: Blobs, attempt: Attempt) -> None:
        self._blobs, self._blob = blobs, f"{SCRATCH}/{attempt.name}/frames"

    def write(self, table: str, batch: pa.RecordBatch) -> None:
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, batch.schema, options=pa.ipc.IpcWriteOptions(compression="lz4")) as stream:
            stream.write_batch(batch, custom_metadata={_TABLE: table})
        self._append(memoryview(sink.getvalue()))

    def finish(self) -> None:
        self._append(memoryview(b""))
        self._blobs.seal(self._blob)

    def _append(self, content: memoryview) -> None:
        self._blobs.append(self._blob, [_HEADER.pack(len(content), crc32(content)), content])

    def read(self) -> Iterator[Rows]:
        for frame in self._frames():
            batch, metadata = pa.ipc.open_stream(frame).read_next_batch_with_custom_metadata()
            yield Rows(metadata[_TABLE].decode(), batch)

    def is_sound(self) -> bool:
        try:
            return all(frame.size for frame in self._frames())
        except DamagedError:
            return False

    def _frames(self) -> Iterator[pa.Buffer]:
        with suppress(FileNotFoundError), pa.OSFile(str(self._blobs.path(self._blob))) as file:
            while (left := file.size() - file.tell() - _HEADER.size) >= 0:
                size, checksum = _HEADER.unpack(file.read(_HEADER.size))
                if size > left or crc32(frame := file.read_buffer(size)) != checksum or (left and not size):
                    break
                if not size:
                    return
                yield frame
        raise DamagedError("the rows of a finished shard were damaged on the server's disk: submit the job again")
