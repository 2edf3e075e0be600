"""The sweep in Numba: a strip's rows are the lanes of a vector, which moves along its antidiagonals.

At step t, lane l is at column t - l. Cells are `shapes.cell_range`'s, moved down to be signed.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from workers.engine.align import shapes
from workers.engine.align.kernels import GLOBAL, LOCAL, STRIP_ROWS, Scheme
from workers.engine.align.lanes import (
    Vector,
    lane,
    load,
    maximum,
    shift_in,
    splat,
    store,
    where_above,
    where_bit,
    widen,
)
from workers.engine.align.scoring import PAD
from workers.engine.arrays import Bytes
from workers.engine.jit import compiled, inlined

Scores = NDArray[np.int8]

_SKEW_STAGES = 5
_DELAY_BYTES = _SKEW_STAGES * STRIP_ROWS * STRIP_ROWS
PROFILE_BYTES = _DELAY_BYTES + 32 * STRIP_ROWS
"""The skew's delay lines, and then each target code's scores against a strip."""
SPARE_CELLS = 3 * STRIP_ROWS
"""Before the kept rows, for lanes that are looked at one by one."""


class Matrix(NamedTuple):
    """One pair's. Its kept rows hold each column's cell and the insertion that leaves it, side by side."""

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
    diagonal: Vector, deletion: Vector, insertion: Vector, floor: Vector, first_gap: Vector, extend: Vector
) -> tuple[Vector, Vector, Vector]:
    """Gotoh's: a cell, and the gaps that leave it. `diagonal` includes the substitution."""
    cell = maximum(maximum(maximum(diagonal, floor), deletion), insertion)
    opened = cell - first_gap
    return cell, maximum(deletion - extend, opened), maximum(insertion - extend, opened)


@inlined
def column_zero(matrix: Matrix, block: int) -> int:
    """Where a kept row would have column 0."""
    origin = shapes.row_origin(block, matrix.block_strips, matrix.low_diagonal)
    return SPARE_CELLS + 2 * (block * matrix.row_width - origin)


@inlined
def _delayed(profile: Scores, stage: int, step: int, scores: Vector) -> Vector:
    """Lanes whose number has bit `stage` set get the scores of 2**stage steps ago."""
    line = stage * STRIP_ROWS
    store(profile, (line + (step & STRIP_ROWS - 1)) * STRIP_ROWS, scores)
    earlier = load(profile, (line + (step - (1 << stage) & STRIP_ROWS - 1)) * STRIP_ROWS)
    return where_bit(1 << stage, earlier, scores)


@inlined
def _substitutions(profile: Scores, code: int, step: int) -> Vector:
    """Lane l's score against the target letter of l steps ago, without a gather."""
    scores = _delayed(profile, 0, step, load(profile, _DELAY_BYTES + code * STRIP_ROWS))
    scores = _delayed(profile, 2, step, _delayed(profile, 1, step, scores))
    return _delayed(profile, 4, step, _delayed(profile, 3, step, scores))


@inlined
def _border(scheme: Scheme, matrix: Matrix, row: int, column: int) -> int:
    if not matrix.low_diagonal <= column - row <= matrix.high_diagonal:
        return matrix.floor
    return matrix.zero + (shapes.left_border(scheme, row) if row else shapes.top_border(scheme, column))


@compiled
def sweep(
    scheme: Scheme, scores: Scores, matrix: Matrix, profile: Scores, kept: NDArray[Any], end: tuple[int, int, int]
) -> tuple[int, int, int]:
    """The best of `end` and the matrix's ends, as score, row and column. `kept` sets the cells' width."""
    score, end_row, end_column = end
    rows, columns = len(matrix.query), len(matrix.target)
    low, high, is_local = matrix.low_diagonal, matrix.high_diagonal, scheme.mode == LOCAL
    gap = scheme.gap_open + scheme.gap_extend
    floor, first_gap, extend = splat(kept, matrix.floor), splat(kept, gap), splat(kept, scheme.gap_extend)
    for i in range(STRIP_ROWS):
        kept[i] = i
    numbers = load(kept, 0)

    below = 0
    for top in range(0, rows, STRIP_ROWS):
        height = min(STRIP_ROWS, rows - top)
        for i in range(STRIP_ROWS):
            kept[i] = _border(scheme, matrix, top + 1 + i, 0)
            substitutions = scores[matrix.query[top + i] if i < height else PAD]
            for code in range(len(substitutions)):
                profile[np.uint64(_DELAY_BYTES + code * STRIP_ROWS + i)] = substitutions[code]
        first, last, last_above = (max(top + 1 + low, 1), min(top + height + high, columns), min(top + high, columns))
        above, below = below, column_zero(matrix, top // STRIP_ROWS // matrix.block_strips)

        border = load(kept, 0) if first == 1 else floor
        cells, deletions, insertions, best, best_steps = border, border - first_gap, floor, floor, floor
        corner = _border(scheme, matrix, top, first - 1) if first == 1 or top == 0 else kept[above + 2 * (first - 1)]
        diagonals = shift_in(corner, cells)
        for step in range(first, last + height):
            if top == 0:
                over = _border(scheme, matrix, 0, step)
                over_insertion = over - gap
            elif step <= last_above:
                over, over_insertion = (kept[np.uint64(above + 2 * step)], kept[np.uint64(above + 2 * step + 1)])
            else:
                over = over_insertion = matrix.floor
            code = matrix.target[np.uint64(step - 1)] if step <= columns else PAD
            diagonal = diagonals + widen(kept, _substitutions(profile, code, step))
            diagonals = shift_in(over, cells)
            cells, deletions, insertions = recurrence(
                diagonal, deletions, shift_in(over_insertion, insertions), floor, first_gap, extend
            )

            # Put back lanes left of the matrix or outside the band, whose edges move half a lane a step.
            first_lane, last_lane = (step - top - high) >> 1, min((step - top - 1 - low) >> 1, step - 1)
            if first_lane > 0 or last_lane < STRIP_ROWS - 1:
                outside = where_above(splat(kept, min(step, STRIP_ROWS)), numbers, floor, border)
                before, after = splat(kept, max(first_lane, 0)), splat(kept, min(last_lane, STRIP_ROWS))
                cells = where_above(before, numbers, outside, where_above(numbers, after, outside, cells))
                deletions = where_above(numbers, after, cells - first_gap, deletions)
                insertions = where_above(before, numbers, floor, insertions)

            if is_local:
                best_steps = where_above(cells, best, splat(kept, step), best_steps)
                best = maximum(cells, best)
            column = step - height + 1
            if column >= first and height == STRIP_ROWS:
                kept[np.uint64(below + 2 * column)] = lane(cells, STRIP_ROWS - 1)
                kept[np.uint64(below + 2 * column + 1)] = lane(insertions, STRIP_ROWS - 1)
            elif column >= first and not is_local:
                store(kept, STRIP_ROWS, cells)
                kept[np.uint64(below + 2 * column)] = kept[np.uint64(STRIP_ROWS + height - 1)]

        if is_local:
            store(kept, STRIP_ROWS, best)
            store(kept, 2 * STRIP_ROWS, best_steps)
            for i in range(height):
                found, column = kept[STRIP_ROWS + i] - matrix.zero, kept[2 * STRIP_ROWS + i] - i
                if found > score or (found == score > 0 and column < end_column):
                    score, end_row, end_column = found, top + 1 + i, column

    if not is_local and rows and columns:
        for column in range(columns if scheme.mode == GLOBAL else max(rows + low, 1), columns + 1):
            if kept[below + 2 * column] - matrix.zero > score:
                score, end_row, end_column = kept[below + 2 * column] - matrix.zero, rows, column
    return score, end_row, end_column
