"""A table as bytes: zstd-compressed Arrow batches, each an IPC stream of its own, and then an index.

The index holds the first row and first byte of each batch, and then the totals, as pairs of
little-endian int64. Batches are independent so that threads can compress them and a page reads few.
"""

from bisect import bisect_left, bisect_right
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future
from struct import Struct

import pyarrow as pa

from workers.engine.ahead import map_ahead
from workers.store.blobs import Blobs
from workers.store.records.jobs import TableRecord
from workers.store.results import WrittenTable

BATCH_BYTES = 2 * 2**20
"""Before compression. A page costs about a millisecond for each MiB."""
_MAX_COMPRESSING = 32
_MAX_INFLATING = 4
_INDEX_ENTRY = Struct("<qq")


def _compress(pieces: list[pa.RecordBatch]) -> tuple[int, bytes]:
    batch, sink = pa.concat_batches(pieces), pa.BufferOutputStream()
    options = pa.ipc.IpcWriteOptions(compression=pa.Codec("zstd", 1), use_threads=False)
    with pa.ipc.new_stream(sink, batch.schema, options=options) as stream:
        stream.write_batch(batch)
    return len(batch), sink.getvalue().to_pybytes()


class TableWriter:
    """Holds a table in memory until it outgrows `room`, and streams it to a blob from then on."""

    def __init__(self, blobs: Blobs, blob: str, room: int, threads: Executor) -> None:
        self._blobs, self._blob, self._room, self._threads = blobs, blob, room, threads
        self._pieces: list[pa.RecordBatch] = []
        self._piece_bytes = 0
        self._compressing: deque[Future[tuple[int, bytes]]] = deque()
        self._held: list[bytes] = []
        self._index = bytearray()
        self._rows = self._size = 0

    def write(self, batch: pa.RecordBatch) -> None:
        """The batch's memory must not change afterwards: other threads read it."""
        step = max(1, len(batch) * BATCH_BYTES // batch.nbytes)
        for start in range(0, len(batch), step):
            piece = batch.slice(start, step)
            self._pieces.append(piece)
            self._piece_bytes += piece.nbytes
            if self._piece_bytes > BATCH_BYTES // 2:
                self._compressing.append(self._threads.submit(_compress, self._pieces))
                self._pieces, self._piece_bytes = [], 0
                self._collect(leaving=_MAX_COMPRESSING)

    def finish(self) -> WrittenTable:
        if not (self._pieces or self._compressing or self._rows):
            return WrittenTable(TableRecord(rows=0, index_start=0, size=0, blob=None), b"")
        self._collect(leaving=0)
        if self._pieces:  # here, since a small table takes less time than waking a thread
            self._add(*_compress(self._pieces))
        index_start = self._size
        self._append(bytes(self._index) + _INDEX_ENTRY.pack(self._rows, self._size))
        blob = None if self._held else self._blob
        if blob:
            self._blobs.seal(blob)
        record = TableRecord(rows=self._rows, index_start=index_start, size=self._size, blob=blob)
        return WrittenTable(record, b"".join(self._held))

    def _collect(self, leaving: int) -> None:
        while len(self._compressing) > leaving:
            self._add(*self._compressing.popleft().result())

    def _add(self, rows: int, content: bytes) -> None:
        self._index += _INDEX_ENTRY.pack(self._rows, self._size)
        self._rows += rows
        self._append(content)

    def _append(self, content: bytes) -> None:
        self._held.append(content)
        self._size += len(content)
        if self._size > self._room:
            self._blobs.append(self._blob, self._held)
            self._held = []


def read_rows(
    table: TableRecord,
    read: Callable[[int, int], bytes],
    offset: int = 0,
    limit: int | None = None,
    columns: Sequence[int] = (),
) -> Iterator[pa.RecordBatch]:
    """`read` gives a range of the table's bytes. The index is read at once, and batches a few ahead.

    Given the numbers of some `columns`, it inflates no others.
    """
    stop = table.rows if limit is None else min(table.rows, offset + limit)
    if offset >= stop:
        return iter(())
    rows, places = zip(*_INDEX_ENTRY.iter_unpack(read(table.index_start, table.size)), strict=True)
    options = pa.ipc.IpcReadOptions(included_fields=list(columns), use_threads=False)

    def load(i: int) -> pa.RecordBatch:
        batch = pa.ipc.open_stream(read(places[i], places[i + 1]), options=options).read_next_batch()
        return batch[max(0, offset - rows[i]) : stop - rows[i]]

    wanted = range(bisect_right(rows, offset) - 1, bisect_left(rows, stop))
    return map(load, wanted) if len(wanted) == 1 else map_ahead(load, wanted, "inflate", _MAX_INFLATING)
