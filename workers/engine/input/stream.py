"""A role's records as one stream, whatever files and batches they came in."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import Generic, NamedTuple

import numpy as np
from typing_extensions import TypeVar

from workers.engine.contract.shards import EVERYTHING
from workers.engine.device.arrays import Ints
from workers.engine.input.batch import Batch
from workers.engine.input.parse.cuda import DeviceBatch

B = TypeVar("B", Batch, Batch | DeviceBatch, default=Batch)


class Group(NamedTuple, Generic[B]):
    """Consecutive records that a kind works on at once."""

    batches: list[B]
    first: int
    """Records of the stream before it."""
    before: float
    after: float
    """The shares of the stream that are done before it, and with it."""

    @property
    def records(self) -> int:
        return sum(map(len, self.batches))

    @property
    def lengths(self) -> Ints:
        return lengths_of(self.batches)


def lengths_of(batches: Sequence[Batch | DeviceBatch]) -> Ints:
    return np.concatenate([batch.lengths for batch in batches])


class RecordStream(Generic[B]):
    def __init__(self, batches: Iterator[B], share_read: Callable[[], float] = float) -> None:
        """`share_read` tells how much of the role's files the batches so far came from."""
        self._batches: Iterator[B] = batches
        self._share_read = share_read
        self._held: deque[tuple[B, float]] = deque()
        self.taken, self._done = 0, 0.0

    def look_ahead(self, letters: int = 0, records: int = 1) -> int:
        """Read until this much is at hand, or all that is left. Returns the records at hand."""
        count, size = sum(len(batch) for batch, _ in self._held), sum(len(batch.residues) for batch, _ in self._held)
        while (count < records or size < letters) and (batch := next(self._batches, None)):
            self._held.append((batch, self._share_read()))
            count, size = count + len(batch), size + len(batch.residues)
        return count

    def take(self, count: int) -> Group[B]:
        """Of the records at hand."""
        batches, first, before = [], self.taken, self._done
        self.taken += count
        while count:
            batch, done = self._held.popleft()
            if len(batch) > count:
                self._held.appendleft((batch.slice(count, len(batch)), done))
                letters, batch = len(batch.residues), batch.slice(0, count)
                done = self._done + (done - self._done) * len(batch.residues) / letters
            batches.append(batch)
            count, self._done = count - len(batch), done
        return Group(batches, first, before, self._done)

    def groups(
        self, letters: int, shard: range = EVERYTHING, fitting: Callable[[Ints], int] | None = None
    ) -> Iterator[Group[B]]:
        """The shard's records, about `letters` at a time. Nothing beyond the shard need be read.

        `fitting` says how many records of the given lengths a group may have. It has one at least.
        """
        while self.taken < shard.start and (at_hand := self.look_ahead()):
            self.take(min(at_hand, shard.start - self.taken))
        while self.taken < shard.stop and (at_hand := self.look_ahead(letters)):
            most = max(fitting(lengths_of([batch for batch, _ in self._held])), 1) if fitting else at_hand
            yield self.take(min(at_hand, most, shard.stop - self.taken))

    def count_all(self) -> int:
        """Skip to the end."""
        deque(self.groups(0), maxlen=0)
        return self.taken


def in_step(streams: Sequence[RecordStream[B]], letters: int = 0, unit: int = 1) -> Iterator[list[Group[B]]]:
    """Equally many records of each, such as mates, and a multiple of `unit`, until one runs short."""
    while count := min(stream.look_ahead(letters, unit) for stream in streams) // unit * unit:
        yield [stream.take(count) for stream in streams]
