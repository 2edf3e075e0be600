"""The alleles in a sample of reads."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from workers.engine.algorithms.alleles.loci import Loci, Thresholds, find_loci
from workers.engine.algorithms.alleles.pileup import Consensus, Pileup
from workers.engine.algorithms.alleles.recruiting import Recruiter, Recruits
from workers.engine.algorithms.alleles.rivals import WHOLE_READ, Standings, find_duels, shares
from workers.engine.algorithms.alleles.templates import choose_templates
from workers.engine.algorithms.mapping.mapper import Mapped, Mapper
from workers.engine.algorithms.mapping.pieces import CLIPPED, forward_spans
from workers.engine.algorithms.mapping.text import Records, dna
from workers.engine.device.arrays import Ints
from workers.engine.input.reader import AnyBatch

_LEAST_SCORES = np.array([40, 60, 100])
"""Of a piece, by how many of its ends are clipped: a short match in the middle of a read is a motif, not the gene."""
_MOST_ROUNDS = 4


class Support(NamedTuple):
    bases: Ints
    reads: Ints


@dataclass(frozen=True)
class AlleleFinder:
    references: Records
    mapper: Mapper
    recruiter: Recruiter
    thresholds: Thresholds
    heartbeat: Callable[[], object]
    """Called as work goes on. It may raise to end it."""

    def find(self, read: Callable[[], Iterable[AnyBatch]]) -> tuple[Loci, Support]:
        """A locus for each allele, in the references' order. `read` gives all of the sample each time."""
        recruits = Recruits(self.recruiter, read)
        templates = choose_templates(self.recruiter.kmers, recruits.counts, self.references.offsets)
        for is_last in (False, True):
            templates, pileup = self._pile_up(templates, recruits)
            consensus = pileup.consensus()
            pieces = self.mapper.map(consensus.records).pieces
            loci = find_loci(self.mapper, pieces, self.thresholds, consensus.templates)

            # An allele may lack an end only because its template did. Then it takes that one's place.
            genes, used = loci.copies["reference"], consensus.templates[loci.parts["record"]]
            is_short = ((loci.copies["ends"] < 2) | (loci.copies["parts"] > 1)) & ~np.isin(genes, templates)
            if is_last or not is_short.any():
                break
            kept = np.delete(templates, np.setdiff1d(used[is_short], used[~is_short]))
            templates = np.append(kept, np.unique(genes[is_short]))
        return _merged(loci, _support(loci, pileup, consensus))

    def _pile_up(self, templates: Ints, recruits: Recruits) -> tuple[Ints, Pileup]:
        """One round, unless templates compete. Then the redundant go, and the rest share ties by what each has won."""
        device, strengths = self.recruiter.device, np.ones(len(templates), np.int64)
        for rounds in range(1, _MOST_ROUNDS + 1):
            mapper = Mapper.build(device, dna(), self.references.take(templates))
            pileup, standings = Pileup(mapper.text), Standings()
            chunks = recruits.chunks() if len(templates) else ()
            for mapped, duels, deficits, parts in device.map(partial(_contest, mapper, strengths), chunks):
                pileup.add(mapped, deficits, parts)
                standings.add(mapped.pieces, duels, deficits)
                self.heartbeat()
            dropped = standings.redundant()
            if rounds == _MOST_ROUNDS or (not dropped and (rounds > 1 or not standings.alone)):
                break
            kept = [each for each in range(len(templates)) if each not in dropped]
            templates, strengths = templates[kept], np.array([standings.alone[each] + 1 for each in kept], np.int64)
        return templates, pileup


def _contest(mapper: Mapper, strengths: Ints, reads: Records) -> tuple[Mapped, Ints, Ints, Ints]:
    mapped = mapper.map(reads)
    pieces = mapped.pieces
    clipped = (pieces["head"] == CLIPPED).astype(np.int64) + (pieces["tail"] == CLIPPED)
    mapped = mapped._replace(pieces=pieces.compress(pieces["score"] >= _LEAST_SCORES[clipped]))
    duels = find_duels(mapped, mapper.lengths)
    return mapped, duels, *shares(mapped.pieces, duels, strengths)


def _support(loci: Loci, pileup: Pileup, consensus: Consensus) -> Support:
    """In shares of reads."""
    records, is_cut = loci.parts["record"], loci.copies["parts"] > 1
    starts, ends = (each + consensus.records.offsets[records] for each in forward_spans(loci.parts))
    firsts, lasts, whole = consensus.sites[starts], consensus.sites[ends - 1], consensus.templates[records[is_cut]]
    firsts[is_cut], lasts[is_cut] = pileup.offsets[whole], pileup.offsets[whole + 1] - 1
    return Support(*pileup.support(firsts, lasts))


def _merged(loci: Loci, support: Support) -> tuple[Loci, Support]:
    """Templates that came to the same allele have shared its reads. So has one that can't be told from a better."""
    genes, keepers = loci.copies["reference"].tolist(), np.arange(len(loci.copies))
    named: dict[int, int] = {}
    for locus in np.argsort(-loci.copies["score"], kind="stable").tolist():
        same = (named[gene] for gene in (genes[locus], *loci.alternatives.get(locus, ())) if gene in named)
        keepers[locus] = named[genes[locus]] = next(same, locus)
    kept = np.array([locus for gene, locus in sorted(named.items()) if genes[locus] == gene], np.int64)
    sums = np.zeros((len(support), len(genes)), np.int64)
    np.add.at(sums.T, keepers, np.transpose(support))
    return loci.take(kept), Support(*(sums[:, kept] + WHOLE_READ // 2) // WHOLE_READ)
