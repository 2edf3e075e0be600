"""Hits as rows of `matches`.

Most batches have a handful, and each Arrow call costs a turn at the GIL. So a batch gives up only
what it alone knows, as `Found`, and rows are built from many of those at once.
"""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from workers.engine.algorithms.patterns.hits import Hits
from workers.engine.contract.pipeline import Rows
from workers.engine.device.arrays import Ints
from workers.engine.input.batch import split_names
from workers.engine.input.reader import AnyBatch
from workers.engine.kinds.match.spec import MATCHES
from workers.engine.output.rows import STRANDS, picked, table_rows

BATCH_ROWS = 1 << 17
_NO_QUALITIES = -1


class Found(NamedTuple):
    hits: Hits
    """With records numbered through the file, and positions counted in their record."""
    quality_sums: Ints
    named_records: Ints
    name_lines: bytes

    @classmethod
    def in_batch(cls, batch: AnyBatch, hits: Hits) -> "Found":
        if batch.qualities is None:
            sums = np.full(len(hits.starts), _NO_QUALITIES, np.int64)
        else:
            sums = batch.quality_sums(hits.starts, hits.ends)
        named, origins = hits.records[np.diff(hits.records, prepend=-1) != 0], batch.offsets[hits.records]
        placed = hits._replace(
            records=hits.records + batch.first_record, starts=hits.starts - origins, ends=hits.ends - origins
        )
        return cls(placed, sums, named + batch.first_record, batch.headers_of(named).name_lines())

    def filter(self, keep: NDArray[np.bool_]) -> "Found":
        return self._replace(hits=self.hits.take(keep), quality_sums=self.quality_sums[keep])


def in_groups(matches: Iterable[Found]) -> Iterator[list[Found]]:
    group: list[Found] = []
    size = 0
    for found in chain(matches, [None]):
        if found:
            group.append(found)
            size += len(found.quality_sums)
        if group and (size >= BATCH_ROWS or not found):
            yield group
            group, size = [], 0


def match_rows(
    group: list[Found], signature_names: pa.StringArray, file_name: str, quality_offset: int
) -> tuple[Hits, Iterable[Rows]]:
    hit_parts, sum_parts, named_parts, name_lines = zip(*group, strict=True)
    hits, sums = Hits.join(hit_parts), np.concatenate(sum_parts)
    means = (sums / (hits.ends - hits.starts) - quality_offset).round(2)
    columns = {
        "sample": picked(split_names(b"".join(name_lines)), np.concatenate(named_parts).searchsorted(hits.records)),
        "signature": picked(signature_names, hits.queries),
        "strand": STRANDS.take(hits.strands),
        "start": hits.starts,
        "end": hits.ends,
        "mismatches": hits.mismatches,
        "unknown": hits.unknown,
        "mean_quality": pa.nulls(len(sums), pa.float64()) if sums[0] == _NO_QUALITIES else means,
        "file": pa.repeat(file_name, len(sums)),
    }
    return hits, table_rows(MATCHES, columns)
