"""Every place where a pattern differs from the text in at most some positions."""

from dataclasses import dataclass

import numpy as np

from workers.engine.algorithms.patterns import mismatches as package
from workers.engine.algorithms.patterns.hits import Hits, run_starts
from workers.engine.algorithms.patterns.interface import Reach, Stretch
from workers.engine.algorithms.patterns.mismatches.index import Index, build_index
from workers.engine.algorithms.patterns.mismatches.interface import HALF_BITS, Kernels
from workers.engine.algorithms.patterns.patterns import Patterns
from workers.engine.device import Device
from workers.engine.device.arrays import Ints


@dataclass(frozen=True)
class MismatchSearch:
    index: Index
    lengths: Ints
    """Of each pattern."""
    strands: int
    reach: Reach

    @classmethod
    def build(cls, device: Device, patterns: Patterns, mismatches: int, max_unknown: float) -> "MismatchSearch":
        index = build_index(device, patterns, mismatches, max_unknown)
        return cls(index, patterns.lengths, patterns.strands, Reach(patterns.lengths[:: patterns.strands]))

    @property
    def nbytes(self) -> int:
        return sum(getattr(part, "nbytes", 0) for part in (self.lengths, *self.index))

    def span_letters(self, device: Device) -> int:
        return 1 << HALF_BITS - 1

    def find(self, device: Device, stretch: Stretch, first_only: bool, room: int) -> tuple[int, Ints]:
        pairs = (len(stretch.offsets) - 1) * self.index.pattern_count
        if first_only and pairs <= stretch.letters:
            leftmost = device.xp.full(pairs, stretch.letters, np.int64)
        else:
            leftmost = device.xp.empty(0, np.int64)
        kernels: Kernels = device.kernels(package.__name__)
        return kernels.scan(device, self.index, stretch, first_only, leftmost, room)

    def decode(self, raw: Ints, origin: int, offsets: Ints) -> Hits:
        raw = raw[np.argsort(raw[:, 0])]
        raw = raw[run_starts(raw[:, 0])]
        (starts, mismatches), (patterns, unknown) = raw.T >> HALF_BITS, raw.T & (1 << HALF_BITS) - 1
        starts = starts + origin
        records, ends = offsets.searchsorted(starts, side="right") - 1, starts + self.lengths[patterns]
        queries, strands = np.divmod(patterns, self.strands)
        return Hits(records, starts, ends, queries, strands, mismatches, mismatches, unknown)
