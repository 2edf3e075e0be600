"""Calls, one by one: each genome's variants, and the regions in which it can have no others."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from workers.engine.algorithms.seeds.columns import differences
from workers.engine.algorithms.seeds.genome import Strands
from workers.engine.algorithms.seeds.interface import LENGTH, QUERY, TARGET
from workers.engine.algorithms.seeds.scoring import CODE_LETTERS, UNKNOWN
from workers.engine.algorithms.seeds.spelling import Texts
from workers.engine.algorithms.variants.calling import Calls
from workers.engine.algorithms.variants.distances import BASE_BITS, Genotype
from workers.engine.algorithms.variants.words import OVERHANG, Content, rests, words_around
from workers.engine.device import Device
from workers.engine.device.arrays import Ints
from workers.engine.device.ordering import sort_order
from workers.engine.device.spans import positions_in

_BATCH_VARIANTS = 1 << 18


class Variants(NamedTuple):
    """By genome, and then along the targets."""

    genomes: Ints
    pairs: Ints
    """Each one's `TARGET` and `QUERY`. An indel's are those of the pair before it."""
    gaps: Ints
    """The bases of each side that follow, unpaired."""

    def batches(self) -> Iterator["Variants"]:
        starts = range(0, len(self.genomes), _BATCH_VARIANTS)
        return (Variants(*(each[start : start + _BATCH_VARIANTS] for each in self)) for start in starts)

    def alleles(self, target: Strands, query: Strands) -> tuple[Texts, Texts]:
        """`ref` and `alt`, as in VCF."""
        lengths = 1 + self.gaps
        starts, ends = lengths.cumsum(axis=0) - lengths, lengths.cumsum(axis=0)
        refs, alts = (
            CODE_LETTERS[genome.codes[positions_in(self.pairs[:, side], lengths[:, side])]]
            for side, genome in ((TARGET, target), (QUERY, query))
        )
        indels = starts[self.gaps[:, TARGET] + self.gaps[:, QUERY] > 0]
        alts[indels[:, QUERY]] = refs[indels[:, TARGET]]  # a SNP at the base before is a variant of its own
        return Texts(refs, ends[:, TARGET]), Texts(alts, ends[:, QUERY])


class Regions(NamedTuple):
    """Spans of the targets, in the same order."""

    genomes: Ints
    starts: Ints
    ends: Ints

    @classmethod
    def of_keys(cls, size: int, starts: Ints, ends: Ints) -> "Regions":
        return cls(starts // size, starts % size, ends % size)

    def bounds(self, genome: int) -> Ints:
        """The start and the end of each of its spans."""
        own = _own(self.genomes, genome)
        return np.stack([self.starts[own], self.ends[own]], axis=1).reshape(-1)


class Copies(NamedTuple):
    """Long stretches that are the same on both sides. Each side's are in its own order."""

    on_targets: Regions
    on_query: Ints
    """Their starts, and their ends."""


class Isolate(NamedTuple):
    """What is kept of a genome, to compare it with the others."""

    genotype: Genotype
    words: Ints
    """Its own, around each of its SNPs."""
    content: Content

    @classmethod
    def empty(cls) -> "Isolate":
        nothing = np.empty(0, np.int64)
        return cls(Genotype(nothing, nothing), nothing, Content(nothing, np.empty(0, np.uint8)))


def listed(device: Device, calls: Calls, genomes: Ints) -> tuple[Variants, Regions, Copies]:
    """`genomes` has that of each of the query's records.

    A key is a position in the targets, as if each genome had a copy of them. So keys sort by genome first.
    """
    target, query, runs, size = calls.target, calls.query, calls.runs, len(calls.target.codes)
    run_keys = genomes[query.records_at(runs[:, QUERY])] * size + runs[:, TARGET]
    owners, offsets = differences(device, target, query, runs, calls.tallies)
    keys, pairs = run_keys[owners] + offsets, runs.take(owners, axis=0)[:, :LENGTH] + offsets[:, None]
    is_snp = (target.codes[pairs[:, TARGET]] | query.codes[pairs[:, QUERY]]) & UNKNOWN == 0
    on_targets = Regions.of_keys(size, *_between(run_keys, runs[:, LENGTH], keys))
    return (
        _variants(device, calls, run_keys, keys[is_snp], pairs.compress(is_snp, axis=0)),
        _regions(calls, run_keys, keys[~is_snp]),
        Copies(on_targets, _between(runs[:, QUERY], runs[:, LENGTH], pairs[:, QUERY])),
    )


def _variants(device: Device, calls: Calls, run_keys: Ints, snp_keys: Ints, snps: Ints) -> Variants:
    indels = np.flatnonzero(calls.counts[:, 1])
    gaps = calls.gaps[indels]
    keys = np.append(snp_keys, run_keys[indels] - gaps[:, TARGET] - 1)
    order = sort_order(device, keys)  # SNPs came first, and so stay before an indel that has their position
    pairs = np.concatenate([snps, calls.runs[indels, :LENGTH] - gaps - 1]).take(order, axis=0)
    gaps = np.concatenate([np.zeros_like(snps), gaps]).take(order, axis=0)
    return Variants(keys[order] // len(calls.target.codes), pairs, gaps)


def _regions(calls: Calls, run_keys: Ints, unknown_keys: Ints) -> Regions:
    opens = calls.gaps[:, QUERY] == 0  # a region goes on through a listed insertion
    starts = np.sort(np.append(run_keys[opens], unknown_keys + 1))
    ends = np.sort(np.append((run_keys + calls.runs[:, LENGTH])[np.roll(opens, -1)], unknown_keys))
    return Regions.of_keys(len(calls.target.codes), starts[starts < ends], ends[starts < ends])


def _between(starts: Ints, lengths: Ints, breaks: Ints) -> Ints:
    """The long spans that are left of these, without the positions of `breaks`."""
    spans = np.stack([np.sort(np.append(starts, breaks + 1)), np.sort(np.append(starts + lengths, breaks))])
    return spans.compress(spans[1] - spans[0] > 2 * OVERHANG, axis=1)


def isolates(
    query: Strands, genomes: Ints, variants: Variants, regions: Regions, copies: Copies
) -> Iterator[tuple[int, Isolate]]:
    """Of each genome that has a region."""
    is_snp = variants.gaps[:, TARGET] + variants.gaps[:, QUERY] == 0
    owners, pairs = variants.genomes[is_snp], variants.pairs.compress(is_snp, axis=0)
    snps = pairs[:, TARGET] << BASE_BITS | query.codes[pairs[:, QUERY]] % (1 << BASE_BITS)
    words, rest = words_around(query.codes, pairs[:, QUERY].copy()), rests(query, genomes, *copies.on_query)
    for genome in np.unique(regions.genomes).tolist():
        own, content = _own(owners, genome), Content(copies.on_targets.bounds(genome), rest[genome])
        yield genome, Isolate(Genotype(snps[own], regions.bounds(genome)), words[own], content)


def _own(genomes: Ints, genome: int) -> slice:
    return slice(*genomes.searchsorted([genome, genome + 1]))
