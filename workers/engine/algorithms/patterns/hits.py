"""Hits on the host."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from workers.engine.algorithms.patterns.interface import HALF_BITS
from workers.engine.device.arrays import Ints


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

    @classmethod
    def join(cls, parts: Sequence["Hits"]) -> "Hits":
        return parts[0] if len(parts) == 1 else cls(*map(np.concatenate, zip(*parts, strict=True)))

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


def leftmost_of_each(hits: Hits) -> Hits:
    """One for each record and signature."""
    _, firsts = np.unique(hits.records << HALF_BITS | hits.signatures, return_index=True)
    return hits.take(np.sort(firsts))
