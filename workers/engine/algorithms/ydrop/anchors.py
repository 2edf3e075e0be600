"""The pairs that gapped extension starts from."""

import numpy as np

from workers.engine.algorithms.seeds.genome import Genome
from workers.engine.algorithms.seeds.interface import LENGTH, QUERY, RUN_COLUMNS, TARGET
from workers.engine.algorithms.ydrop.interface import Scores, score_of
from workers.engine.device import Device
from workers.engine.device.arrays import Bytes, Ints
from workers.engine.device.jit import compiled
from workers.engine.device.ordering import sort_order
from workers.engine.device.spans import positions_in

PEAK_BASES = 31
PIECE_BASES = 512
"""A long segment has an anchor for each piece, so that tiles can run side by side all along it."""
CELL_BASES, CELL_DIAGONALS = 1024, 512
_TASK_BASES = 1 << 18


def find_anchors(device: Device, target: Genome, query: Genome, scores: Scores, segments: Ints) -> Ints:
    """The middle of the best `PEAK_BASES` of each piece: in the segments' order, and each one's best first."""
    counts = np.maximum(segments[:, LENGTH] // PIECE_BASES, 1)
    owners, numbers = np.arange(len(segments)).repeat(counts), positions_in(0, counts)
    pieces = segments[owners, :RUN_COLUMNS] + np.outer(numbers, [PIECE_BASES, PIECE_BASES, -PIECE_BASES])
    pieces[numbers + 1 < counts[owners], LENGTH] = PIECE_BASES + PEAK_BASES - 1
    peaks, tasks = np.empty(len(pieces), np.int64), pieces[:, LENGTH].sum() // _TASK_BASES + 1
    parts = zip(np.array_split(pieces, tasks), np.array_split(peaks, tasks), strict=True)
    list(device.map(lambda part: _move_to_peaks(target.codes, query.codes, scores, *part), parts))
    return pieces[:, :LENGTH].take(sort_order(device, owners, -peaks), axis=0)


def best_in_cells(device: Device, target: Genome, query: Genome, anchors: Ints) -> Ints:
    """The numbers of those that have no better one in their cell of the plane, in order."""
    records, strands = target.strands_at(anchors[:, TARGET]), query.strands_at(anchors[:, QUERY])
    rows, columns = anchors[:, TARGET] - target.starts[records], anchors[:, QUERY] - query.starts[strands]
    cells = np.stack([anchors[:, QUERY] - columns % CELL_BASES, records, (rows - columns) // CELL_DIAGONALS])
    order = sort_order(device, *cells)
    return np.sort(order[np.diff(cells[:, order], prepend=-1).any(axis=0)])


@compiled
def _move_to_peaks(target: Bytes, query: Bytes, scores: Scores, pieces: Ints, peaks: Ints) -> None:
    for piece in range(len(pieces)):
        row, column, length = pieces[piece, TARGET], pieces[piece, QUERY], pieces[piece, LENGTH]
        span, score = min(length, PEAK_BASES), 0
        for at in range(span):
            score += score_of(scores, target[row + at], query[column + at])
        best, start = score, 0
        for at in range(length - span):
            score += score_of(scores, target[row + at + span], query[column + at + span])
            score -= score_of(scores, target[row + at], query[column + at])
            if score > best:
                best, start = score, at + 1
        pieces[piece, TARGET] += start + span // 2
        pieces[piece, QUERY] += start + span // 2
        peaks[piece] = best
