"""The traceback in Numba. `kernels` gives the method, and `trace.cu` is its twin."""

from typing import Any

import numpy as np
from numpy import int64, uint64
from numpy.typing import NDArray

from workers.engine.align import shapes
from workers.engine.align.kernels import GLOBAL, LOCAL, STRIP_ROWS, UNREACHED, Scheme, Tables
from workers.engine.align.sweep import Matrix, column_zero, recurrence
from workers.engine.arrays import Bytes
from workers.engine.jit import compiled, inlined

_MATCH, _MISMATCH, _INSERTION, _DELETION, _DIGIT_ZERO = b"=XID0"
_NOT_DIAGONAL, _NOT_DELETION, _DELETION_GOES_ON, _INSERTION_GOES_ON = 1, 2, 4, 8
_WORD_ROWS = 8

Cigar = tuple[int, int, int, int, int]
"""Written from its end: where its text starts, the unwritten operation and run, matches, columns."""
Window = NDArray[np.int32]
"""Planes as wide as the window: a row's cells, its insertions, then the flags of each eight rows."""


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
def _kept(scheme: Scheme, matrix: Matrix, kept: NDArray[Any], above: int, top: int, column: int) -> tuple[int, int]:
    """A cell of the kept row `top`, and the insertion that leaves it."""
    if not matrix.low_diagonal <= column - top <= matrix.high_diagonal:
        return UNREACHED, UNREACHED
    if top == 0 or column == 0:
        cell = shapes.left_border(scheme, top) if top else shapes.top_border(scheme, column)
        return cell, cell + shapes.gap(scheme, 1)
    return kept[above + 2 * column] - matrix.zero, kept[above + 2 * column + 1] - matrix.zero


@compiled
def _fill_window(
    scheme: Scheme,
    tables: Tables,
    matrix: Matrix,
    kept: NDArray[Any],
    above: int,
    top: int,
    end: tuple[int, int, int],
    window: Window,
) -> int:
    """Fill in the columns that an optimal path to `end` could visit. Returns the one before them."""
    score, row, column = end
    gain = 0
    for code in matrix.query[top:row]:
        gain += tables.row_highest[code]
    leftmost, diagonal = max(top + matrix.low_diagonal, 0), column - (row - top)
    edge = max(diagonal - 1, leftmost)
    while edge > leftmost:
        if _kept(scheme, matrix, kept, above, top, edge)[0] + gain - scheme.gap_extend * (diagonal - edge) < score:
            break
        edge -= 1

    width, first_gap = column - edge + 1, scheme.gap_open + scheme.gap_extend
    floor = 0 if scheme.mode == LOCAL else UNREACHED
    cells, insertions, target = window[:width], window[width : 2 * width], matrix.target[edge:]
    for at in range(width):
        cells[at], insertions[at] = _kept(scheme, matrix, kept, above, top, edge + at)
    for i in range(top + 1, row + 1):
        plane, shift = divmod(i - top - 1, _WORD_ROWS)
        flags, substitutions = (window[(2 + plane) * width : (3 + plane) * width], tables.scores[matrix.query[i - 1]])
        if shift == 0:
            flags[:] = 0
        first, last = max(i + matrix.low_diagonal - edge, 1), min(i + matrix.high_diagonal - edge, width - 1)
        corner = int64(cells[first - 1])
        cells[first - 1] = shapes.left_border(scheme, i) if edge == 0 and -i >= matrix.low_diagonal else UNREACHED
        deletion = cells[first - 1] - first_gap
        for at in range(first, last + 1):
            x = uint64(at)
            by_diagonal, corner, entering = (corner + substitutions[target[x - uint64(1)]], int64(cells[x]), deletion)
            cell, deletion, insertion = recurrence(
                by_diagonal, deletion, int64(insertions[x]), floor, first_gap, scheme.gap_extend
            )
            cells[x], insertions[x] = cell, insertion
            flags[x] |= (
                _NOT_DIAGONAL * (cell != by_diagonal)
                | _NOT_DELETION * (cell != entering)
                | _DELETION_GOES_ON * (deletion != cell - first_gap)
                | _INSERTION_GOES_ON * (insertion != cell - first_gap)
            ) << 4 * shift
    return edge


@inlined
def _at_start(scheme: Scheme, score: int, row: int, column: int) -> bool:
    return row == 0 or column == 0 or (scheme.mode == LOCAL and score == 0)


@inlined
def _flags(window: Window, width: int, row: int, x: int) -> int:
    return int(window[(2 + row // _WORD_ROWS) * width + x] >> 4 * (row % _WORD_ROWS))


@compiled
def trace(
    scheme: Scheme,
    tables: Tables,
    matrix: Matrix,
    kept: NDArray[Any],
    end: tuple[int, int, int],
    window: Window,
    text: Bytes,
) -> tuple[int, int, int, int, int]:
    """Write the CIGAR at the end of `text`. Returns both starts, its matches, columns and bytes."""
    score, row, column = end
    cigar, gap = (len(text), 0, 0, 0, 0), 0
    block_rows = matrix.block_strips * STRIP_ROWS
    while gap or not _at_start(scheme, score, row, column):
        block = (row - 1) // block_rows
        top, above = block * block_rows, column_zero(matrix, block - 1)

        # If the diagonal through the block adds up, it is the path: a trace prefers the diagonal.
        left, i, j = score, row, column
        while i > top and not _at_start(scheme, left, i, j):
            i, j = i - 1, j - 1
            left -= tables.scores[matrix.query[i], matrix.target[j]]
        reached = _kept(scheme, matrix, kept, above, top, j)[0] if j else shapes.left_border(scheme, i)
        straight = not gap and (left == reached or (scheme.mode == LOCAL and left == 0))
        edge = 0
        if not straight:
            edge = _fill_window(scheme, tables, matrix, kept, above, top, (score, row, column), window)
        width = column - edge + 1

        while row > top and (gap or not _at_start(scheme, score, row, column)):
            if not gap:
                here = 0 if straight else _flags(window, width, row - 1 - top, column - edge)
                if here & _NOT_DIAGONAL:
                    gap = _INSERTION if here & _NOT_DELETION else _DELETION
                    continue
                row, column = row - 1, column - 1
                codes = matrix.query[row], matrix.target[column]
                cigar = _add(text, cigar, _MATCH if tables.identical[codes] else _MISMATCH, 1)
                score -= tables.scores[codes]
                continue
            cigar, score = _add(text, cigar, gap, 1), score + scheme.gap_extend
            row, column = (row, column - 1) if gap == _DELETION else (row - 1, column)
            if row > top:
                goes_on = _DELETION_GOES_ON if gap == _DELETION else _INSERTION_GOES_ON
                opens = column == 0 or not _flags(window, width, row - 1 - top, column - edge) & goes_on
            else:
                opens = _kept(scheme, matrix, kept, above, top, column)[0] == score + scheme.gap_open
            if opens:
                gap, score = 0, score + scheme.gap_open

    if scheme.mode != LOCAL and row:
        cigar, row = _add(text, cigar, _INSERTION, row), 0
    if scheme.mode == GLOBAL and column:
        cigar, column = _add(text, cigar, _DELETION, column), 0
    start, _, _, matches, columns = _add(text, cigar, 0, 0)
    return row, column, matches, columns, len(text) - start
