"""A column of k-mers as it is stored: a struct with a field for each four bases.

A byte has two bits a base (A 0, C 1, G 2, T 3), the first base highest. Arrow compresses each field alone, and the
first bytes of sorted k-mers hardly change. So they take under half the room of their text, and a fraction of its time.
"""

from itertools import product

import numpy as np
import pyarrow as pa

from workers.engine.device.arrays import Words

_BYTE_BASES = 4
_LETTERS = np.array([*product(b"ACGT", repeat=_BYTE_BASES)], np.uint8).view("<u4").ravel()
"""The four of each byte, as one word."""
_K = b"k"
"""In the metadata of a packed column."""


def packed_column(name: str, keys: Words, k: int) -> tuple[pa.Field, pa.StructArray]:
    """From keys as `algorithms/kmers` lays them out. It makes few calls, since each is a turn at the GIL."""
    words, rows = keys.shape
    highest_first = keys.view(np.uint8).reshape(words, rows, -1)[..., ::-1]
    planes = np.ascontiguousarray(highest_first.transpose(0, 2, 1)).reshape(-1, rows)[: -(-k // _BYTE_BASES)]
    fields = [pa.Array.from_buffers(pa.uint8(), rows, [None, pa.py_buffer(plane)]) for plane in planes]
    column = pa.StructArray.from_arrays(fields, [str(byte) for byte in range(len(fields))])
    return pa.field(name, column.type, metadata={_K: str(k)}), column


def unpacked(batch: pa.RecordBatch) -> pa.RecordBatch:
    """With any packed column as text."""
    for number, k in _packed_columns(batch):
        rows = np.stack([plane.to_numpy() for plane in batch[number].flatten()], axis=1)
        letters = np.ascontiguousarray(_LETTERS.take(rows).view(np.uint8)[:, :k])
        offsets = np.arange(0, letters.size + 1, k, dtype=np.int32)
        text = pa.StringArray.from_buffers(len(rows), pa.py_buffer(offsets), pa.py_buffer(letters))
        batch = batch.set_column(number, batch.field(number).name, text)
    return batch


def unpacked_bytes(batch: pa.RecordBatch) -> int:
    """About what it will take once it is unpacked."""
    return int(batch.nbytes) + len(batch) * sum(k for _, k in _packed_columns(batch))


def _packed_columns(batch: pa.RecordBatch) -> list[tuple[int, int]]:
    """The number of each, and its k."""
    notes = (field.metadata or {} for field in batch.schema)
    return [(number, int(note[_K])) for number, note in enumerate(notes) if _K in note]
