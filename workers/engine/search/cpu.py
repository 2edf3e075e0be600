"""The inner loops of `search` in Numba. `kernels` gives the contract."""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from workers.engine.align.aligner import Aligner, Spans
from workers.engine.align.kernels import STRIP_ROWS
from workers.engine.align.lanes import load, maximum, splat, store
from workers.engine.align.scoring import PAD, Scoring
from workers.engine.arrays import Bytes, Ints
from workers.engine.device import Device
from workers.engine.jit import compiled
from workers.engine.search.kernels import (
    FILTER,
    GAPLESS_CEILING,
    GAPPED,
    GAPPED_CEILING,
    Queries,
    filter_codes,
    filter_scores,
)

Cells = NDArray[np.int16]

TASK_CELLS = 1 << 28


def lay_out(device: Device, scan: int, scoring: Scoring, targets: Spans) -> tuple[Any, ...]:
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

    def scan_some(task: tuple[int, int, int]) -> None:
        query, start, end = task
        letters = queries.codes[queries.offsets[query] :][: queries.lengths[query]]
        rows = np.pad(letters, (1, STRIP_ROWS - len(letters) % STRIP_ROWS), constant_values=PAD)
        profile = np.ascontiguousarray(table[rows].T, np.int16)
        diagonals = np.empty(len(rows) + targets.lengths[start:end].max() + 2 * STRIP_ROWS, np.int16)
        spans = targets.offsets[start:end], targets.lengths[start:end]
        _scan(profile.ravel(), len(rows), scan == FILTER, codes, *spans, diagonals, scores[query, start:end])

    def cuts(query: int) -> list[int]:
        letters = max(TASK_CELLS // (int(queries.lengths[query]) + STRIP_ROWS), 1)
        return [0, *(np.flatnonzero(np.diff(through // letters)) + 1).tolist(), len(through)]

    tasks = ((query, *span) for query in range(len(scores)) for span in pairwise(cuts(query)))
    list(aligner.device.map(scan_some, tasks))
    return scores


@compiled
def _scan(
    profile: Cells,
    width: int,
    in_pairs: bool,
    codes: Bytes,
    offsets: Ints,
    lengths: Ints,
    diagonals: Cells,
    scores: NDArray[np.int32],
) -> None:
    """A diagonal keeps its place in `diagonals`, and the query slides along them.

    `profile` has a row of `width` for each target code, which starts with a pad. A score may wrap
    round, but only after the best has passed the ceiling.
    """
    zero = splat(diagonals, 0)
    for target in range(len(scores)):
        letters, best = codes[offsets[target] :], zero
        for at in range(0, width + lengths[target] + 1, STRIP_ROWS):
            store(diagonals, at, zero)
        for column in range(0, lengths[target], 2 if in_pairs else 1):
            origin, row = lengths[target] - column, letters[column] * width
            if in_pairs:  # the terminator is a last letter's partner
                next_row = letters[column + 1] * width + 1
                for i in range(0, width - 1, STRIP_ROWS):
                    step = load(profile, row + i) + load(profile, next_row + i)
                    cells = maximum(load(diagonals, origin + i) + step, zero)
                    store(diagonals, origin + i, cells)
                    best = maximum(best, cells)
            else:
                for i in range(0, width - 1, STRIP_ROWS):
                    cells = maximum(load(diagonals, origin + i) + load(profile, row + 1 + i), zero)
                    store(diagonals, origin + i, cells)
                    best = maximum(best, cells)
        store(diagonals, 0, best)
        scores[target] = 0
        for i in range(STRIP_ROWS):
            scores[target] = max(scores[target], min(diagonals[i], GAPLESS_CEILING))
