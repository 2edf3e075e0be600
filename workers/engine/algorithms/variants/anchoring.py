"""Which columns of an alignment pair bases that belong together, and are not there only because they score best.

An anchor is `ANCHOR_MATCHES` matches in a row. What lies between two anchors is sound unless it is little better than
chance, or has both a gap and an unknown base: a run of N says little about how many bases are missing. Beyond the
outer anchors, and beside what is unsound, an alignment may have run on by chance.

    columns   =X==X================X================X=XX=DDXX=X=IXXX================X=====│ the record's end
    sound          ━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━                ━━━━━━━━━━━━━━━━━━━━━━

As on the right, one SNP beyond an anchor is sound too, if matches go on from it until the known bases end.
"""

from typing import NamedTuple

import numpy as np
from numba import int64, uint64

from workers.engine.algorithms.seeds.alignments import Alignments
from workers.engine.algorithms.seeds.columns import is_match, matches_from, shares
from workers.engine.algorithms.seeds.genome import Strands
from workers.engine.algorithms.seeds.interface import LENGTH, QUERY, TARGET
from workers.engine.algorithms.seeds.scoring import UNKNOWN
from workers.engine.device import Device
from workers.engine.device.arrays import Bytes, Ints
from workers.engine.device.jit import compiled
from workers.engine.device.spans import positions_in

ANCHOR_MATCHES, LAST_MATCHES = 16, 4
"""Fewer than the second after a mismatch would as well follow an indel."""
MISMATCH_COST, GAP_COST, MOST_LOSS = 2, 8, 16
"""A match gains 1, so that a stretch loses if it is under two thirds alike. Its first gap is free."""


class Parts(NamedTuple):
    """Of some alignments: each part's, and its span of the query."""

    parents: Ints
    starts: Ints
    ends: Ints


def anchored(device: Device, target: Strands, query: Strands, found: Alignments, parts: Parts) -> Alignments:
    """What is sound of these parts. Their anchors may lie outside them."""
    parents, starts, ends = (each[parts.starts < parts.ends] for each in parts)
    wanted, owners = np.unique(parents, return_inverse=True)
    run_counts, size = found.run_counts[wanted], len(query.codes)
    first_runs, pairs = found.first_runs[wanted], found.pairs[wanted]

    def scan(own: slice) -> Ints:
        spans = np.empty((pairs[own].sum() // ANCHOR_MATCHES, 2), np.int64)
        count = _scan(target.codes, query.codes, found.runs, first_runs[own], run_counts[own], own.start, spans)
        return spans[:count].copy()

    sound = np.concatenate(list(device.map(scan, shares(device, pairs))))
    firsts = sound[:, 1].searchsorted(owners * size + starts, "right")
    counts = sound[:, 0].searchsorted(owners * size + ends) - firsts
    sound, parts_of = sound[positions_in(firsts, counts)] % size, np.arange(len(counts)).repeat(counts)
    starts, ends = np.maximum(sound[:, 0], starts[parts_of]), np.minimum(sound[:, 1], ends[parts_of])
    clipped = found.clip(parents[parts_of], starts, ends)
    return clipped.take(clipped.run_counts > 0)


@compiled
def _scan(target: Bytes, query: Bytes, runs: Ints, first_runs: Ints, run_counts: Ints, first: int, spans: Ints) -> int:
    """Write the sound spans, as if each alignment from number `first` on had a copy of the query. Returns how many."""
    count = 0
    for own in range(len(first_runs)):
        shift, is_open, loss, gaps, unknown = (first + own) * len(query), False, 0, 0, 0
        run, end_run = first_runs[own], first_runs[own] + run_counts[own]
        while run < end_run:
            for side in range(2 * is_open):
                codes = query if side == QUERY else target
                for place in range(runs[run - 1, side] + runs[run - 1, LENGTH], runs[run, side]):
                    unknown |= codes[place] & UNKNOWN
            row, column, length, at, gaps = runs[run, TARGET], runs[run, QUERY], 0, 0, gaps + 1
            while run < end_run and runs[run, TARGET] - row == length == runs[run, QUERY] - column:
                length, run = length + runs[run, LENGTH], run + 1  # tiles leave runs that touch
            while at < length:
                end = at + matches_from(target, query, row + at, column + at, length - at)
                if end - at >= ANCHOR_MATCHES:
                    if not is_open or (gaps and unknown) or loss + GAP_COST * max(gaps - 1, 0) > MOST_LOSS:
                        before = _lone_snp(target, query, row + at - 1, column + at - 1, int64(-1), at)
                        spans[count, 0], count = shift + column + at - before, count + 1
                    after = _lone_snp(target, query, row + end, column + end, int64(1), length - end)
                    spans[count - 1, 1] = shift + column + end + after
                    is_open, loss, gaps, unknown = True, 0, 0, 0
                else:
                    loss -= end - at
                if end < length:
                    is_unknown = (target[uint64(row + end)] | query[uint64(column + end)]) & UNKNOWN
                    loss, unknown = loss + MISMATCH_COST * (is_unknown == 0), unknown | is_unknown
                at = end + 1
    return count


@compiled
def _lone_snp(target: Bytes, query: Bytes, row: int, column: int, step: int, room: int) -> int:
    """The pairs from this one on, if they are a SNP and then matches as far as the known bases or an anchor go.

    Near N, gaps are put anywhere. So this looks along the diagonal, though only `room` pairs are the alignment's.
    """
    for count in range(ANCHOR_MATCHES + 1):
        own, other = target[row + step * count], query[column + step * count]
        if not own or not other or (own | other) & UNKNOWN:
            return min(count, room) if count > LAST_MATCHES else 0
        if count and not is_match(own, other):
            return 0
    return min(ANCHOR_MATCHES + 1, room)
