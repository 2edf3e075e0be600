"""Segments that follow each other closely on both genomes become chains."""

from typing import NamedTuple

import numpy as np
from numba import uint64
from numpy.typing import NDArray

from workers.engine.algorithms.seeds.alignments import Alignments
from workers.engine.algorithms.seeds.genome import BIN_BASES, Strands
from workers.engine.algorithms.seeds.interface import LENGTH, QUERY, RUN_COLUMNS, TARGET
from workers.engine.algorithms.seeds.scoring import WEAK_MATCH, pair_score
from workers.engine.algorithms.ydrop.params import GappedParams
from workers.engine.device import Device
from workers.engine.device.arrays import Bytes, Ints
from workers.engine.device.jit import compiled, inlined
from workers.engine.device.ordering import sort_order

MAX_SKIPPED, MAX_OVERLAP, MAX_INDEL = 512, 2048, 320
"""Between two segments of a chain. They overlap where an indel lies in a tandem repeat."""
_SKIPPED_COST = 10
"""Of a pair between two segments, which may be anything from alike to unrelated."""
_MAX_TRIED = 256
"""Predecessors of one segment, which bounds the time in repeats."""
LONG_SEGMENT, SHORT_SEGMENT = 1000, 250
_TASK_SEGMENTS = 1 << 13


class _Axes(NamedTuple):
    """The strands that each segment lies on."""

    target: Ints
    query: Ints


def tidy(device: Device, target: Strands, query: Strands, segments: Ints, xdrop: int) -> Ints:
    """Runs that are ready to chain.

    Masked bases and skipped repeats stop the seeds' extension, so long segments go on through them. Most of the
    others are echoes: short repeats, in a stretch of the query that a long segment has placed. Those are dropped.
    """
    runs, is_long = segments[:, :RUN_COLUMNS], segments[:, LENGTH] >= LONG_SEGMENT
    long = _grown(device, target, query, _by_diagonal(device, runs.compress(is_long, axis=0)), xdrop)
    kept, is_placed = np.empty(len(segments), np.bool_), np.zeros(len(query.codes) // BIN_BASES, np.bool_)
    _find_echoes(long, query.mirrors[query.strands_at(long[:, QUERY])], segments, is_placed, kept)
    runs = _by_diagonal(device, np.concatenate([long, runs[kept & ~is_long]]))
    return runs[: _join_touching(runs)]


def _by_diagonal(device: Device, runs: Ints) -> Ints:
    return runs.take(sort_order(device, runs[:, TARGET] - runs[:, QUERY], runs[:, QUERY]), axis=0)


def _grown(device: Device, target: Strands, query: Strands, runs: Ints, xdrop: int) -> Ints:
    """Each way, as far as the next on its diagonal at most."""
    starts, ends = runs[:, :LENGTH], runs[:, :LENGTH] + runs[:, LENGTH, None]
    room = np.full((len(runs), 2), len(query.codes))
    for side, genome in (TARGET, target), (QUERY, query):
        own = genome.strands_at(starts[:, side])
        room = np.minimum(room, np.stack([starts[:, side] - genome.starts[own], genome.ends[own] - ends[:, side]], 1))
    is_in_line = np.diff(starts[:, TARGET] - starts[:, QUERY]) == 0
    between = (starts[1:, QUERY] - ends[:-1, QUERY])[is_in_line].clip(0)
    for neighbours in room[1:, 0], room[:-1, 1]:
        neighbours[is_in_line] = np.minimum(neighbours[is_in_line], between)
    parts = [slice(start, start + _TASK_SEGMENTS) for start in range(0, len(runs) + 1, _TASK_SEGMENTS)]
    list(device.map(lambda own: _grow(target.codes, query.codes, runs[own], room[own], xdrop), parts))
    return runs


def chain(device: Device, target: Strands, query: Strands, runs: Ints, params: GappedParams) -> Alignments:
    """Each run is in one chain. A chain's runs may still overlap, and its score is a guess."""
    runs = runs.take(sort_order(device, runs[:, QUERY] + runs[:, LENGTH], runs[:, TARGET]), axis=0)
    axes = _Axes(target.strands_at(runs[:, TARGET]), query.strands_at(runs[:, QUERY]))
    ends = runs[:, QUERY] + runs[:, LENGTH]
    nearest = np.minimum(ends.searchsorted(runs[:, QUERY] + MAX_OVERLAP, "right"), np.arange(len(runs)))
    bounds = np.stack([ends.searchsorted(runs[:, QUERY] - MAX_SKIPPED), ends.searchsorted(runs[:, QUERY]), nearest])
    scores, previous, members = np.empty((3, len(runs)), np.int64)
    _link(runs, axes, bounds, params.gap_open, params.gap_extend, min(params.reach, MAX_INDEL), scores, previous)
    totals, counts = np.empty((2, len(runs)), np.int64)
    count = _trace(sort_order(device, -scores), scores, previous, members, totals, counts)
    return Alignments(totals[:count][::-1], counts[:count][::-1], runs.take(members[::-1], axis=0))


@inlined
def overlap_of(runs: Ints, before: int, after: int) -> int:
    """On the genome where it is longer. Below 0, the pairs that fit between them."""
    nearest: int = min(runs[after, TARGET] - runs[before, TARGET], runs[after, QUERY] - runs[before, QUERY])
    overlap: int = runs[before, LENGTH] - nearest
    return overlap


@inlined
def spare(runs: Ints, run: int) -> int:
    """The pairs that a run can give up at each end."""
    pairs: int = (runs[run, LENGTH] - 1) // 2
    return pairs


@compiled
def _find_echoes(
    long: Ints, mirrors: Ints, segments: Ints, is_placed: NDArray[np.bool_], kept: NDArray[np.bool_]
) -> None:
    """Bins count from the start of each strand. Those at a long segment's ends are not placed."""
    for own in range(len(long)):
        for start in (long[own, QUERY], mirrors[own] - long[own, QUERY] - long[own, LENGTH]):
            is_placed[start // BIN_BASES + 2 : (start + long[own, LENGTH]) // BIN_BASES - 1] = True
    for own in range(len(segments)):
        start, length = segments[own, QUERY], segments[own, LENGTH]
        is_inside = is_placed[start // BIN_BASES] and is_placed[(start + length) // BIN_BASES]
        kept[own] = length >= SHORT_SEGMENT or not is_inside


@compiled
def _grow(target: Bytes, query: Bytes, runs: Ints, room: Ints, xdrop: int) -> None:
    for run in range(len(runs)):
        for side in range(2):
            step, first = 2 * side - 1, runs[run, LENGTH] if side else -1
            row, column, score, best, gained = runs[run, TARGET] + first, runs[run, QUERY] + first, 0, 0, 0
            for at in range(room[run, side]):
                score += pair_score(target[uint64(row + step * at)], query[uint64(column + step * at)])
                if score > best:
                    best, gained = score, at + 1
                elif score < best - xdrop:
                    break
            runs[run, LENGTH] += gained
            runs[run, TARGET] -= gained * (1 - side)
            runs[run, QUERY] -= gained * (1 - side)


@compiled
def _join_touching(runs: Ints) -> int:
    count = 0
    for run in range(len(runs)):
        row, column, length = runs[run, TARGET], runs[run, QUERY], runs[run, LENGTH]
        apart = column - runs[count - 1, QUERY]
        if count and row - runs[count - 1, TARGET] == apart and apart <= runs[count - 1, LENGTH]:
            runs[count - 1, LENGTH] = max(runs[count - 1, LENGTH], apart + length)
        else:
            runs[count, TARGET], runs[count, QUERY], runs[count, LENGTH] = row, column, length
            count += 1
    return count


@compiled
def _link(
    runs: Ints, axes: _Axes, bounds: Ints, gap_open: int, gap_extend: int, max_indel: int, scores: Ints, previous: Ints
) -> None:
    """For each run, the best chain that ends with it. Its predecessor ends on the query near where it starts."""
    for run in range(len(runs)):
        best, previous[run], middle = 0, -1, bounds[1, run]
        for other in range(max(bounds[0, run], middle - _MAX_TRIED), min(bounds[2, run], middle + _MAX_TRIED)):
            indel = abs(runs[run, TARGET] - runs[run, QUERY] - runs[other, TARGET] + runs[other, QUERY])
            if indel > max_indel or axes.target[other] != axes.target[run] or axes.query[other] != axes.query[run]:
                continue
            overlap = overlap_of(runs, other, run)
            if overlap <= min(spare(runs, other) + spare(runs, run), MAX_OVERLAP):
                cost = max(WEAK_MATCH * overlap, -_SKIPPED_COST * overlap) + (indel > 0) * gap_open + indel * gap_extend
                if scores[other] - cost > best:
                    best, previous[run] = scores[other] - cost, other
        scores[run] = best + WEAK_MATCH * runs[run, LENGTH]


@compiled
def _trace(best_first: Ints, scores: Ints, previous: Ints, members: Ints, totals: Ints, counts: Ints) -> int:
    """Follow each chain back, as far as a run that a better one has. Returns how many there are."""
    used, size, count = -2, 0, 0
    for last in best_first:
        run, first = last, size
        while run >= 0 and previous[run] != used:
            members[size] = run
            size, run = size + 1, previous[run]
            previous[members[size - 1]] = used
        if size > first:
            totals[count], counts[count] = scores[last] - (scores[run] if run >= 0 else 0), size - first
            count += 1
    return count
