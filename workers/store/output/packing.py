"""Columns of k-mers as they are stored: a struct with a field for each byte of the packed k-mer.

Arrow compresses each field alone, and the first bytes of sorted k-mers hardly change. So they take under half the
room of their text, and a fraction of its time.
"""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from workers.engine.output import kmer_text

_K = b"k"
"""In the metadata of a packed column."""


def packed(batch: pa.RecordBatch, columns: Iterable[str]) -> pa.RecordBatch:
    for number in map(batch.schema.get_field_index, columns):
        k = len(batch[number][0].as_py())
        planes = np.ascontiguousarray(kmer_text.pack(batch[number], k).T)
        column = pa.StructArray.from_arrays([*planes], [str(byte) for byte in range(len(planes))])
        batch = batch.set_column(number, pa.field(batch.field(number).name, column.type, metadata={_K: str(k)}), column)
    return batch


def unpacked(batch: pa.RecordBatch) -> pa.RecordBatch:
    for number, field in enumerate(batch.schema):
        if field.metadata and _K in field.metadata:
            rows = np.stack([plane.to_numpy() for plane in batch[number].flatten()], axis=1)
            batch = batch.set_column(number, field.name, kmer_text.spell(rows, int(field.metadata[_K])))
    return batch
