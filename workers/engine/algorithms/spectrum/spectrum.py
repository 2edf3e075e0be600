"""A k-mer histogram in bins, and its coverage peak."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from workers.engine.device.arrays import Ints

Floats = NDArray[np.float64]

MAX_COVERAGE = 100_000
PEAK_SIGMAS = 5
"""How far, in Poisson noise, a peak must rise above the valley before it."""
PEAK_SHARE = 0.05
"""Of all windows, the least that must lie within half the peak's count of it."""
_BIN_WIDTH = 0.4
"""On the scale of the counts' square roots, where a Poisson peak has a standard deviation of 0.5 at any depth."""


class Bins(NamedTuple):
    starts: Ints
    widths: Ints
    kmers: Floats

    @classmethod
    def of(cls, counts: Ints, kmers: Ints, start: int, end: int) -> Self:
        """From count `start` to `end` or a little beyond."""
        roots = np.arange(start**0.5, end**0.5 + 3 * _BIN_WIDTH, _BIN_WIDTH)
        edges = np.unique((roots**2).round().astype(np.int64))
        below = np.append(0, kmers.cumsum())[counts.searchsorted(edges)]
        return cls(edges[:-1], np.diff(edges), np.diff(below).astype(float))

    @property
    def centres(self) -> Floats:
        return self.starts + (self.widths - 1) / 2

    @property
    def heights(self) -> Floats:
        return self.kmers / self.widths


class Peak(NamedTuple):
    valley: int
    """The count at which sequencing errors give way to the genome."""
    commonest: int
    """The count beyond it that most k-mers have."""
    bulk: float
    """The count beyond it that most windows have. In a diploid, the two may be different peaks."""


def find_peak(counts: Ints, kmers: Ints) -> Peak | None:
    bins = Bins.of(counts, kmers, 1, min(int(counts.max(initial=1)), MAX_COVERAGE))
    if not len(rises := np.flatnonzero(np.diff(bins.heights) > 0)):
        return None
    # By windows, since at great depth each error recurs, and errors make the peak with the most k-mers.
    bulk = bins.centres[rises[0] + (bins.kmers * bins.centres)[rises[0] :].argmax()]
    lowest = bins.heights[: max(bins.centres.searchsorted(bulk / 2, "right"), rises[0] + 1)].argmin()
    valley, floor = int(bins.starts[lowest]), bins.heights[lowest]
    beyond = counts.searchsorted(valley)
    commonest = int(counts[beyond + kmers[beyond:].argmax()])

    # Coverage scatters by its square root, so a true peak has high neighbours.
    reach = max(int(commonest**0.5) // 2, 1)
    near = range(max(commonest - reach, valley), commonest + reach + 1)
    height = kmers[slice(*counts.searchsorted([near.start, near.stop]))].sum() / len(near)
    stands_out = (height - floor) * bins.widths[lowest] ** 0.5 > PEAK_SIGMAS * (height + floor) ** 0.5
    windows = counts * kmers
    if not stands_out or windows[2 * np.abs(counts - commonest) <= commonest].sum() < PEAK_SHARE * windows.sum():
        return None
    return Peak(valley, commonest, float(bulk))
