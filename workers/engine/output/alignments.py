"""What SAM and PAF need of a result. Any kind whose tables have these names and columns can offer them.

alignments   query, target, their _start, _end and _length, strand, score, and a cigar of =, X, I and D
letters      for SAM's SEQ and QUAL: query and qualities, a row for each alignment
queries      for SAM's mates and secondary lines: alignments, mate, pair and suffix, a row for each query
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workers.engine.device.arrays import Ints
from workers.engine.output.formats import text_bytes, text_offsets

ALIGNMENTS, LETTERS, QUERIES = "alignments", "letters", "queries"
NO_MAPPING_QUALITY = "255"


def is_unmapped(rows: pa.RecordBatch) -> pa.Array:
    return pc.or_(*(pc.greater_equal(rows[f"{side}_start"], rows[f"{side}_end"]) for side in ("query", "target")))


def count_edits(cigars: pa.Array) -> tuple[pa.Array, pa.Array]:
    """Each CIGAR's columns other than `=`, and its `D` columns."""
    text, offsets = np.frombuffer(text_bytes(cigars), np.uint8), text_offsets(cigars)
    operations = np.flatnonzero(text > ord("="))  # digits come before it in ASCII, and letters after
    lengths = (text[operations - 1] - ord("0")).astype(np.int64)
    longer, place = np.flatnonzero(text[operations - 2] <= ord("9")), 1
    while len(longer):
        lengths[longer] += (text[operations[longer] - 1 - place] - ord("0")) * np.int64(10**place)
        longer, place = longer[text[operations[longer] - 2 - place] <= ord("9")], place + 1
    bounds = operations.searchsorted(offsets - offsets[0])

    def add_up(counted: Ints) -> pa.Array:
        return pa.array(np.diff(np.append(0, counted.cumsum())[bounds]))

    return add_up(lengths), add_up(lengths * (text[operations] == ord("D")))


def unless(is_exception: pa.Array, placeholder: str, text: pa.Array) -> pa.Array:
    """Mostly there is none, and then nothing is copied."""
    return pc.if_else(is_exception, placeholder, text) if is_exception.true_count else text
