"""The gap-free stage: every seed hit is extended, and the segments that pass the entropy rule are ranked."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from workers.engine.arrays import DeviceArray, Ints
from workers.engine.compare.depth import Windows
from workers.engine.compare.genome import Genome
from workers.engine.compare.kernels import (
    BASE_MATCHES,
    LENGTH,
    QUERY,
    SCORE,
    SEGMENT_COLUMNS,
    TARGET,
    HitRules,
    Kernels,
    SeedTable,
)
from workers.engine.compare.seeds import Index, blocks, build_table, make_seed, mark_seeds
from workers.engine.compare.spec import CompareParams
from workers.engine.device import Device
from workers.engine.progress import Progress

ENTROPY_MATCHES = 20
"""A segment with fewer keeps its score."""
HITS_PER_SEGMENT = 32
"""A call has room for this share of its hits, unless they are repeats."""
_LEAST_THINNED = 1 << 20
_LEAST_DEVICE_SORT = 1 << 11


@dataclass(frozen=True)
class SegmentFinder:
    device: Device
    params: CompareParams
    index: Index
    query: Genome
    windows: Windows

    def find(self, progress: Progress) -> Ints:
        """Runs with their scores, the best first."""
        held, count, most = [np.empty((0, BASE_MATCHES), np.int64)], 0, _LEAST_THINNED
        for segments, done in self._search():
            held.append(segments)
            if (count := count + len(segments)) > most:
                held = [self._thin(np.concatenate(held))]
                count, most = len(held[0]), 2 * len(held[0]) + _LEAST_THINNED
            progress(done)
        return self.windows.admit(self._thin(np.concatenate(held)))

    def _search(self) -> Iterator[tuple[Ints, float]]:
        device, seed = self.device, make_seed(self.params.seed, self.query)
        kernels: Kernels = device.kernels(__package__)
        mark_seeds(device, self.query, seed)
        query_blocks = list(blocks(device, self.query))
        passes, done = len(query_blocks) * sum(1 for _ in blocks(device, self.index.genome)), 0
        for block in query_blocks:
            # In order of their buckets, neighbouring seeds meet the same stretches of the target.
            first, _, positions = build_table(device, *block, seed)
            for table in self.index.tables(device):
                variants = 1 + seed.weight * self.params.transitions
                hits_each = 1 + variants * len(table.positions) / len(table.bounds)
                size = max(int(kernels.TASK_HITS / hits_each), 1)
                parts = [positions[start : start + size] for start in range(0, len(positions), size)]
                for number, segments in enumerate(device.map(partial(self._extend, table, first), parts), 1):
                    yield segments, (done + number / len(parts)) / passes
                done += 1

    def _extend(self, table: SeedTable, first: int, positions: DeviceArray, least_room: int = 0) -> Ints:
        device, params = self.device, self.params
        kernels: Kernels = device.kernels(__package__)
        room = min(kernels.TASK_HITS // HITS_PER_SEGMENT, device.workspace_bytes // (32 * SEGMENT_COLUMNS))
        found = kernels.extend_hits(
            device, self.index.genome.planes, table, self.query.planes, first, positions, self.index.seed,
            HitRules(params.transitions, params.xdrop, params.min_score), max(room, least_room),
        )  # fmt: skip
        if not isinstance(found, int):
            return apply_entropy(found, params.min_score)
        if len(positions) == 1:
            return self._extend(table, first, positions, found)
        parts = device.xp.array_split(positions, min(found // room + 2, len(positions)))
        kept = self._extend(table, first, parts[0])
        for part in parts[1:]:
            kept = np.concatenate([kept, self._extend(table, first, part)])
            if len(kept) > 2 * _LEAST_THINNED + len(self.windows) * self.windows.most_segments:
                kept = self._thin(kept)
        return kept

    def _thin(self, segments: Ints) -> Ints:
        """Ranked, each once, and only each window's best. Thinning some first makes no difference to the end."""
        keys = -segments[:, SCORE], segments[:, TARGET], segments[:, QUERY], segments[:, LENGTH]
        ranked: Ints = segments[sort_order(self.device, *keys)]
        ranked = ranked[np.diff(ranked, axis=0, prepend=-1).any(axis=1)]
        windows = self.windows.of_middles(ranked)
        counts = np.bincount(windows, minlength=len(self.windows))
        if not (is_over := counts > self.windows.most_segments).any():
            return ranked
        self.windows.is_crowded[is_over] = True
        by_window = np.argsort(windows, kind="stable")
        places = np.arange(len(ranked)) - (counts.cumsum() - counts).repeat(counts)
        return ranked.take(np.sort(by_window[places < self.windows.most_segments]), axis=0)


def apply_entropy(segments: Ints, min_score: int) -> Ints:
    """Lower the scores of weak segments that match few different bases, and drop those that then fall short."""
    weak = np.flatnonzero(segments[:, BASE_MATCHES:].sum(axis=1) >= ENTROPY_MATCHES)
    shares = segments[weak, BASE_MATCHES:] / segments[weak, LENGTH, None]
    entropies = -(shares * np.log(np.where(shares > 0, shares, 1))).sum(axis=1) / np.log(4)
    segments[weak, SCORE] = segments[weak, SCORE] * entropies
    kept: Ints = segments[segments[:, SCORE] >= min_score, :BASE_MATCHES]
    return kept


def sort_order(device: Device, *keys: Ints) -> Ints:
    """By the first key, then by the second, and so on. Ties keep their order."""
    if len(keys[0]) < _LEAST_DEVICE_SORT:
        return np.lexsort(keys[::-1])
    order: Ints = device.download(device.xp.lexsort(device.upload(np.stack(keys[::-1]))))
    return order
