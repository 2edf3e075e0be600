"""SNP distances: of the reference's positions that two genomes both cover, those at which their bases differ.

Two genomes differ where one has a SNP, and the other covers the position without having that SNP too. So all
genomes' SNPs go in one list, by position. For each genome, only those at its own SNPs and in its holes are visited:

    differences of a from b  =  a's SNPs  -  those in b's holes  -  those that b has too
    distance                 =  differences of a from b  +  those of b from a  -  positions that are in both
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numba import uint64

from workers.engine.device import Device
from workers.engine.device.arrays import Ints
from workers.engine.device.jit import compiled
from workers.engine.device.ordering import sort_order
from workers.engine.device.spans import tasks

BASE_BITS = 2
_FAR = 1 << 60
_TASK_PAIRS = 1 << 10


class Genotype(NamedTuple):
    snps: Ints
    """In order. Each is a position that is covered and, in the `BASE_BITS` below it, the genome's base."""
    covered: Ints
    """The start and the end of each span, in order."""


def distances(device: Device, genotypes: Sequence[Genotype]) -> tuple[Ints, Ints]:
    """The SNPs and the positions compared, for each genome and each later one."""
    count, totals = len(genotypes), np.array([len(each.snps) for each in genotypes])
    snps = np.concatenate([each.snps for each in genotypes])
    order = sort_order(device, snps)
    snps, owners = snps[order], np.arange(count).repeat(totals)[order]
    covered = np.concatenate([part for each in genotypes for part in (each.covered, [_FAR, _FAR])])
    firsts = np.cumsum([0, *(len(each.covered) + 2 for each in genotypes)])
    twice, compared = np.empty((2, count, count), np.int64)

    def compare(part: slice) -> None:
        for genome, (own, spans) in enumerate(genotypes[part], part.start):
            holes = snps.searchsorted(np.concatenate([[0], spans, [_FAR]]) << BASE_BITS)
            sites = own >> BASE_BITS << BASE_BITS
            same = snps.searchsorted(np.stack([own, own + 1], axis=1).reshape(-1))
            at_sites = snps.searchsorted(np.stack([sites, sites + (1 << BASE_BITS)], axis=1).reshape(-1))
            twice[genome] = 2 * totals  # so that another base at one of its sites can count a half each way
            for bounds, weight in (holes, 2), (same, 1), (at_sites, 1):
                _take_off(owners, bounds, weight, twice[genome])
            _overlaps(covered, firsts[genome:], compared[genome, genome:])

    list(device.map(compare, tasks(np.full(count, count), _TASK_PAIRS)))
    a, b = np.triu_indices(count, 1)
    return (twice[a, b] + twice[b, a]) // 2, compared[a, b]


@compiled
def _take_off(owners: Ints, bounds: Ints, weight: int, counts: Ints) -> None:
    """For the SNPs from each even bound to the next."""
    for span in range(0, len(bounds), 2):
        for snp in range(bounds[span], bounds[span + 1]):
            counts[uint64(owners[uint64(snp)])] -= weight


@compiled
def _overlaps(covered: Ints, firsts: Ints, overlaps: Ints) -> None:
    """Of the first genome with each later one. Each one's spans end with one beyond all positions."""
    for other in range(1, len(overlaps)):
        a, b, overlap = firsts[0], firsts[other], 0
        while max(covered[a], covered[b]) < _FAR:
            start, end = max(covered[a], covered[b]), min(covered[a + 1], covered[b + 1])
            overlap += max(end - start, 0)
            a, b = a + 2 * (covered[a + 1] == end), b + 2 * (covered[b + 1] == end)
        overlaps[other] = overlap
