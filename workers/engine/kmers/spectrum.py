"""The coverage peak of a k-mer histogram, and the genome size that follows from it."""

from typing import NamedTuple

import numpy as np

from workers.engine.arrays import Ints

MAX_COVERAGE = 100_000
PEAK_SIGMAS = 5
"""How far, in Poisson noise, a peak must rise above the valley before it."""
PEAK_SHARE = 0.05
"""Of all windows, the least that must lie within half the peak's count of it."""


class Coverage(NamedTuple):
    peak: int
    genome_size: int


def find_coverage(counts: Ints, kmers: Ints) -> Coverage | None:
    """Sequencing errors fall away from count 1 to a valley; the highest point beyond it is the peak."""
    low = counts <= MAX_COVERAGE
    heights = np.zeros(counts[low].max(initial=0) + 2, np.int64)
    heights[counts[low]] = kmers[low]
    rises = np.flatnonzero(np.diff(heights[1:]) > 0)
    if not len(rises):
        return None
    valley = int(rises[0]) + 1
    peak = valley + int(heights[valley:].argmax())
    windows = counts * kmers
    # Coverage scatters by its square root, so a true peak has high neighbours.
    reach = max(int(peak**0.5) // 2, 1)
    height = heights[max(peak - reach, valley) : peak + reach + 1].mean()
    stands_out = height - heights[valley] > PEAK_SIGMAS * np.sqrt(height + heights[valley])
    if not stands_out or windows[2 * np.abs(counts - peak) <= peak].sum() < PEAK_SHARE * windows.sum():
        return None
    return Coverage(peak, round(int(windows[counts >= valley].sum()) / peak))
