"""Exact counts by sorting, in as many passes over the packed reads as memory asks for.

A tally of the k-mers' first bases gives each pass a range of bins that fits. A bin too large for
a pass is tallied again by its next bases, until at worst it is one k-mer and its tally is its count.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import TypeVar

import numpy as np

from workers.engine.algorithms.kmers.interface import Kernels, Selection
from workers.engine.algorithms.kmers.packed import PackedReads
from workers.engine.device import Device
from workers.engine.device.arrays import DeviceArray, Ints

T = TypeVar("T")

MAX_PASS_KEYS = 1_500_000_000
"""Larger passes save little, and CuPy's sorts and scans are slower past 2**31 items."""
MIN_PASS_KEYS = 64


class Counter:
    def __init__(
        self,
        device: Device,
        kernels: Kernels,
        reads: PackedReads,
        kmers: Selection,
        room: int = 0,
        beside: Sequence[PackedReads] = (),
    ) -> None:
        """`room` is the memory for a pass, by default all that the reads leave.

        The samples `beside` them are each counted apart, in the same ranges, so that they can be compared.
        """
        samples = [reads, *beside]
        self._device, self._kernels, self._kmers = device, kernels, kmers
        self._segments = [segment for sample in samples for segment in sample.segments]
        self._firsts = np.cumsum([0, *(len(sample.segments) for sample in samples)])
        """Each sample's first segment."""
        room = room or device.working_memory - sum(sample.device_bytes for sample in samples)
        keys = room // (kernels.BYTES_PER_KEY_WORD * kmers.key_words)
        self._pass_keys = min(max(keys, MIN_PASS_KEYS), MAX_PASS_KEYS)
        self._tallies = self._tally(kmers)
        self.total = int(self._tallies.sum())
        # One array for all passes: fresh memory is slow to get.
        self._keys = device.xp.empty(kmers.key_words * min(self.total, self._pass_keys), np.uint64)

    def parts(self, reduce: Callable[..., T]) -> Iterator[T]:
        """Yield `reduce(keys, counts)` for ranges of the different k-mers, in order.

        It also gets the keys and counts of each sample beside. Then any, but not all, may be empty.

        The arrays may be overwritten once the next result is asked for.
        """
        return self._count(self._kmers, self._tallies, reduce)

    def _tally(self, selection: Selection) -> Ints:
        """K-mers in each segment and bin."""
        tallies = self._device.map(lambda rows: self._kernels.tally(self._device, rows(), selection), self._segments)
        return np.array(list(tallies), np.int64, ndmin=2)

    def _count(self, selection: Selection, tallies: Ints, reduce: Callable[..., T]) -> Iterator[T]:
        sizes = tallies.sum(axis=0)
        for first, end in pairwise(group(sizes, self._pass_keys)):
            size = int(sizes[first:end].sum())
            if size <= self._pass_keys:
                edges = first + group(sizes[first:end], self._kernels.part_size(self._device, size))
                yield from self._sort(selection, tallies, edges, reduce) if size else ()
            elif (narrower := selection.within(int(first))).depth < selection.k:
                yield from self._count(narrower, self._tally(narrower), reduce)
            else:
                key = np.array(narrower.prefix_key[: selection.key_words], np.uint64).reshape(-1, 1)
                owns = [tallies[a:b, first].sum(keepdims=True) for a, b in pairwise(self._firsts)]
                yield reduce(*(self._device.xp.asarray(x) for own in owns for x in (key[:, own > 0], own[own > 0])))

    def _sort(self, selection: Selection, tallies: Ints, edges: Ints, reduce: Callable[..., T]) -> Iterator[T]:
        """One pass: `edges` are the bins at which its parts begin, and the last ends."""
        device, kernels = self._device, self._kernels
        sizes = np.add.reduceat(tallies[:, : edges[-1]], edges[:-1], axis=1)
        ends = sizes.T.cumsum().reshape(sizes.T.shape).T  # part by part, and in each, segment by segment
        slots = ends - sizes
        keys = self._keys[: selection.key_words * ends[-1, -1]].reshape(selection.key_words, -1)

        def gather(segment: int) -> None:
            kernels.gather(device, self._segments[segment](), selection, edges, slots[segment], keys)

        list(device.map(gather, np.flatnonzero(sizes.any(axis=1)).tolist()))

        def count(bounds: Ints) -> T:
            counted: list[DeviceArray] = []
            for start, end in pairwise(bounds):
                own = keys[:, start:end]
                counted += kernels.count(device, own) if start < end else (own, device.xp.empty(0, np.int64))
            return reduce(*counted)

        parts = np.vstack([slots, ends[-1]])[self._firsts].T
        yield from device.map(count, parts[parts[:, 0] < parts[:, -1]])


def group(sizes: Ints, limit: int) -> Ints:
    """Edges of runs of bins that hold at most `limit` between them. A larger bin is a run of its own."""
    through = np.concatenate([[0], sizes.cumsum()])
    edges = [0]
    while (first := edges[-1]) < len(sizes):
        edges.append(max(int(through.searchsorted(through[first] + limit, side="right")) - 1, first + 1))
    return np.array(edges)
