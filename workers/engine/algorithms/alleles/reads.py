"""The alleles in a sample of reads."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from workers.engine.algorithms.alleles.loci import Loci, Thresholds, find_loci
from workers.engine.algorithms.alleles.pileup import Consensus, Pileup
from workers.engine.algorithms.alleles.recruiting import Recruiter, Recruits
from workers.engine.algorithms.alleles.rivals import WHOLE_READ
from workers.engine.algorithms.alleles.templates import choose_templates, likely_identities
from workers.engine.algorithms.alleles.tournament import Tournament
from workers.engine.algorithms.mapping.mapper import Mapper
from workers.engine.algorithms.mapping.pieces import Pieces, forward_spans
from workers.engine.algorithms.mapping.text import Records, dna
from workers.engine.device.arrays import Ints
from workers.engine.input.reader import AnyBatch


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
        recruits, device = Recruits(self.recruiter, read), self.recruiter.device
        counted = self.recruiter.kmers, recruits.counts, self.references.offsets
        templates = choose_templates(*counted)
        for is_last in (False, True):
            tournament = Tournament(
                Mapper.build(device, dna(), self.references.take(templates)), recruits, self.heartbeat
            )
            pileup = tournament.play(likely_identities(*counted, templates, self.recruiter.index.k))
            consensus, is_left = pileup.consensus(), tournament.is_left
            pieces = self.mapper.map(consensus.records).pieces
            loci = find_loci(self.mapper, pieces, self.thresholds, consensus.templates)

            # An allele may lack an end only because its template did. Then it takes that one's place.
            genes, used = loci.copies["reference"], consensus.templates[loci.parts["record"]]
            is_short = ((loci.copies["ends"] < 2) | (loci.copies["parts"] > 1)) & ~np.isin(genes, templates[is_left])
            if is_last or not is_short.any():
                break
            is_left[np.setdiff1d(used[is_short], used[~is_short])] = False
            templates = np.append(templates[is_left], np.unique(genes[is_short]))
        return _merged(loci, pieces, _support(loci, pileup, consensus))


def _support(loci: Loci, pileup: Pileup, consensus: Consensus) -> Support:
    """In shares of reads."""
    records, is_cut = loci.parts["record"], loci.copies["parts"] > 1
    starts, ends = (each + consensus.records.offsets[records] for each in forward_spans(loci.parts))
    firsts, lasts, whole = consensus.sites[starts], consensus.sites[ends - 1], consensus.templates[records[is_cut]]
    firsts[is_cut], lasts[is_cut] = pileup.offsets[whole], pileup.offsets[whole + 1] - 1
    return Support(*pileup.support(firsts, lasts))


def _merged(loci: Loci, pieces: Pieces, support: Support) -> tuple[Loci, Support]:
    """Templates that came to the same sequence have shared its reads, and the best of their loci stays.

    They have if they name the same allele, or the better is among the other's alternatives, or the other's allele
    differs from the better's consensus just as much as from its own.
    """
    genes, keepers = loci.copies["reference"].tolist(), np.arange(len(loci.copies))
    counts = np.bincount(loci.parts["record"])
    winners = {record: locus for locus, record in enumerate(loci.parts["record"].tolist()) if counts[record] == 1}
    fits = defaultdict(list)
    own = pieces[["reference", "record", "columns", "matches", "covered"]][np.isin(pieces["reference"], genes)]
    for gene, record, columns, matches, covered in own.tolist():
        fits[gene, columns - matches].append((winners.get(record), covered))

    named: dict[int, int] = {}
    for locus in np.argsort(-loci.copies["score"], kind="stable").tolist():
        gene, copy = genes[locus], loci.copies[locus]
        alike = fits[gene, copy["columns"] - copy["matches"]]
        others = (genes[other] for other, covered in alike if other is not None and covered >= copy["covered"])
        same = (named[each] for each in (gene, *loci.alternatives.get(locus, ()), *others) if each in named)
        keepers[locus] = named[gene] = next(same, locus)
    kept = np.array([locus for gene, locus in sorted(named.items()) if genes[locus] == gene], np.int64)
    sums = np.zeros((len(support), len(genes)), np.int64)
    np.add.at(sums.T, keepers, np.transpose(support))
    return loci.take(kept), Support(*(sums[:, kept] + WHOLE_READ // 2) // WHOLE_READ)
