"""Local scores of one query against many short targets at once, a target to a lane.

A strip's antidiagonals ramp up and down, and shift at every step. This sweep does neither, but it
needs a query that many targets share, and it keeps no rows to trace through.
"""

import numpy as np
from numpy.typing import NDArray

from workers.engine.align import kernels as layout
from workers.engine.align.kernels import STRIP_ROWS, Results, Scheme
from workers.engine.align.lanes import load, maximum, splat, store, where_above
from workers.engine.align.scoring import PAD
from workers.engine.align.sweep import Scores, recurrence
from workers.engine.arrays import Bytes, Ints
from workers.engine.jit import compiled

LANES = STRIP_ROWS
MAX_LENGTH = 4096
"""Longer pairs gain little, and a column of them would leave the cache."""
_MAX_SCORE = 32_000

Cells = NDArray[np.int16]


def sweep_abreast(
    scheme: Scheme, scores: Scores, queries: Bytes, targets: Bytes, pairs: Ints, results: Results
) -> Ints:
    """Fill in the results of the pairs that suit it. Returns the others."""
    offsets, rows, columns = pairs[[layout.QUERY_OFFSET, layout.QUERY_LENGTH, layout.TARGET_LENGTH]]
    if scheme.traceback or scheme.mode != layout.LOCAL or scheme.band < layout.NO_BAND or scheme.gap_open > _MAX_SCORE:
        return np.arange(len(rows))
    _, query, sharers = np.unique(offsets, return_inverse=True, return_counts=True)
    fits = (np.maximum(rows, columns) <= MAX_LENGTH) & (scheme.highest * np.minimum(rows, columns) <= _MAX_SCORE)
    suits = fits & (sharers[query] >= LANES)
    if len(own := np.flatnonzero(suits)):
        order = own[np.lexsort((columns[own], query[own]))]
        profile, column = (np.empty(LANES * size, np.int16) for size in (len(scores) + 1, 2 * rows[own].max() + 3))
        _sweep_all(scheme, scores, queries, targets, pairs, order, profile, column, results)
    return np.flatnonzero(~suits)


@compiled
def _sweep_all(
    scheme: Scheme,
    scores: Scores,
    queries: Bytes,
    targets: Bytes,
    pairs: Ints,
    order: Ints,
    profile: Cells,
    column: Cells,
    results: Results,
) -> None:
    """`profile` has each query code's scores, then the lanes' letters. `column` has each row's cells and deletions."""
    zero, one = splat(column, 0), splat(column, 1)
    first_gap, extend = splat(column, scheme.gap_open + scheme.gap_extend), splat(column, scheme.gap_extend)
    start, letters = 0, profile[len(scores) * LANES :]
    letters[:] = PAD
    while start < len(order):
        offset, end = pairs[layout.QUERY_OFFSET, order[start]], start + 1
        while end < min(start + LANES, len(order)) and pairs[layout.QUERY_OFFSET, order[end]] == offset:
            end += 1
        own, query = order[start:end], queries[offset:][: pairs[layout.QUERY_LENGTH, order[start]]]
        column[: 2 * LANES * len(query)] = 0
        best = best_rows = best_columns = zero
        for j in range(pairs[layout.TARGET_LENGTH, own[-1]]):
            for lane in range(len(own)):
                is_inside = j < pairs[layout.TARGET_LENGTH, own[lane]]
                letters[lane] = targets[pairs[layout.TARGET_OFFSET, own[lane]] + j] if is_inside else PAD
            for code in range(len(scores)):
                against, own_profile = scores[code], profile[code * LANES :]
                for lane in range(LANES):
                    own_profile[lane] = against[np.uint16(letters[lane])]
            corner = insertions = row = zero
            before = best
            for i in range(len(query)):
                diagonal, corner = corner + load(profile, query[i] * LANES), load(column, 2 * LANES * i)
                entering = load(column, 2 * LANES * i + LANES)
                cells, _, deletions, insertions = recurrence(diagonal, entering, insertions, zero, first_gap, extend)
                store(column, 2 * LANES * i, cells)
                store(column, 2 * LANES * i + LANES, deletions)
                row = row + one
                best, best_rows = maximum(best, cells), where_above(cells, best, row, best_rows)
            best_columns = where_above(best, before, splat(column, j + 1), best_columns)

        store(column, layout.SCORE * LANES, best)
        store(column, layout.QUERY_END * LANES, best_rows)
        store(column, layout.TARGET_END * LANES, best_columns)
        for field in range(layout.SWEEP_ROWS):
            for lane in range(len(own)):
                results[field, own[lane]] = column[field * LANES + lane]
        start = end
