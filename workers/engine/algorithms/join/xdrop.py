"""Extension with gaps in Numba, which `interface` defines."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from workers.engine.algorithms.dp.scoring import PAD
from workers.engine.algorithms.hits.interface import Sequences
from workers.engine.algorithms.join import interface as layout
from workers.engine.algorithms.join.anchors import Rows
from workers.engine.algorithms.join.interface import (
    ANCHOR_SCORE,
    DROPPED,
    QUERY_AT,
    QUERY_END,
    QUERY_START,
    SCORE,
    TARGET_AT,
    TARGET_END,
    TARGET_START,
    Rules,
)
from workers.engine.algorithms.join.windows import signed
from workers.engine.device.arrays import Bytes, Ints
from workers.engine.device.jit import compiled, inlined
from workers.engine.device.scans import running_maximum
from workers.engine.device.simd import (
    LANES,
    Vector,
    any_above,
    lane,
    load,
    look_up,
    maximum,
    resize,
    splat,
    store,
    where_above,
)

Box = tuple[int, int, int, int, int]


_SPARE_LETTERS = 64


class Band(NamedTuple):
    """Cell k is in column `row + offset + k`."""

    cells: Rows
    gaps: Rows
    """The F that leaves each cell, for the next row's cell k - 1."""
    letters: NDArray[np.int8]
    """The target's for the next rows, in the order of the columns."""
    slope: Rows
    """For each lane, what so many more letters of a gap cost."""

    @staticmethod
    def of(rules: Rules) -> "Band":
        cells, gaps = np.empty((2, layout.WIDE_BAND + LANES), np.int32)
        slope = np.arange(LANES, dtype=np.int32) * rules.gap_extend
        return Band(cells, gaps, np.empty(layout.WIDE_BAND + _SPARE_LETTERS, np.int8), slope)


class _Limits(NamedTuple):
    width: int
    drop: int
    enough: int


@compiled
def extend_loci(
    rules: Rules,
    queries: Sequences,
    floors: Rows,
    targets: Sequences,
    anchors: Rows,
    locus_bounds: Ints,
    locus_targets: Ints,
    band: Band,
    boxes: Rows,
) -> None:
    for locus, target_number in enumerate(locus_targets):
        first, last = locus_bounds[locus], locus_bounds[locus + 1]
        query_number, own, kept = anchors[first, layout.QUERY], anchors[first:last], first
        query = queries.codes[queries.offsets[query_number] : queries.offsets[query_number + 1] - 1]
        target = targets.codes[targets.offsets[target_number] : targets.offsets[target_number + 1] - 1]
        for anchor in own:
            anchor[QUERY_AT] -= queries.offsets[query_number]
            anchor[TARGET_AT] -= targets.offsets[target_number]
        floor: int = max(signed(floors[query_number]), 1)
        promising = max(floor * layout.PROMISING_PERCENT // 100, 1)
        width = layout.WIDE_BAND if min(len(query), len(target)) > layout.SHORT_BAND else layout.SHORT_BAND
        box = (0, -1, -1, -1, -1)
        while True:
            best = _best_outside(own, box)
            if not best[0]:
                break
            at = -best[1], -best[2]
            box = _extend(rules, query, target, at, _Limits(layout.NARROW_BAND, rules.narrow_drop, promising), band)
            if box[SCORE] < promising:
                continue
            if not rules.several:
                _keep(boxes[first : first + 1], box)
                break
            box = _extend(rules, query, target, at, _Limits(width, rules.wide_drop, -DROPPED), band)
            if box[SCORE] >= floor:
                kept += 1
                _keep(boxes[first:kept], box)


@inlined
def _best_outside(anchors: Rows, box: Box) -> tuple[int, int, int]:
    """Drop those in the box or on its edge. Returns the best one's score, or 0, and its places, negated."""
    best = (0, 0, 0)
    for anchor in anchors:
        row, column = signed(anchor[QUERY_AT]), signed(anchor[TARGET_AT])
        if box[QUERY_START] <= row <= box[QUERY_END] and box[TARGET_START] <= column <= box[TARGET_END]:
            anchor[ANCHOR_SCORE] = 0
        own = signed(anchor[ANCHOR_SCORE]), -row, -column
        if own[0] and own > best:
            best = own
    return best


@inlined
def _keep(boxes: Rows, box: Box) -> None:
    """Put it in the last row, unless a rival is as good. Rivals that are worse go."""
    is_beaten = False
    for other in boxes[:-1]:
        starts = box[QUERY_START] - other[QUERY_START], box[TARGET_START] - other[TARGET_START]
        ends = box[QUERY_END] - other[QUERY_END], box[TARGET_END] - other[TARGET_END]
        shares_end = starts == (0, 0) or ends == (0, 0)
        if other[SCORE] >= box[SCORE]:
            is_beaten |= shares_end
        elif shares_end or (max(starts) <= 0 <= min(ends)):
            other[SCORE] = 0
    for column, value in enumerate(box):
        boxes[-1, column] = 0 if is_beaten else value


@inlined
def _extend(rules: Rules, query: Bytes, target: Bytes, at: tuple[int, int], limits: _Limits, band: Band) -> Box:
    ahead = _sweep(rules, query, target, at, signed(1), limits, band)
    back = _sweep(
        rules, query, target, at, signed(-1), _Limits(limits.width, limits.drop, limits.enough - ahead[0]), band
    )
    return ahead[0] + back[0], at[0] - back[1], at[0] + ahead[1], at[1] - back[2], at[1] + ahead[2]


@compiled
def _sweep(
    rules: Rules, query: Bytes, target: Bytes, at: tuple[int, int], step: int, limits: _Limits, band: Band
) -> tuple[int, int, int]:
    """One way from the anchor. Returns the best cell's score, row and column."""
    width, cells, gaps, letters = limits.width, band.cells, band.gaps, band.letters
    rows, columns = (len(query) - at[0], len(target) - at[1]) if step > 0 else at
    query_at, target_at, offset = at[0] - (step > 0), at[1] - (step > 0), -(width // 2)
    for k in range(width):
        cell = -rules.gap_open - rules.gap_extend * (offset + k) if offset + k else 0
        cells[k] = cell if offset + k >= 0 and cell >= -limits.drop else DROPPED
        gaps[k] = cells[k] - rules.gap_open - rules.gap_extend
    gaps[width] = DROPPED

    best = best_row = best_column = row = 0
    first_letter = DROPPED
    while row < rows and best < limits.enough:
        row += 1
        if not 0 <= row + offset - first_letter <= _SPARE_LETTERS:
            first_letter = row + offset - layout.WIDE_BAND // LANES
            for i in range(width + _SPARE_LETTERS):
                column = first_letter + i
                letters[i] = target[np.uint64(target_at + step * column)] if 0 < column <= columns else PAD
        scores, cut = load(rules.scores, query[query_at + step * row] * layout.TABLE_CODES), best - limits.drop
        highest = _fill_row(rules, scores, band, row + offset - first_letter, width, cut)
        if not any_above(highest, splat(cells, cut - 1)):
            break
        if any_above(highest, splat(cells, best)):
            best, k = signed(lane(running_maximum(highest), LANES - 1)), 0
            while cells[k] != best:
                k += 1
            best_row, best_column = row, row + offset + k
            if abs(k - width // 2) >= width // 8:
                shift = width // LANES if k > width // 2 else -(width // LANES)
                _move(cells, width, shift)
                _move(gaps, width, shift)
                offset += shift
    return best, best_row, best_column


@inlined
def _fill_row(rules: Rules, scores: Vector, band: Band, letter: int, width: int, cut: int) -> Vector:
    """Returns each lane's highest cell. `xdrop.cu` shows how E comes from a running maximum."""
    cells, gaps, letters, slope = band.cells, band.gaps, band.letters, load(band.slope, 0)
    extend, first_gap = splat(cells, rules.gap_extend), splat(cells, rules.gap_open + rules.gap_extend)
    highest = dropped = splat(cells, DROPPED)
    carried = DROPPED
    for k in range(0, width, LANES):
        insertions = load(gaps, k + 1)
        own = maximum(load(cells, k) + resize(cells, look_up(scores, load(letters, letter + k))), insertions)
        running = maximum(running_maximum(own + slope), splat(cells, carried))
        own = maximum(own, running - slope - splat(cells, rules.gap_open))
        own = where_above(splat(cells, cut), own, dropped, own)
        store(cells, k, own)
        store(gaps, k, maximum(maximum(insertions - extend, own - first_gap), dropped))
        highest, carried = maximum(highest, own), lane(running, LANES - 1) - LANES * rules.gap_extend
    return highest


@inlined
def _move(values: Rows, width: int, shift: int) -> None:
    for i in range(width):
        k = i if shift > 0 else width - 1 - i
        values[k] = values[k + shift] if 0 <= k + shift < width else DROPPED
