"""Circular records, unrolled so that any search can take them as lines.

    record           A B C D E F
    unrolled     E F A B C D E F A B C
                     └─── own ─┘

A circle's hits are those that start in its own lap. The margins hold the rest of their letters, and the hits that they
compete or pair with.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from workers.engine.algorithms.patterns.hits import Hits
from workers.engine.algorithms.patterns.interface import Reach
from workers.engine.device.arrays import Bytes, Ints
from workers.engine.device.jit import compiled
from workers.engine.input.batch import Batch
from workers.engine.input.reader import AnyBatch

_MOST_LAPS = 5
"""In a margin. A hit, the way to its partner, the partner, its rival and their context each take one at most."""


@dataclass(frozen=True)
class Text:
    """A batch of linear records."""

    batch: AnyBatch

    def origins(self, records: Ints) -> Ints:
        """Where their first letters are in the batch."""
        return self.batch.offsets[records]

    def lengths(self, records: Ints) -> Ints:
        return self.batch.offsets[records + 1] - self.batch.offsets[records] - 1

    def past_origin(self, hits: Hits) -> Ints:
        """By how many letters each passes its record's end."""
        return np.zeros(len(hits.ends), np.int64)

    def fitting(self, hits: Hits, reach: Reach) -> Hits:
        """Without those of a query that is too long for its record, and goes round more than once."""
        return hits

    def own(self, hits: Hits) -> Hits:
        """Without those that start in a margin."""
        return hits


@dataclass(frozen=True)
class Unrolled(Text):
    leads: Ints
    """Letters in the margin before each record."""
    laps: Ints
    """Each record's length, without its margins."""

    @classmethod
    def of(cls, batch: Batch, circular: NDArray[np.bool_], before: int, after: int, reach: Reach) -> "Unrolled":
        laps = batch.lengths
        most = _MOST_LAPS * (laps + 2 * reach.slack + 1) * (circular & (laps > 0))
        leads = most.clip(max=before)
        offsets = np.append(0, (leads + laps + most.clip(max=after) + 1).cumsum())

        def unrolled(letters: Bytes) -> Bytes:
            out = np.empty(offsets[-1], np.uint8)
            _unroll(letters, batch.offsets, leads, offsets, out)
            return out

        qualities = None if batch.qualities is None else unrolled(batch.qualities)
        return cls(replace(batch, residues=unrolled(batch.residues), qualities=qualities, offsets=offsets), leads, laps)

    def origins(self, records: Ints) -> Ints:
        return super().origins(records) + self.leads[records]

    def lengths(self, records: Ints) -> Ints:
        return self.laps[records]

    def past_origin(self, hits: Hits) -> Ints:
        return np.maximum(hits.ends - self.origins(hits.records) - self.laps[hits.records], 0)

    def fitting(self, hits: Hits, reach: Reach) -> Hits:
        return hits.take(reach.lengths[hits.queries] - reach.slack <= self.laps[hits.records])

    def own(self, hits: Hits) -> Hits:
        places = hits.starts - self.origins(hits.records)
        return hits.take((places >= 0) & (places < self.laps[hits.records]))


@compiled
def _unroll(letters: Bytes, offsets: Ints, leads: Ints, new_offsets: Ints, out: Bytes) -> None:
    for record in range(len(leads)):
        source = letters[offsets[record] : offsets[record + 1]]
        target = out[new_offsets[record] : new_offsets[record + 1]]
        lap = len(source) - 1
        at = -leads[record] % max(lap, 1)
        for place in range(len(target) - 1):
            target[place] = source[at]
            at = at + 1 if at + 1 < lap else 0
        target[-1] = source[-1]
