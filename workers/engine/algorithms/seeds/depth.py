"""Bounds the work on repeats.

A place on a query's strand is full once its window has been aligned `max_depth` times over on average, and its
own bin a few times. The long window lets a short element have thousands of copies, and the short bin keeps what
lies beside such an element.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from workers.engine.algorithms.seeds.genome import BIN_BASES, Genome
from workers.engine.algorithms.seeds.interface import LENGTH, QUERY
from workers.engine.device.arrays import DeviceArray, Ints
from workers.engine.device.jit import compiled
from workers.engine.device.spans import positions_in

WINDOW_BASES = 1 << 14
BIN_DEPTH = 4
_SHORT_SEGMENT = 256


class Depths(NamedTuple):
    """The pairs aligned so far."""

    in_windows: Ints
    in_bins: Ints
    window_of_bin: Ints
    max_depth: int

    def copy(self) -> "Depths":
        return self._replace(in_windows=self.in_windows.copy(), in_bins=self.in_bins.copy())

    def are_full(self, positions: Ints) -> NDArray[np.bool_]:
        full = np.empty(len(positions), np.bool_)
        _look_up(self, positions.copy(), full)
        return full


class Windows:
    """A query's windows, which count from each strand's start, and which of them had to skip alignments."""

    def __init__(self, query: Genome, max_depth: int) -> None:
        self._query, self._max_depth = query, max_depth
        counts = (query.ends - query.starts) // WINDOW_BASES + 1
        self.starts = query.starts.repeat(counts) + positions_in(0, counts) * WINDOW_BASES
        self.most_segments = max_depth * WINDOW_BASES // _SHORT_SEGMENT
        """That a window keeps before their depth is known, besides the `BIN_DEPTH` best of each bin."""
        self._is_crowded = np.zeros(len(self.starts), np.bool_)

    @cached_property
    def _window_of_bin(self) -> Ints:
        bins = np.diff(self.starts[1:], prepend=0, append=len(self._query.codes)) // BIN_BASES
        return np.arange(len(bins)).repeat(bins)

    def empty(self) -> Depths:
        in_windows, in_bins = (np.zeros(len(each), np.int64) for each in (self.starts, self._window_of_bin))
        return Depths(in_windows, in_bins, self._window_of_bin, self._max_depth)

    def admit(self, ranked: Ints) -> Ints:
        """Of runs from the best down, those whose middle is not yet full."""
        admitted = np.empty(len(ranked), np.bool_)
        _admit(self.empty(), ranked, admitted)
        self.note_skipped(middles(ranked[~admitted]))
        return ranked[admitted]

    def note_skipped(self, positions: Ints) -> None:
        self._is_crowded[self.starts.searchsorted(positions, "right") - 1] = True

    def crowded(self) -> Ints:
        """The windows in which anything was skipped: where each starts, on a forward strand."""
        starts = self.starts[self._is_crowded]
        strand_ends = self._query.ends[self._query.strands_at(starts)]
        return self._query.forward(starts, np.minimum(starts + WINDOW_BASES, strand_ends))[0]


def middles(runs: DeviceArray) -> DeviceArray:
    return runs[:, QUERY] + runs[:, LENGTH] // 2


@compiled
def is_full(depths: Depths, position: int) -> bool:
    own = position // BIN_BASES
    is_deep: bool = depths.in_bins[own] >= min(BIN_DEPTH, depths.max_depth) * BIN_BASES
    return is_deep and depths.in_windows[depths.window_of_bin[own]] >= depths.max_depth * WINDOW_BASES


@compiled
def charge(depths: Depths, admitted_at: int, position: int, length: int) -> None:
    """Add a run's pairs. For those at a full place, the window that let it in pays."""
    while length:
        own = min(length, BIN_BASES - position % BIN_BASES)
        payer = admitted_at if is_full(depths, position) else position
        depths.in_windows[depths.window_of_bin[payer // BIN_BASES]] += own
        depths.in_bins[position // BIN_BASES] += own
        position, length = position + own, length - own


@compiled
def _admit(depths: Depths, runs: Ints, admitted: NDArray[np.bool_]) -> None:
    for run in range(len(runs)):
        middle = runs[run, QUERY] + runs[run, LENGTH] // 2
        admitted[run] = not is_full(depths, middle)
        if admitted[run]:
            charge(depths, middle, runs[run, QUERY], runs[run, LENGTH])


@compiled
def _look_up(depths: Depths, positions: Ints, full: NDArray[np.bool_]) -> None:
    for at in range(len(positions)):
        full[at] = is_full(depths, positions[at])
