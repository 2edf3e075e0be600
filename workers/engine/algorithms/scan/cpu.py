"""The scans in Numba, which `interface` defines.

Without gaps, diagonals are independent, so each lane of a vector follows one. A query profile has each target
code's scores against the whole query, and a step is one unaligned load from it, an addition and a maximum.
"""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from workers.engine.algorithms.dp.aligner import Aligner, Spans
from workers.engine.algorithms.dp.scoring import PAD, Scoring
from workers.engine.algorithms.dp.sweep import Scores
from workers.engine.algorithms.scan.interface import (
    FILTER,
    GAPLESS_CEILING,
    GAPPED,
    GAPPED_CEILING,
    Queries,
    filter_codes,
    filter_scores,
)
from workers.engine.device import Device
from workers.engine.device.arrays import Bytes, Ints
from workers.engine.device.jit import compiled, inlined
from workers.engine.device.simd import LANES, Vector, any_above, load, maximum, resize, splat, store

TASK_CELLS = 1 << 28
_DIAGONALS = 2 * LANES


def lay_out(_device: Device, scan: int, scoring: Scoring, targets: Spans) -> tuple[Any, ...]:
    return (filter_codes(scoring.codes)[targets.codes],) if scan == FILTER else ()


def scan(
    aligner: Aligner, scan: int, scoring: Scoring, queries: Queries, targets: Spans, layout: tuple[Any, ...]
) -> NDArray[np.int32]:
    shape = len(queries.lengths), len(targets.lengths)
    if scan == GAPPED:
        # The aligner's own sweep is the fastest that the CPU has, so every pair is left to it.
        return np.full(shape, GAPPED_CEILING, np.int32)
    scores, through = np.empty(shape, np.int32), targets.lengths.cumsum()
    table, codes = (filter_scores(scoring), layout[0]) if scan == FILTER else (scoring.scores, targets.codes)

    step = 2 if scan == FILTER else 1

    def scan_some(task: tuple[int, int, int]) -> None:
        query, start, end = task
        letters = queries.codes[queries.offsets[query] :][: queries.lengths[query]]
        profile = np.ascontiguousarray(table[np.pad(letters, _DIAGONALS + 1, constant_values=PAD)].T)
        own, places = np.arange(start, end), np.empty(targets.lengths[start:end].max() + 1, np.int64)
        for cell in (np.iinfo(np.int8), np.iinfo(np.int16)):
            # Nothing wraps round until a cell has passed the ceiling. Such targets go again, in wider cells.
            zero = cell.min - step * int(table.min())
            ceiling = min(cell.max - step * int(table.max()), zero + GAPLESS_CEILING)
            spans, found = (targets.offsets[own], targets.lengths[own]), np.empty(len(own), np.int32)
            _scan(profile, step, codes, *spans, (zero, ceiling), places, np.empty(LANES, cell.dtype), found)
            scores[query, own], own = found, own[found > ceiling - zero]

    def cuts(query: int) -> list[int]:
        letters = max(TASK_CELLS // (int(queries.lengths[query]) + LANES), 1)
        return [0, *(np.flatnonzero(np.diff(through // letters)) + 1).tolist(), len(through)]

    tasks = ((query, *span) for query in range(len(scores)) for span in pairwise(cuts(query)))
    list(aligner.device.map(scan_some, tasks))
    return scores


@compiled
def _scan(
    profile: Scores,
    step: int,
    codes: Bytes,
    offsets: Ints,
    lengths: Ints,
    limits: tuple[int, int],
    places: Ints,
    cells: NDArray[Any],
    scores: NDArray[np.int32],
) -> None:
    """Each lane follows a diagonal, and two vectors go at once, as each step waits for the last.

    `profile` has a row for each target code, with pads at both ends. `cells` sets the lanes' width.
    """
    (zero, ceiling), width = limits, profile.shape[1]
    floor = splat(cells, zero)
    for target, length in enumerate(lengths):
        for column, code in enumerate(codes[offsets[target] :][: length + 1]):  # the terminator completes a pair
            places[column] = code * width + column
        best = floor
        for diagonal in range(_DIAGONALS - length, width - _DIAGONALS, _DIAGONALS):
            upper = lower = floor
            for column in range(max(1 - diagonal, 0) & -step, min(width - _DIAGONALS - diagonal, length), step):
                upper, lower = _add(profile, diagonal + places[np.uint64(column)], cells, upper, lower)
                if step == 2:
                    upper, lower = _add(profile, diagonal + places[np.uint64(column + 1)], cells, upper, lower)
                upper, lower = maximum(upper, floor), maximum(lower, floor)
                best = maximum(best, maximum(upper, lower))
            if any_above(best, splat(cells, ceiling)):
                break
        store(cells, 0, best)
        scores[target] = min(max(cells) - zero, GAPLESS_CEILING)


@inlined
def _add(profile: Scores, at: int, like: NDArray[Any], upper: Vector, lower: Vector) -> tuple[Vector, Vector]:
    return upper + resize(like, load(profile, at)), lower + resize(like, load(profile, at + LANES))
