"""Alignments as the rows of `align`'s tables."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workers.engine.algorithms.dp import interface as layout
from workers.engine.algorithms.dp.aligner import Alignments
from workers.engine.algorithms.dp.interface import GLOBAL, LOCAL
from workers.engine.contract.pipeline import Rows
from workers.engine.device.arrays import Bytes, Ints
from workers.engine.device.jit import compiled
from workers.engine.input.alphabets import COMPLEMENTS, UPPER_CASE
from workers.engine.input.qualities import DEFAULT_OFFSET
from workers.engine.kinds.align.sides import Side
from workers.engine.kinds.align.spec import ALIGNMENTS, LETTERS
from workers.engine.output.rows import STRANDS, picked, table_rows
from workers.engine.output.text import strings


def alignment_rows(
    mode: int, queries: tuple[Side, Ints], targets: tuple[Side, Ints], found: Alignments, reverse: Ints
) -> Iterable[Rows]:
    results, size = found.results.astype(np.int64), len(reverse)
    (query_side, query), (target_side, target) = queries, targets
    query_lengths, unknown = query_side.lengths[query], pa.nulls(size, pa.int64())
    query_start: Any
    query_end: Any = results[layout.QUERY_END]
    if found.cigars is None:
        query_start = unknown if mode == LOCAL else np.zeros(size, np.int64)
        target_start = query_start if mode == GLOBAL else unknown
        identity = pa.nulls(size, pa.float64())
    else:
        query_start, target_start = results[layout.QUERY_START], results[layout.TARGET_START]
        identity = (results[layout.MATCHES] / results[layout.COLUMNS].clip(1)).round(6)
    if reverse.any():
        query_start, query_end = (
            pc.if_else(reverse > 0, pc.subtract(query_lengths, mirrored), own)
            for own, mirrored in ((query_start, query_end), (query_end, query_start))
        )
    columns = {
        "query": picked(query_side.names, query),
        "target": picked(target_side.names, target),
        "score": results[layout.SCORE],
        "strand": STRANDS.take(reverse),
        "query_start": query_start,
        "query_end": query_end,
        "target_start": target_start,
        "target_end": results[layout.TARGET_END],
        "identity": identity,
        "cigar": pa.nulls(size, pa.string()) if found.cigars is None else found.cigars,
        "query_length": query_lengths,
        "target_length": target_side.lengths[target],
    }
    return table_rows(ALIGNMENTS, columns)


def letter_rows(
    queries: tuple[Side, Ints], targets: tuple[Side, Ints], found: Alignments, reverse: Ints, quality_offset: int
) -> pa.RecordBatch:
    (query_side, query), (target_side, target) = queries, targets
    starts, lengths = query_side.offsets[query], query_side.lengths[query]
    phred_33 = (np.arange(256) - quality_offset + DEFAULT_OFFSET).clip(DEFAULT_OFFSET).astype(np.uint8)
    quality_lengths = lengths * (query_side.qualities[starts] > 0)

    target_ends = found.results[layout.TARGET_END].astype(np.int64)
    target_starts = target_ends if found.cigars is None else found.results[layout.TARGET_START]
    columns = [
        _strings(query_side.letters, starts, lengths, reverse, (UPPER_CASE, COMPLEMENTS)),
        _strings(query_side.qualities, starts, quality_lengths, reverse, (phred_33, phred_33)),
        _strings(
            target_side.letters,
            target_side.offsets[target] + target_starts,
            target_ends - target_starts,
            np.zeros_like(reverse),
            (UPPER_CASE, UPPER_CASE),
        ),
    ]
    return pa.record_batch(columns, schema=LETTERS.schema)


def _strings(text: Bytes, starts: Ints, lengths: Ints, reverse: Ints, spellings: tuple[Bytes, Bytes]) -> pa.StringArray:
    offsets = np.append(0, lengths.cumsum())
    joined = np.empty(offsets[-1], np.uint8)
    _copy(text, starts, offsets, reverse, spellings, joined)
    return strings(joined, offsets)


@compiled
def _copy(
    text: Bytes, starts: Ints, offsets: Ints, reverse: Ints, spellings: tuple[Bytes, Bytes], joined: Bytes
) -> None:
    for i in range(len(starts)):
        out, spelling = joined[offsets[i] : offsets[i + 1]], spellings[reverse[i]]
        source = text[starts[i] : starts[i] + len(out)]
        for at in range(len(out)):
            out[at] = spelling[source[len(out) - 1 - at if reverse[i] else at]]
