"""Which records meet: two streams of batches, cut into tasks of a size that suits the device."""

from collections import deque
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from workers.engine.align import shapes
from workers.engine.align.kernels import STRIP_ROWS, Kernels
from workers.engine.arrays import Ints
from workers.engine.errors import InputError
from workers.engine.jit import compiled
from workers.engine.sequences.batch import Batch

TASK_TEXT = 1 << 27
"""Letters in all of a task's pairs, which bound the text of its rows."""


class Records:
    """A role's records, to be taken any number at a time."""

    def __init__(self, batches: Iterator[Batch]) -> None:
        self._batches = batches
        self._held: deque[Batch] = deque()
        self.taken = 0

    def look_ahead(self, letters: int = 0, records: int = 1) -> int:
        """Read until this much is at hand, or all that is left. Returns the records at hand."""
        count, size = sum(map(len, self._held)), sum(len(batch.residues) for batch in self._held)
        while (count < records or size < letters) and (batch := next(self._batches, None)):
            self._held.append(batch)
            count, size = count + len(batch), size + len(batch.residues)
        return count

    def take(self, count: int) -> list[Batch]:
        self.taken += count
        pieces = []
        while count:
            batch = self._held.popleft()
            if len(batch) > count:
                self._held.appendleft(batch.slice(count, len(batch)))
                batch = batch.slice(0, count)
            pieces.append(batch)
            count -= len(batch)
        return pieces

    def in_turn(self, letters: int) -> Iterator[list[Batch]]:
        while count := self.look_ahead(letters):
            yield self.take(count)


def zipped(queries: Records, targets: Records, letters: int) -> Iterator[tuple[list[Batch], list[Batch]]]:
    while count := min(queries.look_ahead(letters), targets.look_ahead(letters)):
        yield queries.take(count), targets.take(count)
    if queries.taken and (queries.look_ahead() or targets.look_ahead()):
        for records in (queries, targets):
            deque(records.in_turn(letters), maxlen=0)
        raise InputError(
            f"there are {queries.taken:,} queries and {targets.taken:,} targets: pairing=zip needs as many "
            "of each, or one target; pairing=all aligns every query with every target"
        )


class Pairs(NamedTuple):
    queries: Ints
    targets: Ints
    done: float
    """The share of the two sides' pairs that is done with these."""


def cut(kernels: Kernels, query_lengths: Ints, target_lengths: Ints, crossed: bool, band: int) -> Iterator[Pairs]:
    """Query i with target i or, if `crossed`, each query with each target."""
    total = len(query_lengths) * (len(target_lengths) if crossed else 1)
    for first in range(0, total, kernels.TASK_PAIRS):
        numbers = np.arange(first, min(first + kernels.TASK_PAIRS, total))
        queries, targets = np.divmod(numbers, len(target_lengths)) if crossed else (numbers, numbers)
        edges = np.empty(len(numbers) + 1, np.int64)
        count = _edges(query_lengths, queries, target_lengths, targets, band, kernels.TASK_CELLS, edges)
        for start, end in pairwise(edges[:count].tolist()):
            yield Pairs(queries[start:end], targets[start:end], (first + end) / total)


@compiled
def _edges(
    query_lengths: Ints, queries: Ints, target_lengths: Ints, targets: Ints, band: int, most_cells: int, edges: Ints
) -> int:
    count, cells, text = 0, most_cells, 0
    for i in range(len(queries)):
        if cells >= most_cells or text >= TASK_TEXT:
            edges[count] = i
            count, cells, text = count + 1, 0, 0
        rows, columns = query_lengths[queries[i]], target_lengths[targets[i]]
        low, high = shapes.diagonals(rows, columns, band)
        cells += rows * min(columns, high - low + STRIP_ROWS)
        text += rows + min(columns, 8 * rows)
    edges[count] = len(queries)
    return count + 1
