"""Which records meet: two streams of batches, cut into tasks of a size that suits the device."""

from collections import deque
from collections.abc import Iterator

from workers.engine.align import shapes
from workers.engine.align.aligner import Aligner
from workers.engine.align.kernels import GLOBAL, STRIP_ROWS, Scheme
from workers.engine.arrays import Ints
from workers.engine.errors import InputError
from workers.engine.jit import compiled
from workers.engine.sequences.batch import Batch
from workers.engine.shards import EVERYTHING

TASK_TEXT = 1 << 27
"""Letters in all of a task's pairs, which bound the text of its rows."""
_LEAST_TEXT = 1 << 20
_BYTES_PER_LETTER = 24
"""So that all threads' CIGARs, on both strands, take at most a quarter of the device's memory."""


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
