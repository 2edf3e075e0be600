"""A heavy job's work, cut into consecutive ranges of its units: queries, pairs, or whatever its kind counts."""

import sys
from collections.abc import Iterable
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

EVERYTHING = range(sys.maxsize)
"""The one shard of a job that is not spread."""
_MARKS = 256
"""Kept of each array of weights, so that planning needs little memory."""


def even_shards(weights: Iterable[NDArray[Any]], count: int, units_each: int = 1) -> list[range]:
    """Up to `count` shards of about equal weight. Each weight is that of the next `units_each` units."""
    sizes, sums = [np.zeros(1)], [np.zeros(1)]
    for part in filter(len, weights):
        starts = np.arange(0, len(part), -(-len(part) // _MARKS))
        sizes.append(np.diff(starts, append=len(part)))
        sums.append(np.add.reduceat(part, starts, dtype=np.float64))
    units, weight = np.concatenate(sizes).cumsum() * units_each, np.concatenate(sums).cumsum()
    cuts = np.interp(weight[-1] * np.arange(1, count) / count, weight, units).round()
    inner = sorted({int(cut) for cut in cuts if 0 < cut < units[-1]})
    return [range(*ends) for ends in pairwise([EVERYTHING.start, *inner, EVERYTHING.stop])]


def overlap(shard: range, first: int, count: int) -> range:
    """Which of `count` units, numbered from `first` in the job, are the shard's. They are given from 0."""
    return range(max(shard.start - first, 0), min(shard.stop - first, count))
