"""Every occurrence of a pattern with at most some edits."""

from dataclasses import dataclass

import numpy as np

from workers.engine.algorithms.patterns import edits as package
from workers.engine.algorithms.patterns.edits import occurrences
from workers.engine.algorithms.patterns.edits.interface import (
    CANDIDATE_COLUMNS,
    EDIT,
    PATTERN,
    START,
    UNKNOWN,
    Kernels,
)
from workers.engine.algorithms.patterns.edits.tables import Probes, Tables, build_probes, build_tables
from workers.engine.algorithms.patterns.hits import Hits
from workers.engine.algorithms.patterns.interface import Reach, Stretch
from workers.engine.algorithms.patterns.patterns import Patterns
from workers.engine.device import Device
from workers.engine.device.arrays import DeviceArray, Ints

_CHEAP_CELLS = 1 << 12
"""Up to this length times edits, aligning a needless candidate costs less than sorting it out on the host."""
_BYTES_PER_FLAG = 64
"""If all are set, with their numbers and the temporaries of listing them."""


@dataclass(frozen=True)
class EditSearch:
    probes: Probes
    tables: Tables
    lengths: Ints
    """Of each pattern."""
    strands: int
    reach: Reach

    @classmethod
    def build(cls, device: Device, patterns: Patterns, edits: int, max_unknown: float) -> "EditSearch":
        lengths, longest = patterns.lengths, int(patterns.lengths.max())
        # A hit depends on its rivals, those on theirs, and each on the next start.
        # A stretch's last letter is not read.
        reach = Reach(lengths[:: patterns.strands], edits, context=2 * occurrences.reach(longest, edits) + 2)
        probes = build_probes(device, patterns, edits)
        tables = build_tables(device, patterns, edits, max_unknown, probes.tile_letters)
        device.synchronize()
        return cls(probes, tables, lengths, patterns.strands, reach)

    @property
    def nbytes(self) -> int:
        return sum(getattr(part, "nbytes", 0) for part in (self.lengths, *self.probes, *self.tables))

    def span_letters(self, device: Device) -> int:
        probes, flags = len(self.probes.owners), device.working_memory // (_BYTES_PER_FLAG * device.threads)
        return min(_kernels(device).SPAN_WORK, flags * self.probes.tile_letters) // probes

    def find(self, device: Device, stretch: Stretch, first_only: bool, room: int) -> tuple[int, Ints]:
        kernels = _kernels(device)
        flagged = self._flagged(device, stretch)
        found, candidates = kernels.locate(device, self.tables, stretch, flagged, first_only, room)
        if not 0 < found <= room:
            return found, np.empty((0, CANDIDATE_COLUMNS), np.int64)
        if self.reach.longest * self.reach.slack > _CHEAP_CELLS:
            on_host = device.download(candidates), device.download(stretch.offsets)
            candidates = device.upload(occurrences.worth_aligning(*on_host, self.lengths))
        aligned = kernels.align(device, self.tables, stretch, candidates)
        return len(aligned), aligned

    def _flagged(self, device: Device, stretch: Stretch) -> DeviceArray:
        xp, probes, patterns = device.xp, self.probes, len(self.lengths)
        flags = xp.flatnonzero(_kernels(device).sieve(device, probes, stretch))
        flagged = flags // len(probes.owners) * patterns + probes.owners.take(flags % len(probes.owners))
        if probes.in_pieces and len(flagged):  # the match of a later piece may have started in the tile before
            return xp.unique(xp.concatenate([flagged, flagged[flagged >= patterns] - patterns]))
        return flagged

    def decode(self, raw: Ints, origin: int, offsets: Ints) -> Hits:
        kept = occurrences.best_of_each(raw, offsets - origin, self.lengths)
        starts, patterns, costs, ends = kept[np.argsort(kept[:, START] << 32 | kept[:, PATTERN])].T
        records = offsets.searchsorted(starts + origin, side="right") - 1
        queries, strands = np.divmod(patterns, self.strands)
        edits, (unknown, gaps) = costs // EDIT, np.divmod(costs % EDIT, UNKNOWN)
        return Hits(records, starts + origin, ends + origin, queries, strands, edits, edits - gaps, unknown)


def _kernels(device: Device) -> Kernels:
    kernels: Kernels = device.kernels(package.__name__)
    return kernels
