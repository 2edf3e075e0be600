"""The few references that reads are aligned to: a greedy cover of the k-mers that they have.

The reference whose k-mers were counted most often takes them all. Another follows only for k-mers that are left, and
that are too frequent to be errors in the reads of those before it. This errs toward too many: alignments decide.
"""

import numpy as np
from numpy.typing import NDArray

from workers.engine.algorithms.alleles.recruiting import NO_KMER, Kmers
from workers.engine.device.arrays import Ints
from workers.engine.device.jit import compiled, inlined

MINOR_SHARE = 10
"""An allele with under one in this many of a gene's reads is not told from errors."""
_LEAST_KMERS = 6
_LEAST_SEEN = 100
"""One in this many of a reference's k-mers. At 80% identity, one 14-mer in 23 is intact."""
_DISTANT = 4
"""With one in this many of its seen k-mers left, a reference is no close allele of another."""
_TIE_BITS = 16


def choose_templates(kmers: Kmers, counts: Ints, offsets: Ints) -> Ints:
    """Strongest first."""
    gains, chosen = np.empty(len(offsets) - 1, np.int64), np.empty(len(offsets) - 1, np.int64)
    return chosen[: _choose(kmers, counts, offsets, np.zeros(len(counts), np.int32), gains, chosen)]


def likely_identities(kmers: Kmers, counts: Ints, offsets: Ints, templates: Ints, k: int) -> NDArray[np.float64]:
    """Of the sample's alleles to these templates, from the share of their k-mers that it has. Low depth lowers it."""
    intact = np.zeros(len(templates))
    _share_intact(kmers, counts, offsets, templates, intact)
    return np.asarray(intact ** (1 / k))


@compiled
def _share_intact(kmers: Kmers, counts: Ints, offsets: Ints, templates: Ints, shares: NDArray[np.float64]) -> None:
    for number, each in enumerate(templates):
        own, seen, total, solid = kmers[offsets[each] : offsets[each + 1]], 1, 0, 0
        for kmer in own:
            if kmer != NO_KMER and counts[kmer]:
                seen, total = seen + 1, total + counts[kmer]
        for kmer in own:
            solid += kmer != NO_KMER and counts[kmer] * seen * MINOR_SHARE > total
        shares[number] = solid / len(own)


@inlined
def _gain(kmers: Kmers, counts: Ints, takers: Kmers) -> int:
    """How often its k-mers that no other has taken were counted, and below that the share of all that were.

    Close alleles may all have the k-mers that are left, so theirs is divided by those that the sample lacks.
    """
    seen = taken = taken_sum = 0
    for kmer in kmers:
        if kmer != NO_KMER and counts[kmer]:
            is_taken = takers[kmer] > 0
            seen, taken, taken_sum = seen + 1, taken + is_taken, taken_sum + is_taken * counts[kmer]
    if seen * _LEAST_SEEN < len(kmers):
        return 0
    solid = 1 if (seen - taken) * _DISTANT >= seen else max(taken_sum // (taken * MINOR_SHARE), 2)
    left = left_sum = present = 0
    for kmer in kmers:
        if kmer != NO_KMER and counts[kmer] >= solid:
            is_left = takers[kmer] == 0
            present, left, left_sum = present + 1, left + is_left, left_sum + is_left * counts[kmer]
    if left < _LEAST_KMERS:
        return 0
    if solid == 1:
        return (left_sum << _TIE_BITS) + (present << _TIE_BITS) // len(kmers)
    return (left_sum << _TIE_BITS) // (len(kmers) - present) + 1


@compiled
def _choose(kmers: Kmers, counts: Ints, offsets: Ints, takers: Kmers, gains: Ints, chosen: Ints) -> int:
    for each in range(len(gains)):
        gains[each] = _gain(kmers[offsets[each] : offsets[each + 1]], counts, takers)
    count = 0
    while True:
        best = 0
        for each in range(len(gains)):
            best = each if gains[each] > gains[best] else best
        if not gains[best]:
            break
        # Gains only fall, so one that is still right is still the highest.
        own = kmers[offsets[best] : offsets[best + 1]]
        gain = _gain(own, counts, takers)
        if gain < gains[best]:
            gains[best] = gain
            continue
        for kmer in own:
            if kmer != NO_KMER:
                takers[kmer] += 1
        chosen[count], gains[best], count = best, 0, count + 1
    return count
