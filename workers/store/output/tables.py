"""A table as bytes: zstd-compressed Arrow batches, each an IPC stream of its own, and then an index.

The index holds the first row and first byte of each batch, and then the totals, as pairs of
little-endian int64. Batches are independent so that threads can compress them and a page reads few.

Kept apart from these bytes are their checksums: a little-endian CRC-32 for each batch, and then the index's.
"""

from bisect import bisect_left, bisect_right
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain, pairwise
from struct import Struct

import numpy as np
import pyarrow as pa
from isal.isal_zlib import crc32

from workers.engine.device.arrays import Ints
from workers.engine.output.ahead import map_ahead
from workers.engine.output.packed_kmers import unpacked, unpacked_bytes
from workers.store.backends.blobs import Blobs
from workers.store.errors import DamagedPartError
from workers.store.output.results import WrittenTable
from workers.store.records.jobs import TableRecord

BATCH_BYTES = 2 * 2**20
"""Before compression. A page costs about a millisecond for each MiB."""
_FLUSH_BYTES = 8 * 2**20
_MAX_UNDER_WAY = 48
_MAX_INFLATING = 4
_INDEX_ENTRY = Struct("<qq")
_CHECKSUM = Struct("<I")

UNREADABLE = (pa.ArrowException, OSError, StopIteration, ValueError, LookupError, TypeError)
"""What reading damaged Arrow data may raise."""


def _checksum(content: bytes | memoryview) -> bytes:
    return _CHECKSUM.pack(crc32(content))


def _compress(pieces: list[pa.RecordBatch]) -> tuple[int, memoryview, bytes]:
    batch, sink = pa.concat_batches(pieces), pa.BufferOutputStream()
    options = pa.ipc.IpcWriteOptions(compression=pa.Codec("zstd", 1), use_threads=False)
    with pa.ipc.new_stream(sink, batch.schema, options=options) as stream:
        stream.write_batch(batch)
    content = memoryview(sink.getvalue())
    return len(batch), content, _checksum(content)


class TableWriter(ThreadPoolExecutor):
    """Holds a table in memory until it outgrows `room`, and streams it to a blob from then on.

    The `compressors` take its batches, and its own thread writes them in order, while the job goes on.
    Leaving it as a context waits until nothing is being written.
    """

    def __init__(self, blobs: Blobs, blob: str, room: int, compressors: Executor) -> None:
        super().__init__(1, "table")
        self._blobs, self._blob, self._room, self._compressors = blobs, blob, room, compressors
        self._pieces: list[pa.RecordBatch] = []
        self._under_way: deque[Future[None]] = deque()
        self._held: list[bytes | memoryview] = []
        self._index, self._checksums = bytearray(), bytearray()
        self._piece_bytes = self._rows = self._size = self._flushed = 0

    def write(self, batch: pa.RecordBatch) -> None:
        """The batch's memory must not change afterwards: other threads read it."""
        step = max(1, len(batch) * BATCH_BYTES // unpacked_bytes(batch))
        for start in range(0, len(batch), step):
            piece = batch.slice(start, step)
            self._pieces.append(piece)
            self._piece_bytes += unpacked_bytes(piece)
            if self._piece_bytes > BATCH_BYTES // 2:
                compressing = self._compressors.submit(_compress, self._pieces)
                self._under_way.append(self.submit(self._add, compressing.result))
                self._pieces, self._piece_bytes = [], 0
                self._wait(leaving=_MAX_UNDER_WAY)

    def finish(self) -> WrittenTable:
        self._wait(leaving=0)
        if self._pieces:  # here, since a small table takes less time than waking a thread
            self._add(partial(_compress, self._pieces))
        if not self._rows:
            return WrittenTable(TableRecord(rows=0, index_start=0, size=0, blob=None), b"")
        index_start, index = self._size, bytes(self._index) + _INDEX_ENTRY.pack(self._rows, self._size)
        self._hold(index)
        blob = self._blob if self._size > self._room else None
        if blob:
            self._flush()
            self._blobs.seal(blob)
        record = TableRecord(rows=self._rows, index_start=index_start, size=self._size, blob=blob)
        return WrittenTable(record, b"".join(self._held), bytes(self._checksums) + _checksum(index))

    def _wait(self, leaving: int) -> None:
        while len(self._under_way) > leaving:
            self._under_way.popleft().result()

    def _add(self, compressed: Callable[[], tuple[int, memoryview, bytes]]) -> None:
        rows, content, checksum = compressed()
        self._checksums += checksum
        self._index += _INDEX_ENTRY.pack(self._rows, self._size)
        self._rows += rows
        self._hold(content)
        if self._size > max(self._room, self._flushed + _FLUSH_BYTES):
            self._flush()

    def _hold(self, content: bytes | memoryview) -> None:
        self._held.append(content)
        self._size += len(content)

    def _flush(self) -> None:
        held, self._held, self._flushed = self._held, [], self._size
        self._blobs.append(self._blob, held)


@dataclass(frozen=True)
class TableReader:
    table: TableRecord
    read: Callable[[int, int], bytes]
    """Gives a range of the table's bytes, or as much of it as there is."""
    checksums: bytes | None
    """Format 1 had none. Its batches are instead checked to be well formed, so that using them is safe."""
    schema: pa.Schema
    """Has every column that the table may have."""

    def rows(
        self, offset: int = 0, limit: int | None = None, columns: Sequence[int] = (), suspect: int | None = None
    ) -> Iterator[pa.RecordBatch]:
        """The index, the first batch and the `suspect` one are checked at once, and the rest as they are reached.

        Given the numbers of some `columns`, it inflates no others.
        """
        stop = self.table.rows if limit is None else min(self.table.rows, offset + limit)
        if offset >= stop:
            return iter(())
        rows, places = self._index()

        def load(i: int) -> pa.RecordBatch:
            return self._batch(i, rows, places, columns)[max(0, offset - rows[i]) : stop - rows[i]]

        wanted = range(bisect_right(rows, offset) - 1, bisect_left(rows, stop))
        if len(wanted) == 1:
            return iter([load(wanted[0])])
        self._part(wanted[0], places[wanted[0]], places[wanted[0] + 1])
        if suspect is not None and suspect in wanted:
            load(suspect)
        return map_ahead(load, wanted, "inflate", _MAX_INFLATING)

    def take(self, numbers: Iterable[Ints], columns: Sequence[int] = ()) -> Iterator[pa.RecordBatch]:
        """The rows with these numbers, which rise. It reads only the batches that hold any."""
        if not self.table.rows:
            return iter(())
        rows, places = self._index()
        starts = np.array(rows)

        def load(own: Ints) -> pa.RecordBatch:
            i = bisect_right(rows, own[0]) - 1
            return self._batch(i, rows, places, columns).take(own - rows[i])

        def by_batch(wanted: Ints) -> list[Ints]:
            return np.split(wanted, np.flatnonzero(np.diff(starts.searchsorted(wanted, "right"))) + 1)

        return map_ahead(load, chain.from_iterable(map(by_batch, filter(len, numbers))), "inflate", _MAX_INFLATING)

    def verify(self) -> bytes:
        """Check all of it, and return its checksums."""
        rows, places = self._index()
        found = bytearray()
        for i, (start, stop) in enumerate(pairwise(places)):
            found += _checksum(content := self._part(i, start, stop))
            if self.checksums is None:
                self._inflate(i, content, rows[i + 1] - rows[i], ())
        return bytes(found) + _checksum(self.read(self.table.index_start, self.table.size))

    def _index(self) -> tuple[tuple[int, ...], tuple[int, ...]]:
        table = self.table
        rows, places = zip(*_INDEX_ENTRY.iter_unpack(self._part(None, table.index_start, table.size)), strict=True)
        rising = all(low < high for low, high in chain(pairwise(rows), pairwise(places)))
        if not rising or (rows[0], places[0], rows[-1], places[-1]) != (0, 0, table.rows, table.index_start):
            raise DamagedPartError(None)
        return rows, places

    def _batch(self, i: int, rows: Sequence[int], places: Sequence[int], columns: Sequence[int]) -> pa.RecordBatch:
        return self._inflate(i, self._part(i, places[i], places[i + 1]), rows[i + 1] - rows[i], columns)

    def _part(self, batch: int | None, start: int, stop: int) -> bytes:
        content, at = self.read(start, stop), _CHECKSUM.size * (-1 if batch is None else batch)
        if len(content) != stop - start or (self.checksums and not self.checksums.startswith(_checksum(content), at)):
            raise DamagedPartError(batch)
        return content

    def _inflate(self, i: int, content: bytes, rows: int, columns: Sequence[int]) -> pa.RecordBatch:
        options = pa.ipc.IpcReadOptions(included_fields=list(columns), use_threads=False)
        if self.checksums:
            return unpacked(pa.ipc.open_stream(content, options=options).read_next_batch())
        with suppress(*UNREADABLE):
            stream = pa.ipc.open_stream(content, options=options)
            if all(field.type == self.schema.field(field.name).type for field in stream.schema):
                batch = stream.read_next_batch()
                batch.validate(full=True)
                if len(batch) == rows:
                    return batch
        raise DamagedPartError(i)
