"""Sorting any number of rows in bounded memory. Nulls come last.

The last key must tell all rows apart, and if there are others, the rows must come in its order.

Rows are sorted in runs that fit in memory, which go to a temporary file in blocks. The merge reads the blocks of
all runs in the order of their first rows. Whatever sorts before the next unread block's first row is then final,
and at most one block of each run is left over.
"""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from itertools import chain, islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workers.engine.output.batch_file import BatchFile, Scratch
from workers.engine.output.batches import NUMBER, Batches, groups, regroup
from workers.engine.output.queries import SortKey

PLACE = "\0place"
"""A column of rows' places in a page, from 0."""
RUN_BYTES = 2**24
BLOCK_BYTES = 2**17
FAN_IN = 128
"""Runs that are merged at once."""
_LEAST_SIFTED = 2**13


def in_order(batches: Batches, keys: Sequence[SortKey], scratch: Scratch) -> Iterator[pa.RecordBatch]:
    runs = (_sorted(rows, keys[:-1] or keys) for rows in regroup(batches, RUN_BYTES))
    opening = [*islice(runs, 2)]
    if len(opening) < 2:
        yield from opening
        return
    with ExitStack() as files:
        merged = files.enter_context(_Runs(opening[0].schema, keys, scratch))
        while opening:
            merged.add([opening.pop()])
        for run in runs:
            merged.add([run])
        while merged.count > FAN_IN:
            with merged as short:
                merged = files.enter_context(_Runs(short.schema, keys, scratch))
                for first in range(0, short.count, FAN_IN):
                    merged.add(short.merge(first))
        yield from merged.merge(0)


def first_in_order(batches: Batches, keys: Sequence[SortKey], count: int) -> list[pa.RecordBatch]:
    """With no file, for a small `count`."""
    held: list[pa.RecordBatch] = []
    (column, order), worst = keys[0], None
    # A later row that ties on all other keys loses.
    kernel = {"ascending": "less", "descending": "greater"}[order] + "_equal" * (len(keys) > 2)
    for rows in batches:
        held.append(rows if worst is None else rows.filter(pc.call_function(kernel, [rows[column], worst])))
        if sum(map(len, held)) > 2 * count + _LEAST_SIFTED:
            held = [_sorted(_joined(held), keys[:-1], count)]
            worst = held[0][column][-1] if count and not held[0][column].is_null(nan_is_null=True).true_count else None
    return [_sorted(_joined(held), keys[:-1], count)] if held else []


def _joined(group: list[pa.RecordBatch]) -> pa.RecordBatch:
    rows = pa.concat_batches(group)
    group.clear()
    return rows


def _sorted(rows: pa.RecordBatch, keys: Sequence[SortKey], count: int | None = None) -> pa.RecordBatch:
    return rows.take(_order(rows, keys)[:count])


def _order(rows: pa.RecordBatch, keys: Sequence[SortKey]) -> np.typing.NDArray[np.uint64]:
    """It is stable. Columns go by number, since Arrow would read a name that starts with a dot as a path."""
    if keys[0].column in (NUMBER, PLACE):  # which have no ties, and for which NumPy is six times as fast
        return np.argsort(rows[keys[0].column].to_numpy()).view(np.uint64)
    by_number = [(pc.field(rows.schema.get_field_index(column)), order) for column, order in keys]
    order: np.typing.NDArray[np.uint64] = pc.sort_indices(rows, sort_keys=by_number).to_numpy()
    return order


class _Runs(BatchFile):
    def __init__(self, schema: pa.Schema, keys: Sequence[SortKey], scratch: Scratch) -> None:
        super().__init__(schema, BLOCK_BYTES, scratch)
        self._keys, self._starts = keys, [0]
        """The number of each run's first block."""
        self._firsts: list[pa.RecordBatch] = []
        """For each run, the keys of its blocks' first rows."""

    @property
    def count(self) -> int:
        return len(self._firsts)

    def add(self, run: Batches) -> None:
        firsts = []
        for block in map(_joined, groups(run, BLOCK_BYTES)):
            self.append(block)
            firsts.append(self._keys_of(block).take([0]))
        self._firsts.append(pa.concat_batches(firsts))
        self._starts.append(self._starts[-1] + len(firsts))

    def merge(self, first_run: int) -> Iterator[pa.RecordBatch]:
        firsts = pa.concat_batches(self._firsts[first_run : first_run + FAN_IN])
        blocks = _order(firsts, self._keys).tolist()
        held, size = list[pa.RecordBatch](), 0
        for block, following in zip(blocks, chain(blocks[1:], [None]), strict=True):
            held.append(self.batch(self._starts[first_run] + block))
            if following is None:
                yield _sorted(_joined(held), self._keys)
            elif (size := size + held[-1].get_total_buffer_size()) >= RUN_BYTES:
                rows = _joined(held)
                order = _order(pa.concat_batches([self._keys_of(rows), firsts[following : following + 1]]), self._keys)
                fence = int(order.argmax())
                final, held, size = rows.take(order[:fence]), [rows.take(order[fence + 1 :])], 0
                del rows
                pa.default_memory_pool().release_unused()
                yield final

    def _keys_of(self, rows: pa.RecordBatch) -> pa.RecordBatch:
        return rows.select([key.column for key in self._keys])
