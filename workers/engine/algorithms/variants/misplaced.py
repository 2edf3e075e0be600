"""Differences between two genomes that come from how each was aligned, and not from their bases.

Against a far reference, the same bases can be aligned in two ways: a short contig goes to a paralog, or a gap falls
at another place. A mutation makes a word that the other genome lacks, and these do not. So a position is not compared
for two genomes if one has a SNP there, and the other has that SNP's word elsewhere. Split k-mers (Harris 2018) rest
on the same fact.
"""

from collections.abc import Sequence

import numpy as np

from workers.engine.algorithms.seeds.genome import Strands
from workers.engine.algorithms.variants.distances import BASE_BITS
from workers.engine.algorithms.variants.listing import Isolate
from workers.engine.algorithms.variants.words import WordFinder
from workers.engine.device import Device
from workers.engine.device.arrays import Ints
from workers.engine.device.ordering import sort_order
from workers.engine.device.spans import holds, positions_in


def misplaced(device: Device, target: Strands, isolates: Sequence[Isolate]) -> Ints:
    """How many such positions there are, for each genome and each later one."""
    if (count := len(isolates)) == 1:
        isolates = [Isolate.empty()]  # no search is needed, but a self-test must still compile it
    totals = [len(own.words) for own in isolates]
    words = np.concatenate([own.words for own in isolates])
    snps = np.concatenate([own.genotype.snps for own in isolates])
    order = sort_order(device, words, snps)
    words, snps, owners = words[order], snps[order], np.arange(count).repeat(totals)[order]
    # An allele is a word with a SNP. Genomes that share it are looked up together.
    is_new_word = np.diff(words, prepend=words[:1] - 1) > 0
    first_owners = np.flatnonzero(is_new_word | (np.diff(snps, prepend=0) != 0))
    first_alleles = np.flatnonzero(is_new_word[first_owners])
    owner_counts = np.diff(first_owners, append=len(snps))
    allele_counts = np.diff(first_alleles, append=len(first_owners))
    finder, snps = WordFinder.of(words[is_new_word]), snps[first_owners]
    in_targets, counts = finder.find(device, target.codes), np.zeros((count, count), np.int64)

    def look_in(genome: int) -> Ints:
        """Where both have a SNP, either may find the position. Those are returned, each with its pair."""
        (own, covered), _, content = isolates[genome]
        numbers = finder.in_genome(device, content, in_targets)
        alleles = positions_in(first_alleles[numbers], allele_counts[numbers])
        sites = snps[alleles] >> BASE_BITS
        nearest = np.append(own, -1)[own.searchsorted(sites << BASE_BITS)]
        differs = (nearest != snps[alleles]) & holds(covered[::2], covered[1::2], sites)
        sizes = owner_counts[alleles] * differs
        others, sites = owners[positions_in(first_owners[alleles], sizes)], sites.repeat(sizes)
        is_mutual = (nearest >> BASE_BITS).repeat(sizes) == sites
        counts[genome] = np.bincount(others[~is_mutual], minlength=count)
        pairs = np.minimum(others, genome) * count + np.maximum(others, genome)
        mutual: Ints = (pairs * len(target.codes) + sites)[is_mutual]
        return mutual

    mutual = np.unique(np.concatenate(list(device.map(look_in, range(count))))) // len(target.codes)
    counts += np.bincount(mutual, minlength=counts.size).reshape(counts.shape)
    return (counts + counts.T)[np.triu_indices(count, 1)]
