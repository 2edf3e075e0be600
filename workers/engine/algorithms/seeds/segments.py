"""The gap-free stage: every seed hit is extended, and the segments that pass the entropy rule are ranked."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import chain
from operator import add, or_

import numpy as np

from workers.engine.algorithms.seeds.copies import sample_copies
from workers.engine.algorithms.seeds.depth import BIN_DEPTH, Windows, middles
from workers.engine.algorithms.seeds.genome import BIN_BASES, Genome
from workers.engine.algorithms.seeds.index import Index, blocks, build_table, make_seed, mark_seeds
from workers.engine.algorithms.seeds.interface import (
    BASE_MATCHES,
    LENGTH,
    QUERY,
    SCORE,
    SEGMENT_COLUMNS,
    TARGET,
    WORD_BASES,
    Kernels,
    SeedTable,
)
from workers.engine.algorithms.seeds.params import HitRules
from workers.engine.contract.progress import Progress
from workers.engine.device import Device, open_device
from workers.engine.device.arrays import DeviceArray, Ints
from workers.engine.device.ordering import device_order, ranks_among_equals

ENTROPY_MATCHES = 20
"""A segment with fewer keeps its score."""
HITS_PER_SEGMENT = 32
"""A call has room for this share of its hits, unless they are repeats."""
_LEAST_THINNED = 1 << 20
_LEAST_SORTED_SEEDS = 1 << 18
"""Seeds that are few, or far apart, seldom share a bucket."""
_FEW_SEGMENTS = 1 << 9
_HOST = open_device("cpu", threads=1)
"""Takes arrays of fewer than `_FEW_SEGMENTS`, for which a GPU's launches would take longer than the work."""
_ROUNDING = 1e-6
"""So that a score which is a whole number in theory is not truncated to the one below."""


@dataclass(frozen=True)
class SegmentFinder:
    device: Device
    rules: HitRules
    index: Index
    query: Genome
    windows: Windows

    def find(self, progress: Progress) -> Ints:
        """Runs with their scores, the best first. `Windows.admit` has yet to bound their depth."""
        segments = self.probe(1, progress)
        if not self.index.skipped:
            return segments
        has_segments = np.zeros(len(self.query.names), np.bool_)
        has_segments[self.query.records_at(segments[:, QUERY])] = True
        if not (sample := sample_copies(self.device, self.index, self.query, has_segments)):
            return segments
        again = replace(self, rules=self.rules._replace(transitions=False), index=sample[0], query=sample[1])
        return self._ranked(chain([segments], again._search(1, lambda _: None)))

    def probe(self, step: int, progress: Progress) -> Ints:
        """The same, from only the query's seeds at every `step` positions that the index has."""
        mark_seeds(self.device, self.query, self.index.seed, step)
        return self._ranked(self._search(step, progress))

    def _search(self, step: int, progress: Progress) -> Iterator[DeviceArray]:
        device, seed = self.device, make_seed(self.index.params.pattern, self.query)
        kernels: Kernels = device.kernels(__package__)
        query_blocks = list(blocks(device, self.query))
        passes, done = len(query_blocks) * sum(1 for _ in blocks(device, self.index.genome)), 0
        for first, planes in query_blocks:
            if step > 1 or len(planes) * WORD_BASES < _LEAST_SORTED_SEEDS:
                positions = kernels.list_seeds(device, planes, len(planes) * -(-WORD_BASES // step))
            else:  # in order of their buckets, neighbouring seeds meet the same stretches of the target
                positions = build_table(device, first, planes, seed).positions
            for table in self.index.tables(device) if len(positions) else ():
                variants = 1 + seed.weight * self.rules.transitions
                hits_each = 1 + variants * len(table.positions) / len(table.bounds)
                size = max(int(kernels.TASK_HITS / hits_each), 1)
                parts = [positions[start : start + size] for start in range(0, len(positions), size)]
                for number, segments in enumerate(device.map(partial(self._extend, table, first), parts), 1):
                    yield segments
                    progress((done + number / len(parts)) / passes)
                done += 1

    def _extend(self, table: SeedTable, first: int, positions: DeviceArray, least_room: int = 0) -> DeviceArray:
        device = self.device
        kernels: Kernels = device.kernels(__package__)
        room = min(kernels.TASK_HITS // HITS_PER_SEGMENT, device.workspace_bytes // (32 * SEGMENT_COLUMNS))
        found = kernels.extend_hits(
            device, self.index.genome.planes, table, self.query.planes, first, positions, self.index.seed,
            self.rules, max(room, least_room),
        )  # fmt: skip
        if not isinstance(found, int):
            found = device.download(found) if len(found) < _FEW_SEGMENTS else found
            return apply_entropy(self._holder(found), found, self.rules.min_score)
        if len(positions) == 1:
            return self._extend(table, first, positions, found)
        parts = device.xp.array_split(positions, min(found // room + 2, len(positions)))
        return self._gather(self._extend(table, first, part) for part in parts)

    def _holder(self, segments: DeviceArray) -> Device:
        return self.device if isinstance(segments, self.device.xp.ndarray) else _HOST

    def _ranked(self, parts: Iterable[DeviceArray]) -> Ints:
        ranked = self._thin(self._gather(parts))
        return self._holder(ranked).download(ranked)

    def _gather(self, parts: Iterable[DeviceArray]) -> DeviceArray:
        """Join them, and thin them out whenever they have doubled."""
        held, count, most = [np.empty((0, BASE_MATCHES), np.int64)], 0, _LEAST_THINNED
        for part in parts:
            held.append(part)
            if (count := count + len(part)) > most:
                held = [self._thin(self._joined(held))]
                count, most = len(held[0]), 2 * len(held[0]) + _LEAST_THINNED
        return self._joined(held)

    def _joined(self, parts: list[DeviceArray]) -> DeviceArray:
        if sum(map(len, parts)) < _FEW_SEGMENTS:
            return np.concatenate([self._holder(part).download(part) for part in parts])
        joined = self.device.xp.concatenate([self.device.upload(part) for part in parts if len(part)])
        self.device.synchronize()  # before other threads get the parts' memory back
        return joined

    def _thin(self, segments: DeviceArray) -> DeviceArray:
        """Ranked, each once, and only the best of each window and bin. Thinning some first changes nothing."""
        if not len(segments):
            return segments
        device, most = self._holder(segments), self.windows.most_segments
        xp, keys = device.xp, (-segments[:, SCORE], segments[:, TARGET], segments[:, QUERY], segments[:, LENGTH])
        ranked = segments.take(device_order(xp, *keys), axis=0)
        is_new = reduce(or_, (ranked[1:] != ranked[:-1]).T)
        ranked = xp.concatenate([ranked[:1], ranked[1:].take(xp.flatnonzero(is_new), axis=0)])
        if len(ranked) <= most:
            return ranked
        places = middles(ranked)
        windows = device.upload(self.windows.starts).searchsorted(places, "right")
        in_order = xp.sort(windows)
        if not len(xp.flatnonzero(in_order[most:] == in_order[:-most])):
            return ranked
        kept = (ranks_among_equals(xp, windows) < most) | (ranks_among_equals(xp, places // BIN_BASES) < BIN_DEPTH)
        self.windows.note_skipped(device.download(xp.unique(places[~kept] // BIN_BASES)) * BIN_BASES)
        return ranked[kept]


def apply_entropy(device: Device, segments: DeviceArray, min_score: int) -> DeviceArray:
    """Lower the scores of weak segments that match few different bases, and drop those that then fall short."""
    weak = device.xp.flatnonzero(reduce(add, segments[:, BASE_MATCHES:].T) >= ENTROPY_MATCHES)
    if len(weak):
        matches, lengths = segments[weak, BASE_MATCHES:].T, segments[weak, LENGTH]
        _, longest = device.kernels(__package__).sum_and_most(device, lengths.astype(np.uint32))
        # From the host, since a GPU's logarithm may differ in its last bit.
        logs = device.upload(np.log(np.arange(longest + 1).clip(1)) / np.log(4))
        entropies = sum(matches * (logs.take(lengths) - logs.take(matches))) / lengths
        segments[weak, SCORE] = (segments[weak, SCORE] * entropies + _ROUNDING).astype(np.int64)
    return segments[:, :BASE_MATCHES][segments[:, SCORE] >= min_score]
