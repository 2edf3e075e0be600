"""The GPU's schedule: pairs of like shape in sets, one pair or two to each lane of a warp.

A warp sweeps one strip of one set at a time. The strips of a set follow each other a few columns apart on
different warps, so a single long pair fills the card as well as many short ones:

    strip 0   ################>          warp 5
    strip 1   ###########>               warp 2, which waits whenever it catches up with the row above
    strip 2   ######>                    warp 9
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from workers.engine.algorithms.dp import shapes
from workers.engine.algorithms.dp.interface import LOCAL, NO_BAND, QUERY_LENGTH, STRIP_ROWS, TARGET_LENGTH, Scheme
from workers.engine.device.arrays import Ints
from workers.engine.device.jit import compiled, inlined
from workers.engine.device.launch import WARP_LANES

# Columns of a wave's `sets`. ROWS_AT and TRACE_AT count 32-bit words of the wave's workspace.
(
    FIRST_PAIR, PAIR_COUNT, STRIPS, SET_COLUMNS, LOW_DIAGONAL, HIGH_DIAGONAL, BLOCK_STRIPS, ROW_WIDTH,
    ROWS_AT, TRACE_AT, TRACE_WORDS, WORDS, FIRST_STRIP, SET_FIELDS,
) = range(14)  # fmt: skip

ROW_BITS = 5
"""Local mode finds a column's best cell and its row at once, with the row in the score's low bits."""
_KEYED_VALUES = shapes.NARROW_VALUES >> ROW_BITS
_LINE_WORDS = 32


class Wave(NamedTuple):
    """Sets that share a launch and a workspace."""

    lane_pairs: int
    """2 with 16-bit cells, 1 with 32-bit cells."""
    floor: int
    zero: int
    sets: Ints
    strips: NDArray[np.int32]
    """A row of set and strip for each, every strip after the one above it."""
    words: int


def schedule(scheme: Scheme, pairs: Ints, room: int) -> tuple[Ints, Iterator[Wave]]:
    """The order of the pairs that `FIRST_PAIR` counts in, and waves of about `room` bytes or less."""
    rows, columns = pairs[QUERY_LENGTH], pairs[TARGET_LENGTH]
    keys = np.empty(len(rows), np.int64)
    _sort_keys(scheme, rows, columns, keys)
    order = np.argsort(keys)
    sets, waves = np.empty((len(rows), SET_FIELDS), np.int64), np.empty((len(rows), 5), np.int64)
    count = _group(scheme, rows, columns, order, room, sets, waves)
    return order, (_wave(sets[first:end], *cells) for first, end, *cells in waves[:count].tolist())


def _wave(sets: Ints, lane_pairs: int, floor: int, zero: int) -> Wave:
    strips = np.empty((sets[-1, FIRST_STRIP] + sets[-1, STRIPS], 2), np.int32)
    _list_strips(sets, strips)
    return Wave(lane_pairs, floor, zero, sets, strips, int(sets[-1, ROWS_AT] + sets[-1, WORDS]))


@inlined
def _lane_pairs(scheme: Scheme, rows: int, columns: int) -> int:
    _, zero, top = shapes.cell_range(scheme, rows, columns)
    # Keys count from the zero in a band, and else from the cell above the strip.
    spread = top - zero
    if scheme.band == NO_BAND:
        spread = 2 * scheme.gap_open + STRIP_ROWS * (scheme.highest + 2 * scheme.gap_extend)
    return 2 if top < shapes.NARROW_VALUES and (scheme.mode != LOCAL or spread < _KEYED_VALUES) else 1


@compiled
def _sort_keys(scheme: Scheme, rows: Ints, columns: Ints, keys: Ints) -> None:
    """By width of cell, then the most strips first, then the most columns."""
    for pair in range(len(keys)):
        strips = -(-rows[pair] // STRIP_ROWS)
        keys[pair] = (_lane_pairs(scheme, rows[pair], columns[pair]) << 60) - (strips << 32) - columns[pair]


@inlined
def _area(strips: int, columns: int, low: int, high: int) -> int:
    return (strips + 1) * (min(columns, high - low) + 2 * STRIP_ROWS)


@inlined
def _lay_out(scheme: Scheme, row: Ints, lane_pairs: int, room: int) -> None:
    """Fill in a set's needs from its shape and size."""
    rows, columns, width = (row[STRIPS] * STRIP_ROWS, row[SET_COLUMNS], row[HIGH_DIAGONAL] - row[LOW_DIAGONAL] + 1)
    row[BLOCK_STRIPS] = shapes.choose_block_strips(scheme, rows, columns, width, room)
    count, row[ROW_WIDTH] = shapes.kept_rows(rows, columns, width, row[BLOCK_STRIPS])
    row[TRACE_AT] = row[WORDS] = 2 * count * row[ROW_WIDTH] * -(-row[PAIR_COUNT] // lane_pairs)
    if scheme.traceback:
        row[TRACE_WORDS] = shapes.trace_words(scheme, rows, columns, width, row[BLOCK_STRIPS])
        row[WORDS] += row[TRACE_WORDS] * row[PAIR_COUNT]


@inlined
def _fill_set(scheme: Scheme, rows: Ints, columns: Ints, order: Ints, most: int, row: Ints) -> tuple[int, int]:
    """Take up to `most` pairs while padding them to one shape costs little. Returns floor and zero."""
    strips = set_columns = low = high = count = floor = zero = lane_pairs = 0
    for pair in order[row[FIRST_PAIR] : row[FIRST_PAIR] + most]:
        m, n = rows[pair], columns[pair]
        own_strips, (own_low, own_high) = -(-m // STRIP_ROWS), shapes.diagonals(m, n, scheme.band)
        own, before = _area(own_strips, n, own_low, own_high), _area(strips, set_columns, low, high)
        joined = _area(max(strips, own_strips), max(set_columns, n), min(low, own_low), max(high, own_high))
        if count and (_lane_pairs(scheme, m, n) != lane_pairs or joined > before + own or joined > 4 * own):
            break
        strips, set_columns = max(strips, own_strips), max(set_columns, n)
        low, high = min(low, own_low), max(high, own_high)
        floor, own_zero, _ = shapes.cell_range(scheme, m, n)
        count, zero, lane_pairs = count + 1, max(zero, own_zero), _lane_pairs(scheme, m, n)
    row[PAIR_COUNT], row[STRIPS], row[SET_COLUMNS] = count, strips, set_columns
    row[LOW_DIAGONAL], row[HIGH_DIAGONAL] = low, high
    return floor, zero


@compiled
def _group(scheme: Scheme, rows: Ints, columns: Ints, order: Ints, room: int, sets: Ints, waves: Ints) -> int:
    """Fill `sets`, and a row of `waves` for each: first set, end, pairs a lane, floor and zero."""
    done = count = wave_count = words = strips = 0
    while done < len(order):
        row, lane_pairs = sets[count], _lane_pairs(scheme, rows[order[done]], columns[order[done]])
        row[FIRST_PAIR], most = done, WARP_LANES * lane_pairs
        while True:
            floor, zero = _fill_set(scheme, rows, columns, order, most, row)
            _lay_out(scheme, row, lane_pairs, room)
            if 4 * row[WORDS] <= room or row[PAIR_COUNT] == 1:
                break
            most = row[PAIR_COUNT] // 2

        if not count or waves[wave_count - 1, 2] != lane_pairs or 4 * (words + row[WORDS]) > room:
            waves[wave_count, 0], waves[wave_count, 2], waves[wave_count, 4] = count, lane_pairs, 0
            wave_count, words, strips = wave_count + 1, 0, 0
        wave = waves[wave_count - 1]
        wave[1], wave[3], wave[4] = count + 1, floor, max(wave[4], zero)
        row[ROWS_AT], row[TRACE_AT], row[FIRST_STRIP] = words, words + row[TRACE_AT], strips
        words += -(-row[WORDS] // _LINE_WORDS) * _LINE_WORDS
        done, count, strips = done + row[PAIR_COUNT], count + 1, strips + row[STRIPS]
    return wave_count


@compiled
def _list_strips(sets: Ints, strips: NDArray[np.int32]) -> None:
    """All top strips first, so that few have to wait. Sets come with the most strips first."""
    listed = 0
    for strip in range(sets[0, STRIPS]):
        for number in range(len(sets)):
            if sets[number, STRIPS] <= strip:
                break
            strips[listed, 0], strips[listed, 1] = number, strip
            listed += 1
