"""Columns as the rows of a kind's table."""

from collections.abc import Iterable, Mapping
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from workers.engine.contract.pipeline import Rows
from workers.engine.contract.spec import Table
from workers.engine.device.arrays import Ints

STRANDS = pa.array(["+", "-"])
BATCH_TEXT = 1 << 26
"""Of names in one batch. Arrow's own limit on a column is 2 GiB."""


def picked(texts: pa.StringArray, places: Ints) -> pa.DictionaryArray:
    """As `texts.take(places)`, but left for `table_rows` to spell out: a long name may stand in very many rows."""
    return pa.DictionaryArray.from_arrays(places, texts, safe=False)


def table_rows(table: Table, columns: Mapping[str, Any] | pa.RecordBatch) -> Iterable[Rows]:
    """One batch, made at once. If its names could pass `BATCH_TEXT`, smaller ones, each made when it is asked for."""
    rows = pa.record_batch(columns)
    texts = (column.dictionary for column in rows.columns if pa.types.is_dictionary(column.type))
    widest = sum(pc.max(pc.binary_length(each)).as_py() or 0 for each in texts)
    step = max(BATCH_TEXT // max(widest, 1), 1)
    batches = (Rows(table.name, _as_stored(rows[at : at + step], table.schema)) for at in range(0, len(rows), step))
    return batches if step < len(rows) else list(batches)


def _as_stored(rows: pa.RecordBatch, schema: pa.Schema) -> pa.RecordBatch:
    """Arrow's `cast` would take a turn at the GIL for each column, even one that is right as it is."""
    return pa.RecordBatch.from_arrays(rows.select(schema.names).columns, schema=schema)
