"""`sweep.cu` for the CPU, with a vector's lanes in place of a warp's."""

from typing import NamedTuple

import numpy as np
from numba import int64, uint64
from numpy.typing import NDArray

from workers.engine.algorithms.seeds.interface import LENGTH, QUERY, TARGET
from workers.engine.algorithms.seeds.scoring import CLASS_BITS, UNKNOWN
from workers.engine.algorithms.ydrop.interface import (
    BY_GAP,
    COLUMNS_LEFT,
    DROPPED,
    E_EXTENDS,
    F_EXTENDS,
    FROM_ABOVE,
    LANE_ROWS,
    LANES,
    ROWS_LEFT,
    STEP,
    STRIP_ROWS,
    ZERO,
    PairWords,
    Scores,
    TileRules,
)
from workers.engine.algorithms.ydrop.pairs import WORD_PAIRS, pair_key
from workers.engine.device.arrays import Bytes, Ints
from workers.engine.device.jit import compiled, inlined
from workers.engine.device.simd import (
    any_above,
    lane,
    lane_numbers,
    load,
    maximum,
    resize,
    shift_in,
    splat,
    store,
    where_above,
)

Cells = NDArray[np.int32]

_H, _E, _BEST, _BEST_STEP, _SCORES = range(0, 5 * STRIP_ROWS, STRIP_ROWS)
"""Where `Scratch.lanes` has a vector for each of a lane's rows. Scores follow for each class of the query's base."""
_NEVER = 2**31 - 1


class Scratch(NamedTuple):
    lanes: Cells
    edge: Cells
    """For each column, H above the strip and the F that leaves it."""
    taken: NDArray[np.int8]
    directions: NDArray[np.int8]
    """By step, then by row of a lane, then by lane; for the second, in each strip."""
    firsts: Ints

    @staticmethod
    def size(rules: TileRules) -> int:
        return rules.strips * (rules.width + LANES) * STRIP_ROWS

    @classmethod
    def around(cls, directions: Bytes, rules: TileRules) -> "Scratch":
        steps = rules.width + LANES
        return cls(
            np.empty(_SCORES + (UNKNOWN + 1) * STRIP_ROWS, np.int32),
            np.empty((steps, 2), np.int32),
            np.zeros(steps * STRIP_ROWS, np.int8),
            directions[: cls.size(rules)].view(np.int8),
            np.empty(rules.strips, np.int64),
        )


@compiled
def extend_tiles(
    target: Bytes,
    query: Bytes,
    origins: Ints,
    rules: TileRules,
    taken: PairWords,
    scratch: Scratch,
    runs: Cells,
    outcomes: Ints,
) -> None:
    for tile in range(len(origins)):
        outcomes[tile, 0], outcomes[tile, 1] = _extend(target, query, origins[tile], rules, taken, scratch, runs[tile])


@inlined
def _extend(
    target: Bytes, query: Bytes, origin: Ints, rules: TileRules, taken: PairWords, scratch: Scratch, runs: Cells
) -> tuple[int, int]:
    edge, lanes = scratch.edge, scratch.lanes
    zero = int64(0)  # a literal would have each helper compiled twice
    start, end = zero, 1 + min(max(rules.ydrop - rules.gap_open, 0) // rules.gap_extend, origin[COLUMNS_LEFT])
    for column in range(end):
        edge[column, 0] = ZERO - (rules.gap_open + column * rules.gap_extend if column else 0)
        edge[column, 1] = edge[column, 0] - rules.gap_open - rules.gap_extend
    best, best_row, best_column, first = zero + ZERO, zero, zero, zero
    for strip in range(min(rules.strips, -(-origin[ROWS_LEFT] // STRIP_ROWS))):
        scratch.firsts[strip], columns = first, min(rules.width, origin[COLUMNS_LEFT] + 1 - first)
        _load_rows(target, origin, rules.scores, strip, lanes)
        _flip_taken(origin, strip, first, columns, taken, scratch.taken)
        filled = _sweep(query, origin, rules, scratch, strip, columns, start, end, best)
        _flip_taken(origin, strip, first, columns, taken, scratch.taken)
        for row in range(STRIP_ROWS):
            if lanes[_BEST + _slot(row)] > best:
                best, best_row = lanes[_BEST + _slot(row)], strip * STRIP_ROWS + row + 1
                best_column = first + lanes[_BEST_STEP + _slot(row)] - row // LANE_ROWS
        start, end = 0, 0
        for at in range(filled):
            if edge[at, 0] >= best - rules.ydrop:
                start, end = start if end else at, at + 1
        first += start
        if not end:
            break
    return _trace(rules, scratch, best_row, best_column, runs), int64(end > 0)


@inlined
def _slot(row: int) -> int:
    return row % LANE_ROWS * LANES + row // LANE_ROWS


@inlined
def _load_rows(target: Bytes, origin: Ints, scores: Scores, strip: int, lanes: Cells) -> None:
    for row in range(STRIP_ROWS):
        away, slot = strip * STRIP_ROWS + row + 1, _slot(row)
        base = target[origin[TARGET] + origin[STEP] * away] & CLASS_BITS if away <= origin[ROWS_LEFT] else UNKNOWN
        lanes[_H + slot] = lanes[_E + slot] = lanes[_BEST + slot] = DROPPED
        for other in range(UNKNOWN + 1):
            lanes[_SCORES + other * STRIP_ROWS + slot] = scores[base, other]


@compiled
def _flip_taken(origin: Ints, strip: int, first: int, columns: int, taken: PairWords, marks: NDArray[np.int8]) -> None:
    step, keys = origin[STEP], taken.keys
    for row in range(min(STRIP_ROWS, origin[ROWS_LEFT] - strip * STRIP_ROWS) if len(keys) else 0):
        position = origin[TARGET] + step * (strip * STRIP_ROWS + row + 1)
        origin_key = pair_key(position, origin[QUERY])
        least, at, high = origin_key + (first if step > 0 else 1 - first - columns), 0, len(keys)
        while at < high:
            middle = (at + high) // 2
            at, high = (middle + 1, high) if int64(keys[middle]) < least else (at, middle)
        while at < len(keys) and int64(keys[at]) < least + columns:
            when = step * (int64(keys[at]) - origin_key) - first + row // LANE_ROWS
            marks[when * STRIP_ROWS + _slot(row)] ^= int64(taken.words[at]) >> position % WORD_PAIRS & 1
            at += 1


@compiled
def _sweep(
    query: Bytes,
    origin: Ints,
    rules: TileRules,
    scratch: Scratch,
    strip: int,
    columns: int,
    start: int,
    end: int,
    best: int,
) -> int:
    """Returns how many columns it has put in the edge."""
    lanes, edge, steps, first = scratch.lanes, scratch.edge, rules.width + LANES, scratch.firsts[strip]
    zero, dropped, ydrop = splat(lanes, 0), splat(lanes, DROPPED), splat(lanes, rules.ydrop)
    first_gap, extend = splat(lanes, rules.gap_open + rules.gap_extend), splat(lanes, rules.gap_extend)
    corner, f, bases, peak = dropped, dropped, zero, splat(lanes, best)
    for at in range(steps):
        is_inside, diagonal, now = start + at < end, corner, splat(lanes, at)
        corner = shift_in(edge[start + at, 0] if is_inside else DROPPED, load(lanes, _H + STRIP_ROWS - LANES))
        f = shift_in(edge[start + at, 1] if is_inside else DROPPED, f)
        bases = shift_in(
            query[origin[QUERY] + origin[STEP] * min(first + at, origin[COLUMNS_LEFT])] & CLASS_BITS, bases
        )
        peak = maximum(peak, shift_in(best, peak))
        least = where_above(lane_numbers(lanes), splat(lanes, at - columns), peak - ydrop, splat(lanes, _NEVER))
        live = corner
        for row in range(0, STRIP_ROWS, LANES):
            score = load(lanes, _SCORES + row)
            for base in range(UNKNOWN):
                score = where_above(
                    bases, splat(lanes, base), load(lanes, _SCORES + (base + 1) * STRIP_ROWS + row), score
                )
            is_taken = resize(lanes, load(scratch.taken, at * STRIP_ROWS + row))
            paired, e = where_above(is_taken, zero, zero, diagonal + score), load(lanes, _E + row)
            highest = maximum(paired, maximum(e, f))
            cell = where_above(least, highest, dropped, highest)
            opened = cell - first_gap
            bits = where_above(highest, paired, splat(lanes, BY_GAP), zero)
            bits = bits + where_above(f, e, splat(lanes, FROM_ABOVE), zero)
            e, f = maximum(e - extend, opened), maximum(f - extend, opened)
            bits = bits + where_above(e, opened, splat(lanes, E_EXTENDS), zero)
            bits = bits + where_above(f, opened, splat(lanes, F_EXTENDS), zero)
            store(scratch.directions, (strip * steps + at) * STRIP_ROWS + row, resize(scratch.directions, bits))
            diagonal, row_best = load(lanes, _H + row), load(lanes, _BEST + row)
            store(lanes, _H + row, cell)
            store(lanes, _E + row, e)
            store(lanes, _BEST_STEP + row, where_above(cell, row_best, now, load(lanes, _BEST_STEP + row)))
            store(lanes, _BEST + row, maximum(cell, row_best))
            live = maximum(live, cell)
        peak = maximum(peak, live)
        if at >= LANES - 1:
            edge[at - LANES + 1, 0], edge[at - LANES + 1, 1] = lanes[_H + STRIP_ROWS - 1], lane(f, LANES - 1)
        if not is_inside and not any_above(live, dropped):
            return at - LANES + 2
    return steps - LANES + 1


@compiled
def _trace(rules: TileRules, scratch: Scratch, row: int, column: int, runs: Cells) -> int:
    count = 0
    while row > 0:
        length, directions = 0, _directions_at(rules, scratch, row, column)
        if not directions & BY_GAP:
            while not _directions_at(rules, scratch, row, column) & BY_GAP:
                row, column, length = row - 1, column - 1, length + 1
            runs[count, TARGET], runs[count, QUERY], runs[count, LENGTH] = row + 1, column + 1, length
            count += 1
        elif directions & FROM_ABOVE:
            row -= 1
            while _directions_at(rules, scratch, row, column) & F_EXTENDS:
                row -= 1
        else:
            column -= 1
            while _directions_at(rules, scratch, row, column) & E_EXTENDS:
                column -= 1
    return count


@inlined
def _directions_at(rules: TileRules, scratch: Scratch, row: int, column: int) -> int:
    if row < 1:
        return BY_GAP
    strip, own = divmod(uint64(row - 1), uint64(STRIP_ROWS))
    at = int64(strip) * (rules.width + LANES) + column - scratch.firsts[strip] + int64(own) // LANE_ROWS
    directions: int = scratch.directions[at * STRIP_ROWS + _slot(int64(own))]
    return directions
