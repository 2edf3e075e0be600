"""What traced alignments are made of: their kinds of column, and their letters."""

from itertools import pairwise

import numpy as np
import pyarrow as pa

from workers.engine.algorithms.dp.aligner import Spans
from workers.engine.algorithms.dp.scoring import IUPAC_LETTERS, PROTEIN_LETTERS
from workers.engine.device import Device
from workers.engine.device.arrays import Bytes, Ints
from workers.engine.device.jit import compiled
from workers.engine.device.spans import positions_in
from workers.engine.output.formats import text_bytes, text_offsets

_ZERO, _NINE, _MATCH, _MISMATCH = b"09=X"
_SPELT_LETTERS = 1 << 20
"""At a time, as each takes an index of 8 bytes."""


def count_columns(cigars: pa.StringArray) -> Ints:
    """Four rows: all columns, matches, mismatches, and the runs of gaps."""
    counts, offsets = np.empty((4, len(cigars)), np.int64), text_offsets(cigars).astype(np.int64)
    _count_columns(np.frombuffer(text_bytes(cigars), np.uint8), offsets - offsets[0], counts)
    return counts


@compiled
def _count_columns(text: Bytes, offsets: Ints, counts: Ints) -> None:
    for cigar in range(len(offsets) - 1):
        run = columns = matches = mismatches = gaps = 0
        for letter in text[offsets[cigar] : offsets[cigar + 1]]:
            if letter <= _NINE:
                run = 10 * run + letter - _ZERO
                continue
            matches, mismatches = matches + run * (letter == _MATCH), mismatches + run * (letter == _MISMATCH)
            columns, gaps, run = columns + run, gaps + (letter != _MATCH and letter != _MISMATCH), 0
        counts[0, cigar], counts[1, cigar], counts[2, cigar], counts[3, cigar] = columns, matches, mismatches, gaps


def spell(device: Device, spans: Spans, of_dna: bool) -> pa.LargeStringArray:
    offsets = np.append(0, spans.lengths.cumsum())
    letters, cuts = np.empty(offsets[-1], np.uint8), np.flatnonzero(np.diff(offsets[1:] // _SPELT_LETTERS)) + 1
    for start, end in pairwise([0, *cuts.tolist(), len(spans.lengths)]):
        places = positions_in(spans.offsets[start:end], spans.lengths[start:end])
        codes = device.download(spans.codes.take(device.upload(places)))
        letters[offsets[start] : offsets[end]] = (IUPAC_LETTERS if of_dna else PROTEIN_LETTERS)[codes]
    return pa.LargeStringArray.from_buffers(len(spans.lengths), pa.py_buffer(offsets), pa.py_buffer(letters))
