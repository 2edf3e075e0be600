"""`words.cu` for the CPU. `interface` gives the contract."""

from typing import Any, NamedTuple

import numba
import numpy as np
from numba import int64, uint64
from numpy.typing import NDArray

from workers.engine.algorithms.seeds.columns import is_match
from workers.engine.algorithms.seeds.interface import (
    BARRED,
    HIGH,
    LENGTH,
    LOW,
    QUERY,
    SCORE,
    SEEDS,
    TARGET,
    WORD_BASES,
    SeedTable,
)
from workers.engine.algorithms.seeds.planes import WHOLE_WORD, bases_at
from workers.engine.algorithms.words.interface import (
    BAND,
    BAND_ROWS,
    DEAD,
    FLANK,
    SURE_BASES,
    WINDOW,
    WORD,
    Rules,
    Side,
)
from workers.engine.device import Device
from workers.engine.device.arrays import Bytes, Ints
from workers.engine.device.jit import compiled, inlined, instruction

TASK_HITS = 1 << 21
TASK_BASES = 1 << 20
TABLE_BASES = 1 << 23

_WORD_MASK, _FLANK_MASK = (1 << WORD) - 1, (1 << FLANK) - 1
_BEFORE, _MIDDLE = WORD_BASES - WORD, BAND // 2
_H, _F = range(2)


class _Flank(NamedTuple):
    """The pairs on one side of a word."""

    target: Side
    query: Side
    target_at: int
    query_at: int
    step: int


def find_hits(
    device: Device,
    target: Side,
    windows: Ints,
    query: Side,
    table: SeedTable,
    gains: Bytes,
    rules: Rules,
    segments: Ints,
) -> int:
    return _find_hits(target, windows, query, table, gains, rules, np.empty((WINDOW, 2), np.int64), segments)


def extend_hits(
    target: Side, query: Side, rules: Rules, gains: Bytes, floors: NDArray[np.int32], segments: Ints
) -> None:
    _extend_hits(target, query, rules, gains, floors, np.empty((BAND + 1, 2), np.int64), segments)


@instruction
def _reversed_row(_typing: Any, bits: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.lshr(builder.bitreverse(args[0]), args[0].type(64 - WORD_BASES))

    return numba.int64(numba.int64), emit


@inlined
def _mismatches(target: Side, query: Side, target_at: int, query_at: int) -> int:
    low = bases_at(target.planes, LOW, target_at) ^ bases_at(query.planes, LOW, query_at)
    high = bases_at(target.planes, HIGH, target_at) ^ bases_at(query.planes, HIGH, query_at)
    return low | high | bases_at(target.planes, BARRED, target_at) | bases_at(query.planes, BARRED, query_at)


@inlined
def _two_words(side: Side, plane: int, position: int) -> int:
    return bases_at(side.planes, plane, position) | bases_at(side.planes, plane, position + WORD_BASES) << WORD_BASES


@inlined
def _word_score(target: Side, start: int, rules: Rules) -> int:
    """Towards a promise."""
    return (WORD + (bases_at(target.planes, SEEDS, start) & 1)) * rules.match


@compiled
def _find_hits(
    target: Side,
    windows: Ints,
    query: Side,
    table: SeedTable,
    gains: Bytes,
    rules: Rules,
    buckets: Ints,
    segments: Ints,
) -> int:
    count = 0
    for window in windows:
        # All of a window's buckets are asked for before any is waited for in memory, and the empty ones left out.
        filled = 0
        for first in range(window, window + WINDOW, WORD_BASES):
            low, high = _two_words(target, LOW, first), _two_words(target, HIGH, first)
            for bit in range(WORD_BASES):
                bucket = uint64((high >> bit & _WORD_MASK | low >> bit << WORD) & len(table.bounds) - 2)
                buckets[uint64(filled), 0], buckets[uint64(filled), 1] = first + bit, bucket
                filled += table.bounds[bucket] != table.bounds[bucket + uint64(1)]
        for at in range(filled):
            start, bucket = buckets[at, 0], uint64(buckets[at, 1])
            if bases_at(target.planes, BARRED, start) & _WORD_MASK:
                continue
            for entry in range(table.bounds[bucket], table.bounds[bucket + uint64(1)]):
                other = table.first + int64(table.positions[entry])
                behind = _mismatches(target, query, start - _BEFORE, other - _BEFORE)
                ahead = _mismatches(target, query, start + WORD, other + WORD)
                follows_a_hit = (bases_at(query.planes, SEEDS, other - _BEFORE) & ~behind) >> _BEFORE - 1 & 1
                gain = int64(gains[_reversed_row(behind << WORD) & _FLANK_MASK]) + int64(gains[ahead & _FLANK_MASK])
                if (behind >> _BEFORE | follows_a_hit == 0) & (
                    gain >= rules.promise - _word_score(target, start, rules)
                ):
                    if count < len(segments):
                        segments[count, TARGET], segments[count, QUERY], segments[count, SCORE] = start, other, 0
                    count += 1
    return count


@inlined
def _pairs(flank: _Flank, away: int) -> tuple[int, int, bool]:
    """Of 32 pairs, the nearest lowest: the misses, the query's seeds, and whether a sequence ends among them."""
    offset = away if flank.step > 0 else 1 - WORD_BASES - away
    target, query, row, column = flank.target, flank.query, flank.target_at + offset, flank.query_at + offset
    outside = bases_at(target.planes, BARRED, row) & bases_at(target.planes, LOW, row)
    outside |= bases_at(query.planes, BARRED, column) & bases_at(query.planes, LOW, column)
    misses, seeds = _mismatches(target, query, row, column), bases_at(query.planes, SEEDS, column)
    if flank.step < 0:
        outside, misses, seeds = _reversed_row(outside), _reversed_row(misses), _reversed_row(seeds)
    return (misses | outside | -outside) & WHOLE_WORD, seeds, outside != 0


@compiled
def _scan(flank: _Flank, rules: Rules) -> tuple[int, int]:
    """The best score and the length that first has it; or a length of -1, if the hit is passed over."""
    score, best, length, run, away, are_last = 0, 0, 0, 0, 0, False
    while not are_last:
        misses, seeds, are_last = _pairs(flank, away)
        for bit in range(WORD_BASES):
            is_miss = misses >> bit & 1
            score, run = score + (rules.mismatch if is_miss else rules.match), (run + 1) & is_miss - 1
            if score < best - rules.xdrop:
                return best, length
            best, length = max(best, score), away + bit + 1 if score > best else length
            if run >= SURE_BASES and flank.step < 0 and seeds >> bit & 1:
                return 0, -1
        away += WORD_BASES
    return best, length


@compiled
def _reach(flank: _Flank, rules: Rules, band: Ints, wanted: int) -> int:
    """Visits only the places from `first` to `end`, and those that a gap along the row keeps alive."""
    codes, step, first_gap = flank.query.codes, flank.step, rules.gap_open + rules.gap_extend
    for d in range(BAND + 1):
        band[d, _H] = (
            -rules.gap_open * (d > _MIDDLE) - (d - _MIDDLE) * rules.gap_extend if _MIDDLE <= d < BAND else DEAD
        )
        band[d, _F] = band[d, _H] - first_gap
    best, first, end, columns = 0, _MIDDLE, BAND, 0
    for row in range(BAND_ROWS):
        code = flank.target.codes[uint64(flank.target_at + step * row)]
        if best >= wanted or first >= end or not code:
            break
        while columns < row + BAND - _MIDDLE and codes[uint64(flank.query_at + step * columns)]:
            columns += 1
        least, along, d, last = best - rules.band_drop, DEAD, max(first - 1, 0), end
        first, end = BAND, 0
        while d < BAND and (d < last or along >= least):
            column = row + d - _MIDDLE
            is_same = (column < columns) & is_match(code, codes[uint64(flank.query_at + step * column)])
            above = band[uint64(d + 1), _F]
            cell = max(band[uint64(d), _H] + rules.mismatch + is_same * (rules.match - rules.mismatch), above, along)
            is_live = cell >= least
            band[uint64(d), _H] = cell = cell if is_live else DEAD
            band[uint64(d), _F] = max(above - rules.gap_extend, cell - first_gap)
            along, best = max(along - rules.gap_extend, cell - first_gap), max(best, cell)
            first, end = min(first, d if is_live else BAND), d + 1 if is_live else end
            d += 1
    return best


@compiled
def _extend_hits(
    target: Side, query: Side, rules: Rules, gains: Bytes, floors: NDArray[np.int32], band: Ints, segments: Ints
) -> None:
    word = WORD * rules.match
    for hit in range(len(segments)):
        row, column = segments[hit, TARGET], segments[hit, QUERY]
        left = _Flank(target, query, row - 1, column - 1, int64(-1))
        right = _Flank(target, query, row + WORD, column + WORD, int64(1))
        gain = int64(gains[_pairs(left, 0)[0] & _FLANK_MASK]) + int64(gains[_pairs(right, 0)[0] & _FLANK_MASK])
        if _word_score(target, row, rules) + gain < min(rules.promise, floors[hit]):
            continue
        left_score, before = _scan(left, rules)
        if before < 0:
            continue
        right_score, after = _scan(right, rules)
        wanted = min(rules.reach, floors[hit]) - word
        if left_score + right_score < wanted:
            wanted -= _reach(left, rules, band, wanted)
            if _reach(right, rules, band, wanted) < wanted:
                continue
        segments[hit, TARGET], segments[hit, QUERY] = row - before, column - before
        segments[hit, LENGTH], segments[hit, SCORE] = before + WORD + after, left_score + word + right_score
