"""SNP distances: of the reference's positions that two genomes both cover, those at which their bases differ."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from workers.engine.algorithms.seeds.spans import tasks
from workers.engine.device import Device
from workers.engine.device.arrays import Ints
from workers.engine.device.jit import compiled

BASE_BITS = 2
_FAR = 1 << 62
_TASK_PAIRS = 256


class Genotype(NamedTuple):
    snps: Ints
    """In order. Each is a position and, in the `BASE_BITS` below it, the genome's base."""
    covered: Ints
    """The start and the end of each span, in order."""


def distances(device: Device, genotypes: Sequence[Genotype]) -> Ints:
    """Two rows, the SNPs and the positions compared, with a column for each genome and each later one."""
    snps, snp_firsts = _end_to_end([each.snps for each in genotypes])
    covered, covered_firsts = _end_to_end([each.covered for each in genotypes])

    def with_later(first: int) -> Ints:
        found = np.empty((2, len(genotypes) - first - 1), np.int64)
        _compare(snps, snp_firsts[first:], covered, covered_firsts[first:], found)
        return found

    parts = tasks(np.arange(len(genotypes))[::-1], _TASK_PAIRS)
    found = device.map(lambda own: list(map(with_later, range(own.start, own.stop))), parts)
    return np.concatenate(list(chain.from_iterable(found)), axis=1)


def _end_to_end(lists: Sequence[Ints]) -> tuple[Ints, Ints]:
    """Each ends with two marks beyond all positions, so that no loop needs to look for its end."""
    joined = np.concatenate([part for each in lists for part in (each, [_FAR, _FAR])])
    return joined, np.cumsum([0, *(len(each) + 2 for each in lists)])


@compiled
def _compare(snps: Ints, snp_firsts: Ints, covered: Ints, covered_firsts: Ints, found: Ints) -> None:
    for other in range(1, found.shape[1] + 1):
        a, b, span_a, span_b = snp_firsts[0], snp_firsts[other], covered_firsts[0], covered_firsts[other]
        different, compared = 0, 0
        while max(covered[span_a], covered[span_b]) < _FAR:
            start, end = max(covered[span_a], covered[span_b]), min(covered[span_a + 1], covered[span_b + 1])
            compared += max(end - start, 0)
            while min(snps[a], snps[b]) >> BASE_BITS < end:
                position = min(snps[a], snps[b]) >> BASE_BITS
                different += (position >= start) & (snps[a] != snps[b])
                a, b = a + (snps[a] >> BASE_BITS == position), b + (snps[b] >> BASE_BITS == position)
            span_a, span_b = span_a + 2 * (covered[span_a + 1] == end), span_b + 2 * (covered[span_b + 1] == end)
        found[0, other - 1], found[1, other - 1] = different, compared
