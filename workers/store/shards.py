"""A shard's rows on their way to the merge: Arrow IPC streams, each of one batch that bears its table's name."""

from collections.abc import Iterator

import pyarrow as pa

from workers.engine.pipeline import Rows
from workers.store.blobs import Blobs
from workers.store.directory import SCRATCH
from workers.store.records.jobs import Attempt

_TABLE = b"table"


class ShardRows:
    def __init__(self, blobs: Blobs, attempt: Attempt) -> None:
        self._blobs, self._blob = blobs, f"{SCRATCH}/{attempt.name}/rows"

    def write(self, table: str, batch: pa.RecordBatch) -> None:
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, batch.schema, options=pa.ipc.IpcWriteOptions(compression="lz4")) as stream:
            stream.write_batch(batch, custom_metadata={_TABLE: table})
        self._blobs.append(self._blob, [memoryview(sink.getvalue())])

    def finish(self) -> None:
        self._blobs.append(self._blob, [])
        self._blobs.seal(self._blob)

    def read(self) -> Iterator[Rows]:
        with pa.OSFile(str(self._blobs.path(self._blob))) as file:
            while file.tell() < file.size():
                for batch, metadata in pa.ipc.open_stream(file).iter_batches_with_custom_metadata():
                    yield Rows(metadata[_TABLE].decode(), batch)
