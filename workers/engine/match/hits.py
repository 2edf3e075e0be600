"""Hits on the host, and the rules by which `report` keeps them."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from workers.engine.arrays import Ints
from workers.engine.jit import compiled
from workers.engine.match.kernels import HALF_BITS


class Hits(NamedTuple):
    """In order of start, signature and strand."""

    records: Ints
    starts: Ints
    """In the batch's residues."""
    ends: Ints
    signatures: Ints
    strands: Ints
    mismatches: Ints
    unknown: Ints

    def take(self, which: NDArray[Any] | slice) -> "Hits":
        return Hits(*(column[which] for column in self))


def decode(raw: Ints, origin: int, offsets: Ints, lengths: Ints, strands: int) -> Hits:
    """Sort a kernel's hits and drop the repeats. Their starts count from `origin`."""
    raw = raw[np.argsort(raw[:, 0])]
    raw = raw[np.diff(raw[:, 0], prepend=-1) != 0]
    (starts, mismatches), (patterns, unknown) = raw.T >> HALF_BITS, raw.T & (1 << HALF_BITS) - 1
    starts = starts + origin
    signatures, strand = np.divmod(patterns, strands)
    records = offsets.searchsorted(starts, side="right") - 1
    return Hits(records, starts, starts + lengths[signatures], signatures, strand, mismatches, unknown)


def first(hits: Hits) -> Hits:
    """The leftmost for each record and signature."""
    _, firsts = np.unique(hits.records << HALF_BITS | hits.signatures, return_index=True)
    return hits.take(np.sort(firsts))


def best(hits: Hits) -> Hits:
    """Those that no better hit half covers."""
    lengths = hits.ends - hits.starts
    merits = np.stack([-lengths, hits.unknown, hits.mismatches])
    order = np.lexsort(merits)
    ranks = np.empty_like(order)
    ranks[order] = np.diff(merits[:, order], prepend=0).any(axis=0).cumsum()
    covered = np.zeros(len(ranks), np.bool_)
    for step in (1, -1):
        _mark_covered(hits.starts, hits.ends, ranks, lengths.max(initial=0), step, np.empty_like(ranks), covered)
    return hits.take(~covered)


@compiled
def _mark_covered(
    starts: Ints, ends: Ints, ranks: Ints, longest: int, step: int, next_better: Ints, covered: NDArray[np.bool_]
) -> None:
    """Look for cover in direction `step`, leaping over hits that are no better, as a repeat's are."""
    size = len(ranks)
    for done in range(size):
        hit = size - 1 - done if step > 0 else done
        other = hit + step
        while 0 <= other < size and ranks[other] >= ranks[hit]:
            other = next_better[other]
        next_better[hit] = other
        while not covered[hit] and 0 <= other < size and starts[hit] - longest < starts[other] < ends[hit]:
            if ranks[other] < ranks[hit]:
                overlap = min(ends[hit], ends[other]) - max(starts[hit], starts[other])
                covered[hit] = 2 * overlap >= ends[hit] - starts[hit]
                other += step
            else:
                other = next_better[other]
