"""The alleles in a sample of reads."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from workers.engine.algorithms.alleles.loci import Loci, Thresholds, find_loci
from workers.engine.algorithms.alleles.pileup import Consensus, Pileup
from workers.engine.algorithms.alleles.recruiting import Recruiter, Recruits
from workers.engine.algorithms.alleles.rivals import WHOLE_READ, Contest, Standings
from workers.engine.algorithms.alleles.templates import choose_templates, likely_identities
from workers.engine.algorithms.mapping.chains import LONGEST_SHORT_READ
from workers.engine.algorithms.mapping.mapper import Mapped, Mapper
from workers.engine.algorithms.mapping.pieces import CLIPPED, Pieces, forward_spans
from workers.engine.algorithms.mapping.text import Records, dna
from workers.engine.device.arrays import Ints
from workers.engine.input.reader import AnyBatch

_LEAST_SCORES = np.array([40, 60, 100])
"""Of a piece, by how many of its ends are clipped: a short match in the middle of a read is a motif, not the gene."""
_PARALOGUE = 0.08
"""A short read this far below its template's likely identity comes from a related gene that is no reference."""

T = TypeVar("T")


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
            is_left, pileup = self._pile_up(templates, recruits)
            consensus = pileup.consensus()
            pieces = self.mapper.map(consensus.records).pieces
            loci = find_loci(self.mapper, pieces, self.thresholds, consensus.templates)

            # An allele may lack an end only because its template did. Then it takes that one's place.
            genes, used = loci.copies["reference"], consensus.templates[loci.parts["record"]]
            is_short = ((loci.copies["ends"] < 2) | (loci.copies["parts"] > 1)) & ~np.isin(genes, templates[is_left])
            if is_last or not is_short.any():
                break
            is_left[np.setdiff1d(used[is_short], used[~is_short])] = False
            templates = np.append(templates[is_left], np.unique(genes[is_short]))
        return _merged(loci, _support(loci, pileup, consensus))

    def _pile_up(self, templates: Ints, recruits: Recruits) -> tuple[NDArray[np.bool_], Pileup]:
        """Which templates are left once the redundant have gone. Those share ties by what each has won."""
        device, mapper = (
            self.recruiter.device,
            Mapper.build(self.recruiter.device, dna(), self.references.take(templates)),
        )
        is_left, held = np.ones(len(templates), np.bool_), list[Mapped]()

        def each_contest(task: Callable[[Contest], T]) -> Iterator[T]:
            def run(chunk: Records | Mapped) -> tuple[Mapped, T]:
                mapped = chunk if isinstance(chunk, Mapped) else _without_motifs(mapper.map(chunk))
                if not (stays := is_left[mapped.pieces["reference"]]).all():
                    mapped = mapped._replace(pieces=mapped.pieces.compress(stays))
                return mapped, task(Contest.of(mapped, mapper.lengths))

            chunks: Iterable[Records | Mapped] = held.copy() or (recruits.chunks() if len(templates) else ())
            held.clear()
            for mapped, result in device.map(run, chunks):
                held.extend([mapped] if recruits.are_held else [])
                self.heartbeat()
                yield result

        while True:
            standings = Standings()
            for own in each_contest(partial(Standings.of, lengths=mapper.lengths)):
                standings.add(own)
            if not (dropped := standings.redundant()):
                break
            is_left[dropped] = False

        strengths = np.array([standings.alone[each] + 1 for each in range(len(templates))], np.int64)
        kmers, k, pileup = self.recruiter.kmers, self.recruiter.index.k, Pileup(mapper.text)
        floors = likely_identities(kmers, recruits.counts, self.references.offsets, templates, k) - _PARALOGUE
        for weighed in each_contest(partial(_weigh, strengths, floors)):
            pileup.add(*weighed)
        return is_left, pileup


def _without_motifs(mapped: Mapped) -> Mapped:
    return mapped._replace(
        pieces=mapped.pieces.compress(mapped.pieces["score"] >= _LEAST_SCORES[_clipped_ends(mapped.pieces)])
    )


def _clipped_ends(pieces: Pieces) -> Ints:
    return np.asarray(pieces["head"] == CLIPPED, np.int64) + np.asarray(pieces["tail"] == CLIPPED, np.int64)


def _weigh(strengths: Ints, floors: NDArray[np.float64], contest: Contest) -> tuple[Mapped, Ints, Ints]:
    """Deficits and shares. Short reads that may come from a paralogue or a repeat are ranked as narrow losers."""
    pieces = contest.mapped.pieces
    is_short = pieces["bases"] <= LONGEST_SHORT_READ
    is_distant = is_short & (pieces["matches"] < floors[pieces["reference"]] * pieces["columns"])
    is_doubtful = is_short & ((_clipped_ends(pieces) > 0) | (pieces["covered"] - pieces["matches"] > 1))
    deficits = np.maximum(contest.deficits, is_distant | is_doubtful)
    return contest.mapped, deficits, contest.shares(strengths) * ~is_distant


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
