"""The traceback in Numba. `interface` gives the method, and `trace.cu` is its twin."""

from typing import Any

from numpy.typing import NDArray

from workers.engine.algorithms.dp.interface import GLOBAL, LOCAL, STRIP_ROWS, Scheme, Tables
from workers.engine.algorithms.dp.sweep import (
    DELETION_GOES_ON,
    INSERTION_GOES_ON,
    NOT_DELETION,
    NOT_DIAGONAL,
    Matrix,
    Scores,
    below_block,
    border,
    column_zero,
    sweep_strip,
    write_top_border,
)
from workers.engine.device.arrays import Bytes
from workers.engine.device.jit import compiled, inlined

_MATCH, _MISMATCH, _INSERTION, _DELETION, _DIGIT_ZERO = b"=XID0"

Cigar = tuple[int, int, int, int, int]
"""Written from its end: where its text starts, the unwritten operation and run, matches, columns."""


@inlined
def _add(text: Bytes, cigar: Cigar, operation: int, count: int) -> Cigar:
    at, held, run, matches, columns = cigar
    if operation != held and run:
        at -= 1
        text[at] = held
        while run:
            at -= 1
            text[at] = _DIGIT_ZERO + run % 10
            run //= 10
    return at, operation, run + count, matches + count * (operation == _MATCH), columns + count


@inlined
def _kept(scheme: Scheme, matrix: Matrix, kept: NDArray[Any], above: int, row: int, column: int) -> int:
    """The score at a border, or in the kept row above a block."""
    if row and column and column - row <= matrix.high_diagonal:
        return int(kept[above + 2 * column] - matrix.zero)
    return border(scheme, matrix, row, column) - matrix.zero


@inlined
def _strip_flags(width: int) -> int:
    return (width + STRIP_ROWS) * STRIP_ROWS


@compiled
def _fill_window(
    scheme: Scheme,
    tables: Tables,
    matrix: Matrix,
    profile: Scores,
    kept: NDArray[Any],
    end: tuple[int, int, int],
    flags: Scores,
) -> int:
    """Flag the columns of its block that an optimal path to `end` could visit. Returns the one before them."""
    score, row, column = end
    block = (row - 1) // STRIP_ROWS // matrix.block_strips
    top, above, gain = block * matrix.block_strips * STRIP_ROWS, below_block(matrix, block - 1), 0
    for code in matrix.query[top:row]:
        gain += tables.row_highest[code]
    leftmost, diagonal = max(top + matrix.low_diagonal, 0), column - (row - top)
    edge = max(diagonal - 1, leftmost)
    while edge > leftmost:
        if _kept(scheme, matrix, kept, above, top, edge) + gain - scheme.gap_extend * (diagonal - edge) < score:
            break
        edge -= 1

    own = column_zero(matrix, 0, edge)
    if top == 0:
        write_top_border(scheme, matrix, kept, own, edge, column)
    for strip_top in range(top, row, STRIP_ROWS):
        rows, between = (strip_top, min(strip_top + STRIP_ROWS, row)), (above if strip_top == top > 0 else own, own)
        own_flags = flags[(strip_top - top) // STRIP_ROWS * _strip_flags(column - edge) :]
        sweep_strip(scheme, tables.scores, matrix, profile, kept, rows, (edge, column), between, own_flags)
    return edge


@inlined
def _at_start(scheme: Scheme, score: int, row: int, column: int) -> bool:
    return row == 0 or column == 0 or (scheme.mode == LOCAL and score == 0)


@inlined
def _flags(flags: Scores, width: int, row: int, x: int) -> int:
    strip, lane = divmod(row, STRIP_ROWS)
    return int(flags[strip * _strip_flags(width) + (x + lane) * STRIP_ROWS + lane])


@compiled
def trace(
    scheme: Scheme,
    tables: Tables,
    matrix: Matrix,
    profile: Scores,
    kept: NDArray[Any],
    end: tuple[int, int, int],
    flags: Scores,
    text: Bytes,
) -> tuple[int, int, int, int, int]:
    """Write the CIGAR at the end of `text`. Returns both starts, its matches, columns and bytes."""
    score, row, column = end
    cigar, gap = (len(text), 0, 0, 0, 0), 0
    block_rows = matrix.block_strips * STRIP_ROWS
    while gap or not _at_start(scheme, score, row, column):
        block = (row - 1) // block_rows
        top, above = block * block_rows, below_block(matrix, block - 1)

        # If the diagonal through the block adds up, it is the path: a trace prefers the diagonal.
        left, i, j = score, row, column
        while i > top and not _at_start(scheme, left, i, j):
            i, j = i - 1, j - 1
            left -= tables.scores[matrix.query[i], matrix.target[j]]
        straight = not gap and (
            (scheme.mode == LOCAL and left == 0) or left == _kept(scheme, matrix, kept, above, i, j)
        )
        edge = 0 if straight else _fill_window(scheme, tables, matrix, profile, kept, (score, row, column), flags)
        width = column - edge

        while row > top and (gap or not _at_start(scheme, score, row, column)):
            if not gap:
                here = 0 if straight else _flags(flags, width, row - 1 - top, column - edge)
                if here & NOT_DIAGONAL:
                    gap = _INSERTION if here & NOT_DELETION else _DELETION
                    continue
                row, column = row - 1, column - 1
                codes = matrix.query[row], matrix.target[column]
                cigar = _add(text, cigar, _MATCH if tables.identical[codes] else _MISMATCH, 1)
                score -= tables.scores[codes]
                continue
            cigar, score = _add(text, cigar, gap, 1), score + scheme.gap_extend
            row, column = (row, column - 1) if gap == _DELETION else (row - 1, column)
            if row > top:
                goes_on = DELETION_GOES_ON if gap == _DELETION else INSERTION_GOES_ON
                opens = column == 0 or not _flags(flags, width, row - 1 - top, column - edge) & goes_on
            else:
                opens = _kept(scheme, matrix, kept, above, top, column) == score + scheme.gap_open
            if opens:
                gap, score = 0, score + scheme.gap_open

    if scheme.mode != LOCAL and row:
        cigar, row = _add(text, cigar, _INSERTION, row), 0
    if scheme.mode == GLOBAL and column:
        cigar, column = _add(text, cigar, _DELETION, column), 0
    start, _, _, matches, columns = _add(text, cigar, 0, 0)
    return row, column, matches, columns, len(text) - start
