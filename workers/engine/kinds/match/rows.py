"""Hits as rows of `matches`.

Most batches have a handful, and each Arrow call costs a turn at the GIL. So a batch gives up only
what it alone knows, as `Found`, and rows are built from many of those at once.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple, TypeVar

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from workers.engine.algorithms.patterns.circles import Text
from workers.engine.algorithms.patterns.hits import Hits, run_starts
from workers.engine.contract.pipeline import Rows
from workers.engine.device.arrays import Ints
from workers.engine.input.batch import split_names
from workers.engine.kinds.match.spec import MATCHES
from workers.engine.output.rows import STRANDS, picked, table_rows

BATCH_ROWS = 1 << 17
_NO_QUALITIES = -1

T = TypeVar("T")


class Found(NamedTuple):
    hits: Hits
    """With records numbered through the file, and positions counted in their record."""
    quality_sums: Ints
    past_origin: Ints
    named_records: Ints
    name_lines: bytes
    """Of the `named_records`, which are those with a hit."""

    @classmethod
    def in_text(cls, text: Text, hits: Hits) -> "Found":
        batch, hits = text.batch, text.own(hits)
        if batch.qualities is None:
            sums = np.full(len(hits.starts), _NO_QUALITIES, np.int64)
        else:
            sums = batch.quality_sums(hits.starts, hits.ends)
        named, origins = hits.records[run_starts(hits.records)], text.origins(hits.records)
        placed = hits._replace(
            records=hits.records + batch.first_record, starts=hits.starts - origins, ends=hits.ends - origins
        )
        return cls(
            placed, sums, text.past_origin(hits), named + batch.first_record, batch.headers_of(named).name_lines()
        )

    def filter(self, keep: NDArray[np.bool_]) -> "Found":
        return self._replace(
            hits=self.hits.take(keep), quality_sums=self.quality_sums[keep], past_origin=self.past_origin[keep]
        )


def in_groups(items: Iterable[Found | T]) -> Iterator[list[Found] | T]:
    """What is not `Found` passes at once."""
    group: list[Found] = []
    size = 0
    for item in items:
        if not isinstance(item, Found):
            yield item
        elif len(item.quality_sums):
            group.append(item)
            size += len(item.quality_sums)
        if size >= BATCH_ROWS:
            yield group
            group, size = [], 0
    if group:
        yield group


def match_rows(
    group: list[Found], signature_names: pa.StringArray, file_name: str, quality_offset: int
) -> tuple[Hits, Iterable[Rows]]:
    hit_parts, sum_parts, past_parts, named_parts, name_lines = zip(*group, strict=True)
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
        "edits": hits.edits,
        "past_origin": np.concatenate(past_parts),
    }
    return hits, table_rows(MATCHES, columns)
