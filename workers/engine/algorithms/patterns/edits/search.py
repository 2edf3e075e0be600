"""Every occurrence of a pattern with at most some edits."""

from dataclasses import dataclass

import numpy as np

from workers.engine.algorithms.patterns import edits as package
from workers.engine.algorithms.patterns.edits import occurrences
from workers.engine.algorithms.patterns.edits.interface import (
    CANDIDATE_COLUMNS,
    COST,
    EDIT,
    NO_MATCH,
    PATTERN,
    START,
    UNKNOWN,
    Kernels,
)
from workers.engine.algorithms.patterns.edits.tables import Tables, build_tables
from workers.engine.algorithms.patterns.hits import Hits
from workers.engine.algorithms.patterns.interface import Reach, Stretch
from workers.engine.algorithms.patterns.patterns import Patterns
from workers.engine.device import Device
from workers.engine.device.arrays import Ints

_BYTES_PER_FLAG = 24
"""If all are set, with their numbers and the scan that lists them."""
_LOCATE_WORK = 16
"""A scalar column, in lanes of the sieve's."""
_SIEVED_EDITS = 7
"""With more, chance alone flags most tiles."""


@dataclass(frozen=True)
class EditSearch:
    tables: Tables
    lengths: Ints
    """Of each pattern."""
    strands: int
    reach: Reach

    @classmethod
    def build(cls, device: Device, patterns: Patterns, edits: int, max_unknown: float) -> "EditSearch":
        lengths, longest = patterns.lengths, int(patterns.lengths.max())
        # Whether a start is a candidate depends on the next, and the last letter of a stretch is not read.
        reach = Reach(lengths[:: patterns.strands], edits, context=occurrences.reach(longest, edits) + 2)
        return cls(build_tables(device, patterns, edits, max_unknown), lengths, patterns.strands, reach)

    @property
    def nbytes(self) -> int:
        return sum(getattr(part, "nbytes", 0) for part in (self.lengths, *self.tables))

    def span_letters(self, device: Device) -> int:
        tables, kernels = self.tables, _kernels(device)
        flags = device.working_memory // (_BYTES_PER_FLAG * device.threads)
        work = tables.pattern_count + len(self.lengths) * _LOCATE_WORK * (tables.edits > _SIEVED_EDITS)
        return min(kernels.SPAN_WORK // work, flags // tables.pattern_count * tables.tile_letters)

    def find(self, device: Device, stretch: Stretch, first_only: bool, room: int) -> tuple[int, Ints]:
        kernels = _kernels(device)
        flagged = device.xp.flatnonzero(kernels.sieve(device, self.tables, stretch))
        found, candidates = kernels.locate(device, self.tables, stretch, flagged, room)
        if not 0 < found <= room:
            return found, np.empty((0, CANDIDATE_COLUMNS), np.int64)
        return found, kernels.align(device, self.tables, stretch, candidates)

    def decode(self, raw: Ints, origin: int, offsets: Ints) -> Hits:
        raw = raw[raw[:, COST] != NO_MATCH]
        raw = raw[np.argsort(raw[:, PATTERN] << 32 | raw[:, START])]
        records = offsets.searchsorted(raw[:, START] + origin, side="right") - 1
        kept = np.flatnonzero(occurrences.best_of_each(raw, records, self.lengths))
        kept = kept[np.argsort(raw[kept, START] << 32 | raw[kept, PATTERN])]
        starts, patterns, costs, ends = raw[kept].T
        queries, strands = np.divmod(patterns, self.strands)
        edits, (unknown, gaps) = costs // EDIT, np.divmod(costs % EDIT, UNKNOWN)
        return Hits(records[kept], starts + origin, ends + origin, queries, strands, edits, edits - gaps, unknown)


def _kernels(device: Device) -> Kernels:
    kernels: Kernels = device.kernels(package.__name__)
    return kernels
