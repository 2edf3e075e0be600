"""Pairs, cut into tasks of a size that suits the device."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from workers.engine.algorithms.dp import shapes
from workers.engine.algorithms.dp.aligner import Aligner, Alignments, Spans
from workers.engine.algorithms.dp.interface import GLOBAL, STRIP_ROWS, Scheme
from workers.engine.contract.progress import Progress
from workers.engine.contract.shards import EVERYTHING
from workers.engine.device.arrays import Ints
from workers.engine.device.jit import compiled

TASK_TEXT = 1 << 27
"""Letters in all of a task's pairs, which bound the text of its rows."""
_LEAST_TEXT = 1 << 20
_BYTES_PER_LETTER = 24
"""So that all threads' CIGARs, on both strands, take at most a quarter of the device's memory."""


def cut(
    aligner: Aligner, query_lengths: Ints, target_lengths: Ints, crossed: bool, shard: range = EVERYTHING
) -> Iterator[tuple[range, float]]:
    """The shard's pairs in tasks, each with the share of all pairs that is done with it.

    Pair i is query i with target i. If `crossed`, pairs are numbered by query and then by target.
    """
    kernels, total = aligner.kernels, len(query_lengths) * (len(target_lengths) if crossed else 1)
    start, stop = shard.start, min(shard.stop, total)
    share = aligner.device.working_memory // (_BYTES_PER_LETTER * aligner.device.threads)
    text = min(max(share, _LEAST_TEXT), TASK_TEXT)
    while start < stop:
        # Equal tasks, so that the last is not too small to fill the device.
        most = -(-(stop - start) // -(-(stop - start) // kernels.TASK_PAIRS))
        end = _task_end(aligner.scheme, query_lengths, target_lengths, crossed, (kernels.TASK_CELLS, text), start, most)
        yield range(start, end), end / total
        start = end


def align_all(aligner: Aligner, queries: Spans, targets: Spans, progress: Progress = lambda _: None) -> Alignments:
    """Query i with target i, for any number of pairs from one up."""

    def align(task: tuple[range, float]) -> Alignments:
        pairs = slice(task[0].start, task[0].stop)
        return aligner.align(queries.take(pairs), targets.take(pairs))

    tasks, parts = list(cut(aligner, queries.lengths, targets.lengths, False)), []
    for part in aligner.device.map(align, tasks):
        parts.append(part)
        progress(len(parts) / len(tasks))
    results, cigars = zip(*parts, strict=True)
    return Alignments(np.concatenate(results, axis=1), None if cigars[0] is None else pa.concat_arrays(cigars))


@compiled
def _task_end(
    scheme: Scheme,
    query_lengths: Ints,
    target_lengths: Ints,
    crossed: bool,
    limits: tuple[int, int],
    start: int,
    most: int,
) -> int:
    query, target = divmod(start, len(target_lengths)) if crossed else (start, start)
    cells = text = 0
    for pair in range(start, start + most):
        if cells >= limits[0] or text >= limits[1]:
            return pair
        rows, columns = query_lengths[query], target_lengths[target]
        low, high = shapes.diagonals(rows, columns, scheme.band)
        cells += rows * min(columns, high - low + STRIP_ROWS)
        text += rows + (columns if scheme.mode == GLOBAL else min(columns, 8 * rows))
        target += 1
        if not crossed or target == len(target_lengths):
            query, target = query + 1, 0 if crossed else target
    return start + most
