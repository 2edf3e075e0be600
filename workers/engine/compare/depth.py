"""Bounds the work on repeats: each window of a query's strand may be aligned only so many times over."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from workers.engine.arrays import DeviceArray, Ints
from workers.engine.compare.genome import Genome, Spans
from workers.engine.compare.kernels import LENGTH, QUERY
from workers.engine.jit import compiled

WINDOW_BASES = 1 << 14
"""Long enough that a short element may have thousands of copies."""
_SHORT_SEGMENT = 256


class Windows:
    """They count from each strand's start, so they don't depend on which other records are in the genome."""

    def __init__(self, query: Genome, max_depth: int) -> None:
        self._query = query
        counts = (query.ends - query.starts) // WINDOW_BASES + 1
        self._firsts = counts.cumsum() - counts
        self._shifts = self._firsts * WINDOW_BASES - query.starts
        self.allowance = max_depth * WINDOW_BASES
        """Aligned pairs, after which a window starts no alignment."""
        self.most_segments = self.allowance // _SHORT_SEGMENT
        self.is_crowded = np.zeros(counts.sum(), np.bool_)
        """Whether anything was skipped there."""

    def __len__(self) -> int:
        return len(self.is_crowded)

    def places(self, positions: DeviceArray, upload: Callable[[Ints], DeviceArray] = np.asarray) -> DeviceArray:
        """As if each strand began a window, so that a place over `WINDOW_BASES` is its window."""
        strands = upload(self._query.starts).searchsorted(positions, "right") - 1
        return positions + upload(self._shifts).take(strands)

    def of_middles(self, runs: DeviceArray, upload: Callable[[Ints], DeviceArray] = np.asarray) -> DeviceArray:
        return self.places(runs[:, QUERY] + runs[:, LENGTH] // 2, upload) // WINDOW_BASES

    def admit(self, ranked: Ints) -> Ints:
        """Of runs from the best down, those whose middle's window is not yet full."""
        admitted = np.empty(len(ranked), np.bool_)
        places, lengths = self.places(ranked[:, QUERY]), ranked[:, LENGTH].copy()
        _admit(places, lengths, self.allowance, np.zeros(len(self), np.int64), admitted)
        self.is_crowded[self.of_middles(ranked[~admitted])] = True
        return ranked[admitted]

    def crowded(self) -> Spans:
        windows = np.flatnonzero(self.is_crowded)
        strands = self._firsts.searchsorted(windows, "right") - 1
        starts = windows * WINDOW_BASES - self._shifts[strands]
        return self._query.locate(starts, np.minimum(starts + WINDOW_BASES, self._query.ends[strands]))


@compiled
def charge(aligned: Ints, allowance: int, payer: int, place: int, length: int) -> None:
    """Add a run's pairs to those of its windows. For a full one, the window that let it in pays."""
    while length:
        window, own = place // WINDOW_BASES, min(length, WINDOW_BASES - place % WINDOW_BASES)
        aligned[window if aligned[window] < allowance else payer] += own
        place, length = place + own, length - own


@compiled
def _admit(places: Ints, lengths: Ints, allowance: int, aligned: Ints, admitted: NDArray[np.bool_]) -> None:
    for run in range(len(places)):
        window = (places[run] + lengths[run] // 2) // WINDOW_BASES
        admitted[run] = aligned[window] < allowance
        if admitted[run]:
            charge(aligned, allowance, window, places[run], lengths[run])
