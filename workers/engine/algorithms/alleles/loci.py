"""Copies of different references that lie on the same bases compete, and the winner names the locus."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from workers.engine.algorithms.alleles.copies import Copies, find_copies
from workers.engine.algorithms.mapping.mapper import Mapper
from workers.engine.algorithms.mapping.pieces import Pieces, forward_spans
from workers.engine.device.arrays import Ints


class Thresholds(NamedTuple):
    identity: float
    coverage: float


class Loci(NamedTuple):
    copies: NDArray[Any]
    parts: Pieces
    """The longest of each copy."""
    alternatives: dict[int, list[int]]
    """For each locus that has any, the references that score just as well there."""

    def take(self, which: Ints) -> "Loci":
        ties = {new: self.alternatives[old] for new, old in enumerate(which.tolist()) if old in self.alternatives}
        return Loci(self.copies[which], self.parts[which], ties)


def find_loci(mapper: Mapper, pieces: Pieces, thresholds: Thresholds, templates: Ints | None = None) -> Loci:
    """By record and position. `templates` are as for `find_copies`."""
    found = find_copies(pieces, mapper.lengths, mapper.code.unit, thresholds.coverage, templates)
    copies, parts, owners = found
    coverage = copies["covered"] / mapper.lengths[copies["reference"]]
    identity = copies["matches"] / np.maximum(copies["columns"], 1)
    ranks = np.empty(len(copies), np.int64)
    ranks[np.lexsort((copies["reference"], -coverage, -copies["score"]))] = np.arange(len(copies))
    winners, beaten_by = _compete(found, ranks, identity >= thresholds.identity)

    longest = parts[owners.searchsorted(winners)]
    order = np.lexsort((ranks[winners], forward_spans(longest)[0], longest["record"]))
    winners, places = winners[order], np.zeros(len(copies), np.int64)
    places[winners] = np.arange(len(winners))
    rivals = copies[beaten_by]
    is_tie = (beaten_by >= 0) & (copies["score"] == rivals["score"]) & (copies["reference"] != rivals["reference"])
    alternatives: dict[int, list[int]] = {}
    for place, reference in sorted(
        set(zip(places[beaten_by[is_tie]].tolist(), copies["reference"][is_tie].tolist(), strict=True))
    ):
        alternatives.setdefault(place, []).append(reference)
    return Loci(copies[winners], longest[order], alternatives)


def _compete(found: Copies, ranks: Ints, is_alive: NDArray[np.bool_]) -> tuple[Ints, Ints]:
    """The winners; and for each copy the one that beat it, or -1.

    In each round, the best copy left in every cluster of overlapping parts wins, and beats those that share over half
    of the shorter with it. So genes that merely touch both win, in different rounds.
    """
    _, parts, owners = found
    starts, ends = (each + (parts["record"] << 33) for each in forward_spans(parts))
    left = np.argsort(starts, kind="stable")
    winners, beaten_by, is_alive = [np.zeros(0, np.int64)], np.full(len(ranks), -1), is_alive.copy()
    while len(left := left[is_alive[owners[left]]]):
        start, end, owner = starts[left], ends[left], owners[left]
        clusters = np.append(0, start[1:] >= np.maximum.accumulate(end)[:-1]).cumsum()
        order = np.lexsort((ranks[owner], clusters))
        best = order[np.diff(clusters[order], prepend=-1) > 0][clusters]
        wins = is_alive.copy()
        wins[owner[owner != owner[best]]] = False
        shared = np.minimum(end, end[best]) - np.maximum(start, start[best])
        loses = wins[owner[best]] & ~wins[owner] & (2 * shared > np.minimum(end - start, (end - start)[best]))
        beaten_by[owner[loses]] = owner[best][loses]
        winners.append(np.flatnonzero(wins))
        is_alive[owner[loses]] = is_alive[wins] = False
    return np.concatenate(winners), beaten_by
