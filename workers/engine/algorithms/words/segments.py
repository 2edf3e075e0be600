"""From some queries' seeds, past the targets, to the segments that are worth extending with gaps."""

from collections.abc import Generator, Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from workers.engine.algorithms.seeds.genome import Genome
from workers.engine.algorithms.seeds.index import build_table
from workers.engine.algorithms.seeds.interface import QUERY, SCORE, WORD_BASES, Seed, SeedTable
from workers.engine.algorithms.words.interface import WINDOW, WORD, Kernels, Rules, Side, flank_gains
from workers.engine.device import Device
from workers.engine.device.arrays import DeviceArray

SEED = Seed((1 << WORD) - 1, WORD, WORD, 2 * WORD)
COLUMNS = SCORE + 1

_BUCKETS_PER_SEED = 64
"""In a small table, so that a word seldom meets another's seeds."""
_HITS_PER_SEGMENT = 8
"""A call has room for this share of its hits, unless they are repeats."""
_BYTES_PER_SEGMENT = 64


@dataclass(frozen=True)
class SegmentFinder:
    device: Device
    rules: Rules
    target: Genome
    query: Genome
    """Its planes mark the seeds."""
    starts: DeviceArray
    floors: DeviceArray
    """Of its sequences."""

    def find(self, sequences: range, windows: DeviceArray) -> Generator[tuple[DeviceArray, float]]:
        """The segments of those queries from the words in those windows, in parts, each with the share done."""
        first, end = int(self.query.starts[sequences[0]]), int(self.query.ends[sequences[-1]])
        planes = self.query.planes[first // WORD_BASES : end // WORD_BASES + 2]
        bits = min(((end - first + WINDOW) * _BUCKETS_PER_SEED).bit_length(), SEED.bucket_bits)
        table = build_table(self.device, first - first % WORD_BASES, planes, SEED._replace(bucket_bits=bits))
        hits_each = WINDOW * (1 + len(table.positions) / len(table.bounds))
        size = max(int(self._room * _HITS_PER_SEGMENT / hits_each), 1)
        room = min(self._room, int(len(windows) * hits_each))
        parts = [windows[at : at + size] for at in range(0, len(windows) if len(table.positions) else 0, size)]
        floor = int(self.floors[sequences.start : sequences.stop].min())
        extend = partial(self._extend, table, self._gains, self.rules._replace(promise=min(self.rules.promise, floor)))
        for number, found in enumerate(self.device.map(lambda part: list(extend(part, room)), parts), 1):
            for segments in found:
                # The table's first and last rows have seeds of other queries.
                yield segments[(segments[:, QUERY] >= first) & (segments[:, QUERY] < end)], number / len(parts)
            self.device.synchronize()  # before other threads get the parts' memory back

    @cached_property
    def _kernels(self) -> Kernels:
        kernels: Kernels = self.device.kernels(__package__)
        return kernels

    @cached_property
    def _gains(self) -> DeviceArray:
        return self.device.upload(flank_gains(self.rules.match, self.rules.mismatch))

    @cached_property
    def _room(self) -> int:
        affordable = self.device.workspace_bytes // (_BYTES_PER_SEGMENT * self.device.threads)
        return min(self._kernels.TASK_HITS // _HITS_PER_SEGMENT, affordable)

    def _extend(
        self, table: SeedTable, gains: DeviceArray, loosest: Rules, windows: DeviceArray, room: int
    ) -> Iterator[DeviceArray]:
        device, kernels = self.device, self._kernels
        target, query = (Side(genome.device_codes, genome.planes) for genome in (self.target, self.query))
        with device.workspace(8 * COLUMNS * room) as memory:
            hits = memory.view(np.int64).reshape(room, COLUMNS)
            count = kernels.find_hits(device, target, windows, query, table, gains, loosest, hits)
            if count <= room:
                hits = hits[:count]
                floors = self.floors.take(self.starts.searchsorted(hits[:, QUERY].copy(), "right") - 1)
                kernels.extend_hits(target, query, self.rules, gains, floors, hits)
                yield hits[hits[:, SCORE] > 0]
                return
        for part in device.xp.array_split(windows, min(count // room + 2, len(windows))):
            yield from self._extend(table, gains, loosest, part, count if len(windows) == 1 else room)
