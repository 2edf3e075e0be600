"""What SAM and PAF need of a result. Any kind whose tables have these names and columns can offer them.

alignments   query, target, their _start, _end and _length, strand, score, and a cigar of =, X, I and D
letters      for SAM's SEQ and QUAL: query and qualities, a row for each alignment
queries      for SAM's mates and secondary lines: alignments, mate, pair and suffix, a row for each query
"""

from functools import reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workers.engine.output.text import text_bytes, text_offsets

ALIGNMENTS, LETTERS, QUERIES = "alignments", "letters", "queries"
NO_MAPPING_QUALITY = "255"
EDITS = b"XID"


def is_unmapped(rows: pa.RecordBatch) -> pa.Array:
    return pc.or_(*(pc.greater_equal(rows[f"{side}_start"], rows[f"{side}_end"]) for side in ("query", "target")))


def count_columns(cigars: pa.Array, operations: bytes) -> pa.Array:
    """Each CIGAR's columns of some operations. It adds up their lengths' units, then their tens, and so on."""
    text = np.frombuffer(text_bytes(cigars) + b"\0", np.uint8)  # so that even an empty CIGAR starts at a byte
    offsets, digits = text_offsets(cigars), text - ord("0")
    is_digit, is_counted = digits < 10, reduce(np.logical_or, (text == each for each in operations))
    columns, weight = np.zeros(len(cigars), np.int64), np.int64(1)
    while (is_counted := np.append(is_counted[1:], False) & is_digit).any():
        columns += weight * np.add.reduceat(digits * is_counted, offsets[:-1] - offsets[0], dtype=np.uint32)
        weight *= 10
    return pa.array(columns * (np.diff(offsets) > 0))


def unless(is_exception: pa.Array, placeholder: str, text: pa.Array) -> pa.Array:
    """Mostly there is none, and then nothing is copied."""
    return pc.if_else(is_exception, placeholder, text) if is_exception.true_count else text
