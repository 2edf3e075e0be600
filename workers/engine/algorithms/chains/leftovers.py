"""The stretches of the query that no chain covers get the full search, as records of their own.

Each has a flank of the chains beside it, and each chain's end in it is an anchor. An extension from there is spliced
onto its chain, and if it comes to the anchor of another, the two chains become one alignment:

    chains       ━━━━━━━━━━━━━●━━            ━━●━━━━━━━━━━━━━
    leftover            ░░░░░░░░░░░░░░░░░░░░░░░░░░░░░░
    extension           ──────●────────────────●──────
    spliced      ━━━━━━━━━━━━━●────────────────●━━━━━━━━━━━━━
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numba import int64
from numpy.typing import NDArray

from workers.engine.algorithms.seeds.alignments import Alignments
from workers.engine.algorithms.seeds.genome import Genome, Strands
from workers.engine.algorithms.seeds.interface import LENGTH, QUERY, TARGET
from workers.engine.device import Device
from workers.engine.device.arrays import Ints
from workers.engine.device.jit import compiled, inlined
from workers.engine.device.spans import holds, positions_in, unite

FLANK, ANCHOR_DEPTH = 160, 32
"""From a chain's end: enough bases to pay for the longest gap, and enough to be sure of the pair."""
_FAR = 1 << 62


@dataclass(frozen=True)
class Leftovers:
    whole: Strands
    starts: Ints
    ends: Ints
    """On the forward strands of the whole."""
    genome: Genome

    @classmethod
    def of(cls, device: Device, whole: Strands, covered: Ints, are_wanted: NDArray[np.bool_]) -> "Leftovers | None":
        """Of the records that `are_wanted`. `covered` has spans of forward strands, in order and apart."""
        record_ends = whole.origins + whole.lengths
        starts, ends = np.sort(np.append(whole.origins, covered[1])), np.sort(np.append(covered[0], record_ends))
        kept = (starts < ends) & are_wanted[whole.records_at(starts)]
        starts, ends = starts[kept], ends[kept]
        if not len(starts):
            return None
        own = whole.records_at(starts)
        starts, ends = unite(np.maximum(starts - FLANK, whole.origins[own]), np.minimum(ends + FLANK, record_ends[own]))
        return cls(whole, starts, ends, Genome.excerpt(device, whole, starts, ends))

    @cached_property
    def _places(self) -> Ints:
        """Where each of its strands starts in the whole."""
        return np.append(self.starts, self.whole.mirrors[self.whole.strands_at(self.starts)] - self.ends)

    def in_whole(self, positions: Ints) -> Ints:
        return positions + (self._places - self.genome.starts)[self.genome.strands_at(positions)]

    def anchors(self, chains: Alignments) -> Ints:
        """As segments of one pair: those of the chains' ends that lie in leftovers, the longest chain's first."""
        pairs = np.stack(_anchors(chains), axis=1)[np.argsort(-chains.pairs, kind="stable")].reshape(-1, 2)
        pairs = pairs[holds(self.starts, self.ends, self.whole.forward(pairs[:, QUERY], pairs[:, QUERY] + 1)[0])]
        order = np.argsort(self._places)
        strands = order[self._places[order].searchsorted(pairs[:, QUERY], "right") - 1]
        pairs[:, QUERY] += (self.genome.starts - self._places)[strands]
        return np.column_stack([pairs, np.ones_like(pairs)])


class _Ends(NamedTuple):
    """Of each chain."""

    lefts: Ints
    rights: Ints
    """Its anchors, on the query."""
    before: Ints
    after: Ints
    """The extension that has each anchor, or -1."""
    following: Ints
    """The next chain that the extension after it comes to, or -1."""


def splice(chains: Alignments, extensions: Alignments) -> Alignments:
    """All of both, joined wherever an extension has a chain's anchor. They are not yet scored."""
    lefts, rights = _anchors(chains)
    before, after = np.split(_holders(extensions, np.concatenate([lefts, rights])), 2)
    lefts, rights, count = lefts[:, QUERY].copy(), rights[:, QUERY].copy(), len(before)
    order = np.lexsort((lefts, before))
    keys = before[order] * (span := int(rights.max(initial=0)) + 1) + lefts[order]
    following = order[np.minimum(keys.searchsorted(after * span + rights, "right"), count - 1)]
    following[(after < 0) | (before[following] != after) | (lefts[following] <= rights)] = -1

    attached = np.flatnonzero((before >= 0) | (after >= 0))
    firsts, parts = attached[np.argsort(lefts[attached], kind="stable")], np.empty((3 * count, 4), np.int64)
    size = _route(firsts, _Ends(lefts, rights, before, after, following), np.zeros(count, np.bool_), parts)

    both, is_apart = Alignments.join([chains, extensions]), np.ones(count + len(extensions.scores), np.bool_)
    if not size:
        return both
    owners, which, starts, ends = parts[:size].T
    is_apart[which] = False
    pieces = both.clip(which, starts, ends)
    counts = np.add.reduceat(pieces.run_counts, np.flatnonzero(np.diff(owners, prepend=-1)))
    return Alignments.join([both.take(is_apart), Alignments(np.zeros_like(counts), counts, pieces.runs)])


@compiled
def _route(firsts: Ints, ends: _Ends, is_spliced: NDArray[np.bool_], parts: Ints) -> int:
    """Write the parts of the spliced alignments, and return how many there are.

    A part has its alignment's first chain; a chain or, numbered after those, an extension; and its span of the query.
    """
    lefts, rights, before, after, following = ends
    size: int = int64(0)
    count = len(before)
    for first in firsts:
        link, start = first, lefts[first] if before[first] >= 0 else 0
        if start and not is_spliced[first]:
            size = _append(parts, size, (first, count + before[first], 0, start))
        while link >= 0 and not is_spliced[link]:
            is_spliced[link] = True
            size = _append(parts, size, (first, link, start, rights[link] if after[link] >= 0 else _FAR))
            successor = -1 if is_spliced[following[link]] else following[link]
            if after[link] >= 0:
                start = lefts[successor] if successor >= 0 else _FAR
                size = _append(parts, size, (first, count + after[link], rights[link], start))
            link = successor
    return size


@inlined
def _append(rows: Ints, size: int, row: tuple[int, ...]) -> int:
    for column, value in enumerate(row):
        rows[size, column] = value
    return size + 1


def _anchors(chains: Alignments) -> tuple[Ints, Ints]:
    """Each chain's left pair, and its right one."""
    ends = chains.first_runs, chains.run_counts.cumsum() - 1
    first, last = (np.minimum((chains.runs[own, LENGTH, None] - 1) // 2, ANCHOR_DEPTH) for own in ends)
    return chains.starts + first, chains.ends - 1 - last


def _holders(alignments: Alignments, pairs: Ints) -> Ints:
    """The alignment that has each pair, or -1. No two share a pair."""
    runs, order, holders = alignments.runs, np.argsort(pairs[:, QUERY]), np.full(len(pairs), -1)
    firsts, ends = (pairs[order, QUERY].searchsorted(at) for at in (runs[:, QUERY], runs[:, QUERY] + runs[:, LENGTH]))
    some = np.flatnonzero(firsts < ends)
    counts = ends[some] - firsts[some]
    own, wanted = some.repeat(counts), order[positions_in(firsts[some], counts)]
    is_held = runs[own, TARGET] - runs[own, QUERY] == pairs[wanted, TARGET] - pairs[wanted, QUERY]
    holders[wanted[is_held]] = alignments.run_counts.cumsum().searchsorted(own[is_held], "right")
    return holders
