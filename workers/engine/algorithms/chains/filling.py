"""What lies between two runs of a chain is aligned end to end, by Gotoh's recurrence in a band.

━━━━━━━━━━━━━━━━┅┅┅┅┅              A run may have gone past the indel, the further if that is in a repeat.
           ┅┅┅┅┅━━━━━━━━━━━━━      So both are cut back, by their overlap and a margin, and the DP decides.
"""

from typing import NamedTuple

import numpy as np
from numba import uint64
from numpy.typing import NDArray

from workers.engine.algorithms.chains.chaining import MAX_INDEL, MAX_OVERLAP, overlap_of, spare
from workers.engine.algorithms.seeds.alignments import Alignments, reverse_runs
from workers.engine.algorithms.seeds.genome import Strands
from workers.engine.algorithms.seeds.interface import LENGTH, QUERY, RUN_COLUMNS, TARGET
from workers.engine.algorithms.seeds.scoring import CLASS_BITS, UNKNOWN, WEAK_MATCH, pair_score
from workers.engine.algorithms.ydrop.interface import BY_GAP, E_EXTENDS, F_EXTENDS, FROM_ABOVE
from workers.engine.algorithms.ydrop.params import GappedParams
from workers.engine.device import Device
from workers.engine.device.arrays import Bytes, Ints
from workers.engine.device.jit import compiled, inlined
from workers.engine.device.scans import running_maximum
from workers.engine.device.simd import LANES, lane, load, maximum, resize, shift_in, splat, store, where_above
from workers.engine.device.spans import tasks

MARGIN, BAND = 12, 12
"""Pairs cut from each run, and the fewest diagonals on each side of the two runs' own. The band fills whole vectors."""
_MAX_ROWS, _MAX_WIDTH = MAX_OVERLAP + 2 * MARGIN + MAX_INDEL + 1, MAX_INDEL + 2 * BAND + LANES
_NO_BASE = UNKNOWN + 1
_LEAST_PAIR_SCORE, _SLACK = 50, 1200
"""A path that scores less, apart from the one indel that it must have, may be missing a better one outside the band."""
_OUTSIDE = -(1 << 29)
_LEAST_TASK_LINKS = 256


class _Band(NamedTuple):
    """Cell (r, c) is at place c - r - lowest of its row, where `lowest` is the band's first diagonal."""

    h: NDArray[np.int32]
    f: NDArray[np.int32]
    """Of the last row: H, and the F that leaves it."""
    scores: NDArray[np.int32]
    """For each class of the target's base, and 0 for row 0: with the query's base at row + place."""
    slopes: NDArray[np.int32]
    """The cost of extending a gap to each place."""
    directions: NDArray[np.int8]


def fill(device: Device, target: Strands, query: Strands, chains: Alignments, params: GappedParams) -> Alignments:
    """Alignments, not yet scored. A chain breaks where two runs have too poor a path between them."""
    if not len(chains.runs):
        return chains
    opens = np.zeros(len(chains.runs) + 1, np.bool_)
    opens[chains.first_runs] = opens[-1] = True
    runs, given_up = chains.runs.copy(), np.zeros(len(chains.runs), np.int64)
    _cut_back(chains.runs, opens, runs, given_up)
    between = np.append(runs[1:, QUERY] - runs[:-1, QUERY] - runs[:-1, LENGTH], 0) * ~opens[1:]

    def task(own: slice) -> tuple[Ints, NDArray[np.bool_]]:
        h, f = np.empty((2, _MAX_WIDTH + 1), np.int32)
        scores = np.zeros((_NO_BASE + 1, _MAX_ROWS + _MAX_WIDTH), np.int32)
        slopes = np.arange(_MAX_WIDTH, dtype=np.int32) * params.gap_extend
        band = _Band(h, f, scores, slopes, np.empty((_MAX_ROWS, _MAX_WIDTH), np.int8))
        room, ahead = int((between[own] + 1).sum()), slice(own.start, own.stop + 1)
        filled, ends = np.empty((room, RUN_COLUMNS), np.int64), np.zeros(room, np.bool_)
        count = _fill(target.codes, query.codes, runs[ahead], opens[ahead], given_up[own], params, band, filled, ends)
        return filled[:count].copy(), ends[:count]

    links = 1 + between // (4 * MARGIN)
    parts = device.map(task, tasks(links, max(links.sum() // (8 * device.threads), _LEAST_TASK_LINKS)))
    filled, ends = map(np.concatenate, zip(*parts, strict=True))
    counts = np.diff(np.flatnonzero(ends), prepend=-1)
    return Alignments(np.zeros_like(counts), counts, filled)


@compiled
def _cut_back(whole: Ints, opens: NDArray[np.bool_], runs: Ints, given_up: Ints) -> None:
    for run in range(1, len(runs)):
        if not opens[run]:
            overlap = max(overlap_of(whole, run - 1, run), 0)
            tail, head = min(overlap + MARGIN, spare(whole, run - 1)), min(overlap + MARGIN, spare(whole, run))
            runs[run - 1, LENGTH] -= tail
            runs[run, TARGET] += head
            runs[run, QUERY] += head
            runs[run, LENGTH] -= head
            given_up[run - 1] = tail + head - overlap


@compiled
def _fill(
    target: Bytes,
    query: Bytes,
    runs: Ints,
    opens: NDArray[np.bool_],
    given_up: Ints,
    params: GappedParams,
    band: _Band,
    filled: Ints,
    ends: NDArray[np.bool_],
) -> int:
    """Write each run, and then the path to the next. `ends` marks the last run of an alignment."""
    count = 0
    for run in range(len(given_up)):
        for column in range(RUN_COLUMNS):
            filled[count, column] = runs[run, column]
        count += 1
        ends[count - 1] = opens[run + 1]
        if not opens[run + 1]:
            row, column = runs[run, TARGET] + runs[run, LENGTH], runs[run, QUERY] + runs[run, LENGTH]
            rows, columns = runs[run + 1, TARGET] - row, runs[run + 1, QUERY] - column
            score = _sweep(target[row : row + rows], query[column : column + columns], params, band)
            skipped, indel = max(min(rows, columns) - given_up[run], 0), abs(rows - columns)
            least = _LEAST_PAIR_SCORE * skipped - _SLACK - (indel > 0) * params.gap_open - indel * params.gap_extend
            if score < WEAK_MATCH * given_up[run] + max(least, -params.ydrop):
                ends[count - 1] = True
            else:
                count += _trace(band.directions, row, column, rows, columns, filled[count:])
    return count


@inlined
def _diagonals(rows: int, columns: int) -> tuple[int, int]:
    """The band's lowest, and how many it has."""
    width = (abs(columns - rows) + 2 * BAND) // LANES * LANES + LANES
    return (columns - rows - width + 1) // 2, width


@inlined
def _sweep(target: Bytes, query: Bytes, params: GappedParams, band: _Band) -> int:
    """A vector is part of a row. Cells beyond the query's ends hold nonsense, which no true cell reads."""
    h, f, (lowest, width) = band.h, band.f, _diagonals(len(target), len(query))
    for at in range(max(1 - lowest, 0), min(len(query) + 1 - lowest, len(target) + width)):
        for base in range(_NO_BASE):
            band.scores[base, uint64(at)] = pair_score(base, query[uint64(at + lowest - 1)])
    for place in range(width + 1):
        h[place] = f[place] = _OUTSIDE
    h[-lowest] = 0
    zero, gap_open, extend = splat(h, 0), splat(h, params.gap_open), splat(h, params.gap_extend)
    for row in range(len(target) + 1):
        scores, best = band.scores[target[row - 1] & CLASS_BITS if row else _NO_BASE], _OUTSIDE
        for place in range(0, width, LANES):
            paired, above = load(h, place) + load(scores, row + place), load(f, place + 1)
            # With the cost of extending a gap this far added back, E is a running maximum.
            slope = load(band.slopes, place)
            so_far = maximum(running_maximum(maximum(paired, above) + slope), splat(h, best))
            e, best = shift_in(best, so_far) - slope - gap_open, lane(so_far, LANES - 1)
            cell = maximum(maximum(paired, above), e)
            bits = where_above(cell, paired, splat(h, BY_GAP), zero) + where_above(above, e, splat(h, FROM_ABOVE), zero)
            bits = bits + where_above(e, cell - gap_open, splat(h, E_EXTENDS), zero)
            bits = bits + where_above(above, cell - gap_open, splat(h, F_EXTENDS), zero)
            store(h, place, cell)
            store(f, place, maximum(above, cell - gap_open) - extend)
            store(band.directions[row], place, resize(band.directions, bits))
    score: int = h[len(query) - len(target) - lowest]
    return score


@inlined
def _trace(directions: NDArray[np.int8], first_row: int, first_column: int, row: int, column: int, runs: Ints) -> int:
    lowest, count, length, gap = _diagonals(row, column)[0], 0, 0, 0
    while row or column or length:
        bits = directions[row, column - row - lowest]
        if not bits & gap:
            gap = (F_EXTENDS if bits & FROM_ABOVE else E_EXTENDS) * (bits & BY_GAP != 0)
        if length and (gap or not row):
            runs[count, TARGET], runs[count, QUERY] = first_row + row, first_column + column
            runs[count, LENGTH] = length
            count, length = count + 1, 0
        if row or column:
            row, column, length = row - (gap != E_EXTENDS), column - (gap != F_EXTENDS), length + (gap == 0)
    reverse_runs(runs[:count])
    return count
