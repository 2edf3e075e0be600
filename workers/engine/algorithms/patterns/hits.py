"""Hits on the host."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from workers.engine.device.arrays import Ints


class Hits(NamedTuple):
    """In order of start, query and strand."""

    records: Ints
    starts: Ints
    """In the batch's residues."""
    ends: Ints
    queries: Ints
    strands: Ints
    edits: Ints
    mismatches: Ints
    """The edits that are substitutions."""
    unknown: Ints

    @classmethod
    def join(cls, parts: Sequence["Hits"]) -> "Hits":
        return parts[0] if len(parts) == 1 else cls(*map(np.concatenate, zip(*parts, strict=True)))

    def take(self, which: NDArray[Any] | slice) -> "Hits":
        return Hits(*(column[which] for column in self))


def run_starts(values: Ints) -> NDArray[np.bool_]:
    """Which differ from the one before. With few values, `np.diff` takes several times as long."""
    differs = np.ones(len(values), np.bool_)
    np.not_equal(values[1:], values[:-1], out=differs[1:])
    return differs


def leftmost_of_each(hits: Hits) -> Hits:
    """One for each record and query."""
    _, firsts = np.unique(hits.records << 32 | hits.queries, return_index=True)
    return hits.take(np.sort(firsts))
