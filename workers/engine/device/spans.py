"""Half-open spans of one axis, as an array of starts and one of ends."""

from collections.abc import Iterator
from itertools import pairwise, starmap

import numpy as np
from numba import uint64
from numpy.typing import NDArray

from workers.engine.device.arrays import Ints
from workers.engine.device.jit import compiled


def unite(starts: Ints, ends: Ints) -> Ints:
    """The starts and the ends of the stretches that the spans cover between them."""
    starts, ends = np.sort(starts), np.sort(ends)
    apart = starts[1:] > ends[:-1]
    return np.stack([np.append(starts[:1], starts[1:][apart]), np.append(ends[:-1][apart], ends[-1:])])


def holds(starts: Ints, ends: Ints, positions: Ints) -> NDArray[np.bool_]:
    """Whether each position is in one of the spans, which are in order and apart."""
    return starts.searchsorted(positions, "right") > ends.searchsorted(positions, "right")


def positions_in(starts: Ints | int, lengths: Ints) -> Ints:
    """Every position of each span, in turn."""
    positions: Ints = np.arange(lengths.sum()) + (starts - lengths.cumsum() + lengths).repeat(lengths)
    return positions


def sums_of(values: Ints, counts: Ints) -> Ints:
    """Of the first `counts[0]` rows, of the next `counts[1]`, and so on."""
    columns = np.ascontiguousarray(values if values.ndim > 1 else values[:, None], np.int64)
    sums = np.empty((len(counts), columns.shape[1]), np.int64)
    _add_up(columns, counts, sums)
    return sums if values.ndim > 1 else sums[:, 0]


@compiled
def _add_up(values: Ints, counts: Ints, sums: Ints) -> None:
    first = 0
    for own in range(len(counts)):
        for column in range(values.shape[1]):
            total = 0
            for row in range(first, first + counts[own]):
                total += values[uint64(row), uint64(column)]
            sums[own, column] = total
        first += counts[own]


def tasks(weights: Ints, weight: int) -> Iterator[slice]:
    """Consecutive items, of about `weight` together."""
    sums = weights.cumsum()
    cuts = sums.searchsorted(np.arange(weight, sums[-1] if len(sums) else 0, weight)) + 1
    return starmap(slice, pairwise(sorted({0, *cuts.tolist(), len(weights)})))
