"""Inter-sequence Smith-Waterman (Rognes 2011): one query against many targets, a target to each lane of a vector.

    lane 0   | target 0         | target 5 ...
    lane 1   | target 1   | target 3         | ...      All lanes are in the same row, so none waits for another.
    lane 2   | target 2   | target 4   | ...
             +-----+-----+-----+-----+-----+-----+      tiles of columns

A strip's antidiagonals ramp up and down, and shift at every step. This sweep does neither, but it needs a query
that many targets share, and it keeps no rows to trace through. It goes down the whole query a tile of columns at a
time, which stays in cache. Between tiles, a free lane takes the next target.
"""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from workers.engine.algorithms.dp import interface as layout
from workers.engine.algorithms.dp.interface import (
    QUERY_LENGTH,
    QUERY_OFFSET,
    TARGET_LENGTH,
    TARGET_OFFSET,
    Results,
    Scheme,
)
from workers.engine.algorithms.dp.scoring import PAD
from workers.engine.algorithms.dp.sweep import Scores, recurrence
from workers.engine.device.arrays import Bytes, Ints
from workers.engine.device.jit import compiled, inlined
from workers.engine.device.simd import (
    LANES,
    Vector,
    any_above,
    load,
    look_up,
    maximum,
    resize,
    splat,
    store,
    where_above,
)

TILE_COLUMNS = 32
MAX_QUERY_LENGTH = 1 << 15
"""Each row takes up to 128 bytes, outside the workspace."""
LEAST_BUSY_LANES = 8
"""With fewer, strips are faster."""
_TILE = TILE_COLUMNS * LANES
_IDLE = -1


class _Lanes(NamedTuple):
    """Each lane's pair, the columns that it has done, and its best cell so far."""

    pair: Results
    done: Results
    best: Results
    best_row: Results
    best_column: Results


def sweep(scheme: Scheme, scores: Scores, queries: Bytes, targets: Bytes, pairs: Ints, results: Results) -> Ints:
    """Fill in the results of the pairs that suit it, in 8-bit cells or else in 16. Returns the others."""
    offsets, rows, columns = pairs[[QUERY_OFFSET, QUERY_LENGTH, TARGET_LENGTH]]
    if scheme.traceback or scheme.mode != layout.LOCAL or scheme.band < layout.NO_BAND:
        return np.arange(len(rows))
    query, is_left = np.unique(offsets, return_inverse=True)[1], np.ones(len(rows), np.bool_)
    table = np.zeros((len(scores), LANES), np.int8)
    table[:, : scores.shape[1]] = scores
    profile = _aligned((len(scores) + 1) * _TILE, np.dtype(np.int8))
    for cell in (np.iinfo(np.int8), np.iinfo(np.int16)):
        # Nothing wraps round until a cell has passed the ceiling.
        zero = cell.min + max(scheme.gap_open + 2 * scheme.gap_extend, -scheme.lowest)
        ceiling = cell.max - scheme.highest
        fits = is_left & (rows <= MAX_QUERY_LENGTH) & (zero < 0)
        own = np.flatnonzero(fits & (LEAST_BUSY_LANES * columns < np.bincount(query, columns * fits)[query]))
        order = own[np.lexsort((-columns[own], query[own]))]
        kept = _aligned(2 * (_TILE + LANES * rows[own].max(initial=0)), cell.dtype)
        lanes = _Lanes(*np.full((len(_Lanes._fields), LANES), _IDLE, np.int32))
        _sweep(scheme, table, queries, targets, pairs, order, (zero, ceiling), profile, kept, lanes, results)
        is_left[own] = results[layout.SCORE, own] > ceiling - zero
    results[:, is_left] = 0
    return np.flatnonzero(is_left)


def _aligned(count: int, dtype: np.dtype[Any]) -> NDArray[Any]:
    """Arrow's buffers start at a cache line, unlike NumPy's, so no vector straddles two."""
    return np.frombuffer(pa.allocate_buffer(count * dtype.itemsize), dtype)


@compiled
def _sweep(
    scheme: Scheme,
    scores: Scores,
    queries: Bytes,
    targets: Bytes,
    pairs: Ints,
    order: Ints,
    limits: tuple[int, int],
    profile: Scores,
    kept: NDArray[Any],
    lanes: _Lanes,
    results: Results,
) -> None:
    """A lane leaves its target at the end, or once a cell has passed the ceiling."""
    zero, ceiling = limits
    taken = busy = offset = rows = 0
    while taken < len(order) or busy:
        if not busy:
            offset, rows = pairs[QUERY_OFFSET, order[taken]], pairs[QUERY_LENGTH, order[taken]]
        for lane in range(LANES):
            if lanes.pair[lane] != _IDLE:
                continue
            if taken < len(order) and pairs[QUERY_OFFSET, order[taken]] == offset:
                lanes.pair[lane], lanes.best[lane], taken, busy = order[taken], zero, taken + 1, busy + 1
                lanes.done[lane] = lanes.best_row[lane] = lanes.best_column[lane] = 0
                kept[2 * _TILE + lane : 2 * (_TILE + LANES * rows) : LANES] = zero
            else:
                lanes.best[lane] = ceiling + scheme.highest  # which its stale cells will not beat
        _fill_profile(scores, targets, pairs, lanes, profile)
        _sweep_tile(scheme, queries[offset:][:rows], zero, profile, kept, lanes)
        for lane, pair in enumerate(lanes.pair):
            lanes.done[lane] += TILE_COLUMNS
            if pair != _IDLE and (lanes.done[lane] >= pairs[TARGET_LENGTH, pair] or lanes.best[lane] > ceiling):
                results[layout.SCORE, pair] = lanes.best[lane] - zero
                results[layout.QUERY_END, pair] = lanes.best_row[lane]
                results[layout.TARGET_END, pair] = lanes.best_column[lane]
                lanes.pair[lane], busy = _IDLE, busy - 1


@inlined
def _fill_profile(scores: Scores, targets: Bytes, pairs: Ints, lanes: _Lanes, profile: Scores) -> None:
    """Each query code's scores against the tile's letters, which come after them."""
    letters = profile[len(scores) * _TILE :]
    letters[:] = PAD
    for lane, pair in enumerate(lanes.pair):
        if pair != _IDLE:
            target = targets[pairs[TARGET_OFFSET, pair] :][lanes.done[lane] : pairs[TARGET_LENGTH, pair]]
            for j in range(min(len(target), TILE_COLUMNS)):
                letters[j * LANES + lane] = target[j]
    for code in range(len(scores)):
        against = load(scores, code * LANES)
        for at in range(0, _TILE, LANES):
            store(profile, code * _TILE + at, look_up(against, load(letters, at)))


@inlined
def _sweep_tile(scheme: Scheme, query: Bytes, zero: int, profile: Scores, kept: NDArray[Any], lanes: _Lanes) -> None:
    """`kept` has H and F above each of the tile's columns, and then H and E left of each row."""
    floor, extend = splat(kept, zero), splat(kept, scheme.gap_extend)
    first_gap = splat(kept, scheme.gap_open) + extend
    kept[: 2 * _TILE] = zero
    best, next_corner = resize(kept, load(lanes.best, 0)), floor
    for i in range(len(query)):
        left, own_scores = 2 * (_TILE + i * LANES), query[i] * _TILE
        corner, next_corner, deletions = next_corner, load(kept, left), load(kept, left + LANES)
        cells = highest = floor
        for at in range(0, _TILE, LANES):
            diagonal, corner = corner + resize(kept, load(profile, own_scores + at)), load(kept, 2 * at)
            entering = load(kept, 2 * at + LANES)
            # The recurrence is the same for E and F. The gap that is carried from step to step goes last.
            cells, _, insertions, deletions = recurrence(diagonal, entering, deletions, floor, first_gap, extend)
            store(kept, 2 * at, cells)
            store(kept, 2 * at + LANES, insertions)
            highest = maximum(highest, cells)
        store(kept, left, cells)
        store(kept, left + LANES, deletions)
        if any_above(highest, best - splat(kept, 1)):
            best = maximum(best, highest)
            _note_best(kept, highest, i + 1, lanes)


@inlined
def _note_best(kept: NDArray[Any], highest: Vector, row: int, lanes: _Lanes) -> None:
    """A row's first highest cell wins if it beats the best, or equals it in an earlier column."""
    first, wide = highest, lanes.best
    for j in range(TILE_COLUMNS - 1, -1, -1):
        first = where_above(highest, load(kept, 2 * j * LANES), first, splat(kept, j + 1))
    found, column = resize(wide, highest), load(lanes.done, 0) + resize(wide, first)
    best, best_row, best_column = load(lanes.best, 0), load(lanes.best_row, 0), load(lanes.best_column, 0)
    merit = where_above(best_column, column, found + splat(wide, 1), found)
    store(lanes.best_row, 0, where_above(merit, best, splat(wide, row), best_row))
    store(lanes.best_column, 0, where_above(merit, best, column, best_column))
    store(lanes.best, 0, maximum(found, best))
