"""Streams of a table's batches: numbered, set side by side, and cut anew."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator

import numpy as np
import pyarrow as pa

from workers.engine.output.text import is_text, text_offsets

Batches = Iterable[pa.RecordBatch]

NUMBER = "\0number"
"""A column of rows' places in their table, from 0. No user's column has such a name."""


def numbered(batches: Batches, start: int = 0, name: str = NUMBER) -> Iterator[pa.RecordBatch]:
    for rows in batches:
        yield rows.append_column(name, pa.array(np.arange(start, start := start + len(rows))))


def side_by_side(left: Batches, right: Batches) -> Iterator[pa.RecordBatch]:
    """The columns of two tables that have as many rows, however each is cut into batches."""
    others, held = filter(len, right), pa.record_batch({})
    for batch in left:
        while len(batch):
            held = held if len(held) else next(others)
            count = min(len(batch), len(held))
            columns = [*batch[:count].columns, *held[:count].columns]
            yield pa.record_batch(columns, [*batch.schema.names, *held.schema.names])
            batch, held = batch[count:], held[count:]


def regroup(batches: Batches, size: int) -> Iterator[pa.RecordBatch]:
    """Cut the rows into batches of about `size` bytes, at places that the rows alone decide."""

    def merge(group: list[pa.RecordBatch]) -> pa.RecordBatch:
        # A large copy cannot reuse what small arrays have freed, so that goes back to the system.
        pa.default_memory_pool().release_unused()
        rows = pa.concat_batches(group)
        group.clear()
        pa.default_memory_pool().release_unused()
        return rows

    return map(merge, groups(batches, size))


def groups(batches: Batches, size: int) -> Iterator[list[pa.RecordBatch]]:
    """As `regroup`, but each in pieces."""
    held: list[pa.RecordBatch] = []
    room = size
    for batch in filter(len, batches):
        bytes_before, start = _measure(batch), 0
        while (stop := bisect_left(range(len(batch) + 1), bytes_before(start) + room, key=bytes_before)) <= len(batch):
            held.append(batch[start:stop])
            yield held
            held, room, start = [], size, stop
        if start < len(batch):
            held.append(batch[start:])
            room -= bytes_before(len(batch)) - bytes_before(start)
    if held:
        yield held


def _measure(rows: pa.RecordBatch) -> Callable[[int], int]:
    """A running total of bytes, at any row. NumPy would give up the GIL for each column, on a path that is serial."""
    width, texts = 8 * rows.num_columns, [text_offsets(column).data for column in filter(is_text, rows.columns)]
    return lambda row: width * row + sum(offsets[row] for offsets in texts)
