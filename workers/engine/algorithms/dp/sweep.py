"""The sweep in Numba: a strip's rows are the lanes of a vector, which moves along its antidiagonals.

                  column
    kept row   . . . . d u . .      At step t, lane l is at column t - l, marked x. It takes E from its own last
    lane 0     . . . . l x          step (l), F from the last step of the lane above (u), and the diagonal's H from
    lane 1     . . . . x            the step before that (d). So each step shifts H and F down by a lane, with the
    lane 2     . . . x              kept row above coming in at the top and the one below going out at the bottom.

`interface` gives the recurrence. Cells are `shapes.cell_range`'s, moved down to be signed.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from workers.engine.algorithms.dp import shapes
from workers.engine.algorithms.dp.interface import GLOBAL, LOCAL, MAX_TARGET_CODES, STRIP_ROWS, Scheme
from workers.engine.algorithms.dp.scoring import PAD
from workers.engine.device.arrays import Bytes
from workers.engine.device.jit import compiled, inlined
from workers.engine.device.simd import (
    LANES,
    Vector,
    lane,
    lane_numbers,
    load,
    maximum,
    resize,
    shift_in,
    splat,
    store,
    where_above,
    where_bit,
)

Scores = NDArray[np.int8]

_STAGES = 5
assert STRIP_ROWS == LANES == 1 << _STAGES
_STEP_BYTES = _STAGES * STRIP_ROWS
_DELAYS_START, _DELAYS_END = 16 * _STEP_BYTES, 80 * _STEP_BYTES
PROFILE_BYTES = _DELAYS_END + MAX_TARGET_CODES * STRIP_ROWS
"""The skew's delay lines, and then each target code's scores against a strip."""

SPARE_CELLS = 3 * STRIP_ROWS
"""Before the kept rows, for lanes that are looked at one by one."""
ROW_MARGIN = STRIP_ROWS + 1
"""Columns on either side of a kept row, which lanes reach before they start and after they end."""

NOT_DIAGONAL, NOT_DELETION, DELETION_GOES_ON, INSERTION_GOES_ON = 8, 4, 2, 1
"""A cell's directions: H is above its diagonal's sum; H is above E; the E and the F that leave it extend a gap."""


class Matrix(NamedTuple):
    """One pair's. Its kept rows hold each column's H and the F that leaves it, side by side."""

    query: Bytes
    target: Bytes
    low_diagonal: int
    high_diagonal: int
    block_strips: int
    row_width: int
    floor: int
    zero: int


@inlined
def recurrence(
    diagonal: Vector, deletions: Vector, insertions: Vector, floor: Vector, first_gap: Vector, extend: Vector
) -> tuple[Vector, Vector, Vector, Vector]:
    """From H(i-1, j-1) + s, E(i, j) and F(i, j) to H(i, j), H(i, j) - o - e, E(i, j+1) and F(i+1, j)."""
    cells = maximum(maximum(maximum(diagonal, floor), deletions), insertions)
    opened = cells - first_gap
    return cells, opened, maximum(deletions - extend, opened), maximum(insertions - extend, opened)


@inlined
def column_zero(matrix: Matrix, row: int, origin: int) -> int:
    """Where kept row number `row`, which starts at column `origin`, would have column 0."""
    return SPARE_CELLS + 2 * (row * (matrix.row_width + 2 * ROW_MARGIN) + ROW_MARGIN - origin)


@inlined
def below_block(matrix: Matrix, block: int) -> int:
    """Row 0 is the trace's own."""
    return column_zero(matrix, block + 1, shapes.row_origin(block, matrix.block_strips, matrix.low_diagonal))


@inlined
def border(scheme: Scheme, matrix: Matrix, row: int, column: int) -> int:
    if not matrix.low_diagonal <= column - row <= matrix.high_diagonal:
        return matrix.floor
    return matrix.zero + (shapes.left_border(scheme, row) if row else shapes.top_border(scheme, column))


@inlined
def write_top_border(scheme: Scheme, matrix: Matrix, kept: NDArray[Any], at: int, first: int, last: int) -> None:
    for column in range(first, min(last, matrix.high_diagonal + 1) + 1):
        cell = border(scheme, matrix, 0, column)
        kept[np.uint64(at + 2 * column)] = cell
        kept[np.uint64(at + 2 * column + 1)] = cell - scheme.gap_open - scheme.gap_extend


@inlined
def _delayed(profile: Scores, at: int, stage: int, scores: Vector) -> Vector:
    """Lanes whose number has bit `stage` set get the scores of 2**stage steps ago."""
    store(profile, at + stage * STRIP_ROWS, scores)
    return where_bit(1 << stage, load(profile, at + stage * STRIP_ROWS - (_STEP_BYTES << stage)), scores)


@inlined
def _substitutions(profile: Scores, at: int, code: int) -> Vector:
    """Lane l's score against the target letter of l steps ago, without a gather."""
    scores = _delayed(profile, at, 0, load(profile, _DELAYS_END + code * STRIP_ROWS))
    scores = _delayed(profile, at, 2, _delayed(profile, at, 1, scores))
    return _delayed(profile, at, 4, _delayed(profile, at, 3, scores))


@inlined
def _rewind(profile: Scores) -> None:
    for stage in range(_STAGES):
        for back in range(1, (1 << stage) + 1):
            at = stage * STRIP_ROWS - back * _STEP_BYTES
            store(profile, _DELAYS_START + at, load(profile, _DELAYS_END + at))


@inlined
def _flag(like: NDArray[Any], higher: Vector, lower: Vector, flag: int) -> Vector:
    return where_above(higher, lower, splat(like, flag), splat(like, 0))


@compiled
def sweep_strip(
    scheme: Scheme,
    scores: Scores,
    matrix: Matrix,
    profile: Scores,
    kept: NDArray[Any],
    rows: tuple[int, int],
    columns: tuple[int, int],
    between: tuple[int, int],
    flags: Scores | None,
) -> None:
    """Sweep from the kept row above to the one below, which may be the same.

    `rows` are the one above and the last; `columns`, the one before and the last. `flags` gets each
    step's, from step `columns[0]`. Without, local mode leaves each lane's best cell and its step in
    the second and third vector of `kept`.
    """
    (top, bottom), (above, below), low, high = rows, between, matrix.low_diagonal, matrix.high_diagonal
    first, last, height = max(top + low, columns[0]) + 1, min(bottom + high, columns[1]), bottom - top
    is_local = scheme.mode == LOCAL
    floor, extend = splat(kept, matrix.floor), splat(kept, scheme.gap_extend)
    first_gap, numbers = splat(kept, scheme.gap_open) + extend, lane_numbers(kept)
    for i in range(STRIP_ROWS):
        kept[i] = border(scheme, matrix, top + 1 + i, 0) if first == 1 else matrix.floor
        substitutions = scores[matrix.query[top + i] if i < height else PAD]
        for code in range(len(substitutions)):
            profile[np.uint64(_DELAYS_END + code * STRIP_ROWS + i)] = substitutions[code]

    cells, insertions, best, best_steps = load(kept, 0), floor, floor, floor
    deletions, diagonals = cells - first_gap, shift_in(kept[above + 2 * (first - 1)], cells)
    # Between these steps every lane is inside the matrix and the band.
    inside_from = max(first + STRIP_ROWS - 1, top + low + 2 * STRIP_ROWS - 1)
    inside_to = min(top + high + 1, last) if is_local else top + high + 1
    at = _DELAYS_START
    for step in range(first, last + height):
        if at == _DELAYS_END:
            _rewind(profile)
            at = _DELAYS_START
        diagonal = diagonals + resize(kept, _substitutions(profile, at, matrix.target[np.uint64(step - 1)]))
        at += _STEP_BYTES
        diagonals = shift_in(kept[np.uint64(above + 2 * step)], cells)
        insertions = shift_in(kept[np.uint64(above + 2 * step + 1)], insertions)

        entering = deletions
        cells, opened, deletions, insertions = recurrence(diagonal, entering, insertions, floor, first_gap, extend)

        if flags is not None:
            causes = _flag(kept, cells, diagonal, NOT_DIAGONAL) + _flag(kept, cells, entering, NOT_DELETION)
            gaps = _flag(kept, deletions, opened, DELETION_GOES_ON) + _flag(kept, insertions, opened, INSERTION_GOES_ON)
            store(flags, (step - columns[0]) * STRIP_ROWS, resize(flags, causes + gaps))

        if not inside_from <= step <= inside_to:
            # Put back the lanes outside. The band's edges move half a lane a step.
            first_lane = splat(kept, max((step - top - high) >> 1, step - last, 0))
            last_lane = splat(kept, min((step - top - 1 - low) >> 1, step - first, STRIP_ROWS))
            left = where_above(splat(kept, min(step, STRIP_ROWS)), numbers, floor, load(kept, 0))
            cells = where_above(first_lane, numbers, floor, where_above(numbers, last_lane, left, cells))
            deletions = where_above(numbers, last_lane, cells - first_gap, deletions)
            insertions = where_above(first_lane, numbers, floor, insertions)

        if flags is None and is_local:
            best_steps = where_above(cells, best, splat(kept, step), best_steps)
            best = maximum(cells, best)
        if height == STRIP_ROWS:
            kept[np.uint64(below + 2 * (step - height + 1))] = lane(cells, STRIP_ROWS - 1)
            kept[np.uint64(below + 2 * (step - height + 1) + 1)] = lane(insertions, STRIP_ROWS - 1)
        elif flags is None and not is_local:
            store(kept, STRIP_ROWS, cells)
            kept[np.uint64(below + 2 * (step - height + 1))] = kept[np.uint64(STRIP_ROWS + height - 1)]

    kept[below + 2 * (last + 1)] = kept[below + 2 * (last + 1) + 1] = matrix.floor
    store(kept, STRIP_ROWS, best)
    store(kept, 2 * STRIP_ROWS, best_steps)


@compiled
def sweep(
    scheme: Scheme, scores: Scores, matrix: Matrix, profile: Scores, kept: NDArray[Any], end: tuple[int, int, int]
) -> tuple[int, int, int]:
    """The best of `end` and the matrix's ends, as score, row and column. `kept` sets the cells' width."""
    score, end_row, end_column = end
    rows, columns, below = len(matrix.query), len(matrix.target), below_block(matrix, 0)
    if not (rows and columns):
        return end
    write_top_border(scheme, matrix, kept, below, 0, columns)
    for top in range(0, rows, STRIP_ROWS):
        bottom = min(top + STRIP_ROWS, rows)
        above, below = below, below_block(matrix, top // STRIP_ROWS // matrix.block_strips)
        sweep_strip(scheme, scores, matrix, profile, kept, (top, bottom), (0, columns), (above, below), None)
        for i in range(bottom - top if scheme.mode == LOCAL else 0):
            found, column = kept[STRIP_ROWS + i] - matrix.zero, kept[2 * STRIP_ROWS + i] - i
            if found > score or (found == score > 0 and column < end_column):
                score, end_row, end_column = found, top + 1 + i, column

    if scheme.mode != LOCAL:
        for column in range(columns if scheme.mode == GLOBAL else max(rows + matrix.low_diagonal, 1), columns + 1):
            if kept[below + 2 * column] - matrix.zero > score:
                score, end_row, end_column = kept[below + 2 * column] - matrix.zero, rows, column
    return score, end_row, end_column
