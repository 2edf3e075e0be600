"""The `queries` table, which says what names can't: where each query's rows end, and which queries are mates."""

import numpy as np
import pyarrow as pa

from workers.engine.contract.pipeline import Emit
from workers.engine.device.arrays import Ints
from workers.engine.input.mates.layouts import Layout
from workers.engine.kinds.align.spec import QUERIES


class QueryFiles:
    """Queries are numbered through all files."""

    def __init__(self, layouts: dict[int, Layout], count: int) -> None:
        self.layouts = layouts
        self._starts = np.full(count, np.iinfo(np.int64).max)

    def begin(self, file: int, number: int) -> None:
        self._starts[file] = number

    def rows(self, numbers: Ints) -> pa.RecordBatch:
        """From the query of each of some alignments."""
        firsts = np.flatnonzero(np.diff(numbers, prepend=-1))
        numbers, alignments = numbers[firsts], np.diff(firsts, append=len(numbers))
        mates, pairs, suffixes = np.zeros((3, len(numbers)), np.int64)
        spellings, files = [""], self._starts.searchsorted(numbers, "right") - 1
        for file in self.layouts.keys() & (range(files[0], files[-1] + 1) if len(files) else ()):
            layout, own = self.layouts[file], slice(*files.searchsorted([file, file + 1]))
            records = numbers[own] - self._starts[file]
            is_later = records % 2 if layout.partner == file else 0
            mates[own] = 1 + (layout.first_mate - 1 + is_later) % 2
            pairs[own] = self._starts[min(file, layout.partner)] + records - is_later
            suffixes[own] = len(spellings) - 1 + mates[own]
            spellings += (layout.separator and f"{layout.separator}{mate}" for mate in (1, 2))
        single = mates == 0
        columns = pa.array(mates, mask=single), pa.array(pairs, mask=single), pa.array(spellings).take(suffixes)
        return pa.record_batch([numbers, alignments, *columns], schema=QUERIES.schema)


class QueryJoiner:
    """A query's alignments may be cut between tasks or shards, each of which has a row for it."""

    def __init__(self, emit: Emit) -> None:
        self._emit, self._last = emit, pa.RecordBatch.from_pylist([], QUERIES.schema)

    def add(self, rows: pa.RecordBatch) -> None:
        if not len(rows):
            return
        if len(self._last) and self._last["number"][0] == rows["number"][0]:
            alignments = rows["alignments"].to_numpy().copy()
            alignments[0] += self._last["alignments"][0].as_py()
            rows = rows.set_column(QUERIES.schema.get_field_index("alignments"), "alignments", pa.array(alignments))
        else:
            self.finish()
        self._emit(QUERIES.name, rows[:-1])
        self._last = rows[-1:]

    def finish(self) -> None:
        self._emit(QUERIES.name, self._last)
