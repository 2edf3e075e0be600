"""What a matrix of a given shape needs: its band, its range of scores, and room for its rows."""

from workers.engine.algorithms.dp.interface import GLOBAL, LOCAL, NO_BAND, SEMIGLOBAL, STRIP_ROWS, Scheme
from workers.engine.device.jit import inlined

NARROW_VALUES = 1 << 16
WIDE_VALUES = 1 << 26
"""Scores that 16-bit and 32-bit cells span. The latter leave room for a row's number beside them."""
ONE_BLOCK = 1 << 26
"""Strips in a block when no row is kept."""

_SMALL_CELLS, _LARGE_BLOCK_STRIPS = 1 << 24, 4
"""A small matrix keeps every strip's row; a large one fewer, so that more pairs fit at once."""
_MOST_KEPT_BYTES = 1 << 30
_LOWEST_SUBSTITUTION = 128


@inlined
def diagonals(rows: int, columns: int, band: int) -> tuple[int, int]:
    """The lowest and highest column minus row in the band."""
    return max(min(0, columns - rows) - band, -rows), min(max(0, columns - rows) + band, columns)


@inlined
def gap(scheme: Scheme, length: int) -> int:
    return -scheme.gap_open - scheme.gap_extend * length if length else 0


@inlined
def top_border(scheme: Scheme, column: int) -> int:
    return gap(scheme, column) if scheme.mode == GLOBAL else 0


@inlined
def left_border(scheme: Scheme, row: int) -> int:
    return 0 if scheme.mode == LOCAL else gap(scheme, row)


@inlined
def cell_range(scheme: Scheme, rows: int, columns: int) -> tuple[int, int, int]:
    """Cells are unsigned. Their floor, which stands for minus infinity; their zero; and their top.

    The floor is high enough to take a gap or a substitution from. Outside local mode all three grow
    with one length, so pairs that each fit a cell also fit it when padded to each other's shape.
    """
    floor = 2 * (scheme.gap_open + scheme.gap_extend) + _LOWEST_SUBSTITUTION
    if scheme.mode == LOCAL:
        return floor, floor, floor + scheme.highest * min(rows, columns)
    banded = scheme.band < NO_BAND
    # Free target ends make a score independent of the target's length, unless a band prevents them.
    length = STRIP_ROWS + (rows if scheme.mode == SEMIGLOBAL and not banded else max(rows, columns))
    depth = scheme.gap_open + max(scheme.gap_extend, -scheme.lowest) * length
    if not banded:
        depth = min(depth, 2 * (scheme.gap_open + scheme.gap_extend * length))
    return floor, floor + depth + 1, floor + depth + 1 + scheme.highest * length


@inlined
def kept_rows(rows: int, columns: int, band_width: int, block_strips: int) -> tuple[int, int]:
    """How many rows a sweep keeps, and the columns in each. Block b's starts at `row_origin`."""
    block_rows = block_strips * STRIP_ROWS
    return -(-rows // block_rows), min(columns, block_rows + band_width) + 1


@inlined
def row_origin(block: int, block_strips: int, low_diagonal: int) -> int:
    return max(block * block_strips * STRIP_ROWS + low_diagonal, 0)


@inlined
def trace_words(scheme: Scheme, rows: int, columns: int, band_width: int, block_strips: int) -> int:
    """32-bit words that a trace needs for a block's widest window: a row, and at most a byte a cell."""
    block_rows, longest_gap = block_strips * STRIP_ROWS, band_width
    if scheme.mode != GLOBAL:
        # A deletion is paid for out of the difference between the best and the worst that a query can score.
        spread = scheme.gap_open + (2 * scheme.highest + max(scheme.gap_extend, -scheme.lowest)) * rows
        longest_gap = min(band_width, spread // scheme.gap_extend + 2)
    return (min(columns, block_rows + longest_gap) + 2 * STRIP_ROWS) * (2 + block_rows // 4)


@inlined
def choose_block_strips(scheme: Scheme, rows: int, columns: int, band_width: int, room: int) -> int:
    """Taller blocks keep fewer rows but are slower to trace through. `room` is in bytes."""
    if not scheme.traceback:
        return ONE_BLOCK
    strips = 1 if rows * min(columns, band_width) <= _SMALL_CELLS else _LARGE_BLOCK_STRIPS
    while 4 * _words(scheme, rows, columns, band_width, strips) > min(room, _MOST_KEPT_BYTES):
        if _words(scheme, rows, columns, band_width, 2 * strips) >= _words(scheme, rows, columns, band_width, strips):
            break
        strips *= 2
    return strips


@inlined
def _words(scheme: Scheme, rows: int, columns: int, band_width: int, block_strips: int) -> int:
    count, width = kept_rows(rows, columns, band_width, block_strips)
    window = trace_words(scheme, rows, columns, band_width, block_strips) if scheme.traceback else 0
    return 2 * count * width + window


@inlined
def fits_cells(scheme: Scheme, rows: int, columns: int) -> bool:
    return cell_range(scheme, rows, columns)[2] < WIDE_VALUES and max(rows, columns) < NO_BAND


@inlined
def fits_room(scheme: Scheme, rows: int, columns: int, band_width: int, room: int) -> bool:
    block_strips = choose_block_strips(scheme, rows, columns, band_width, room)
    return 4 * _words(scheme, rows, columns, band_width, block_strips) <= room
