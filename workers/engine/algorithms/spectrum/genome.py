"""A genome's size and heterozygosity from the histogram of its reads, or the reason why they can't be told."""

from dataclasses import dataclass
from math import comb
from typing import NamedTuple

import numpy as np

from workers.engine.algorithms.spectrum.mixture import REACH, Mixture, fit_mixtures
from workers.engine.algorithms.spectrum.spectrum import Bins, Peak
from workers.engine.device.arrays import Ints

MIN_DEPTH = 6
MAX_MISFIT = 0.12
MAX_UNEVENNESS = 0.4
"""The homozygous peak's standard deviation beyond chance, over its mean."""
TOLERANCE = 0.05
"""How far the sizes of equally good fits may differ."""

# Two peaks fit a very heterozygous diploid and a much duplicated haploid alike, so only these bounds can choose.
MAX_HETEROZYGOSITY = 0.06
MAX_DUPLICATED_IN_HAPLOID = 0.2
"""Of the loci, which is a third of the bases."""
MAX_DUPLICATED_IN_DIPLOID = 0.4

MAX_KMER_SPACE = 0.05
"""The most of all possible k-mers that a genome may hold, which is also the share that recurs by chance."""
MAX_REPEAT_KMERS = 0.2
"""Of the different k-mers, the most that may lie beyond the fitted peaks."""
MAX_PLASMID = 500_000
MIN_SMALL_GENOME_SHARE = 2 / 3
"""Of short reads' windows, for what could be a plasmid. A genome that is covered less than once looks like errors."""
LONG_READ = 1000
MAX_SHORT_READ_ERRORS = 0.03
MIN_READ_LENGTHS = 15
"""In a genome. Coverage falls over a read's length at each end."""
MIN_EVIDENCE = 18_000
"""Read lengths in the genome, times the fourth power of the first two peaks' distance in standard deviations.

Neighbouring k-mers share their reads, so a small genome's histogram is rough, and then its peaks must lie well apart.
In simulations, sizes begin to miss by 5% below this. A genome with no heterozygous peak needs less.
"""

_TOO_THIN = "the coverage is too low or too uneven to fit a genome to it: sequence deeper"


class NoEstimateError(Exception):
    """Says why, and what to do."""


class Genome(NamedTuple):
    size: int
    heterozygosity: float
    mixture: Mixture

    @property
    def depth(self) -> float:
        """The mean count of a homozygous k-mer."""
        return 2 * self.mixture.coverage

    @property
    def has_heterozygous_peak(self) -> bool:
        return self.mixture.heterozygous > 0.1

    @property
    def is_plausible(self) -> bool:
        mixture = self.mixture
        most_duplicated = MAX_DUPLICATED_IN_DIPLOID if self.has_heterozygous_peak else MAX_DUPLICATED_IN_HAPLOID
        return (
            self.heterozygosity <= MAX_HETEROZYGOSITY
            and mixture.duplicated <= most_duplicated
            and mixture.overdispersion <= MAX_UNEVENNESS**2 * self.depth
        )


@dataclass(frozen=True)
class Sample:
    """The histogram of some reads' canonical k-mers."""

    counts: Ints
    kmers: Ints
    peak: Peak
    k: int
    read_length: float

    def genome(self) -> Genome:
        if self.peak.bulk < MIN_DEPTH - 1:
            raise NoEstimateError(_TOO_THIN)
        fits = sorted(fit_mixtures(self.counts, self.kmers, self.peak), key=lambda fit: fit.misfit)
        good = (fit.mixture for fit in fits if fit.misfit <= min(1.5 * fits[0].misfit + 0.01, MAX_MISFIT))
        genomes = [genome for genome in map(self._measure, good) if genome.is_plausible]
        if not genomes:
            raise NoEstimateError(
                "the k-mer spectrum is not that of one haploid or diploid genome: "
                "are these amplicons, RNA, a mixed sample or a polyploid?"
            )
        self._check_whole_sample(genomes[0])
        self._check_evidence(genomes[0])
        sizes = [genome.size for genome in genomes]
        if (most := max(sizes)) > (1 + TOLERANCE) * (least := min(sizes)):
            raise NoEstimateError(
                f"a more heterozygous genome of {least:,} bases and a more duplicated one of {most:,} "
                "fit the k-mers equally well: a smaller k or more reads may tell them apart"
            )
        return genomes[0]

    def _measure(self, mixture: Mixture) -> Genome:
        """All windows without errors, over their depth. So repeats count however many copies they have."""
        # Among the errors, the model says how many windows are the genome's.
        clear = min(2 * self.peak.valley, max(self.peak.valley, round(mixture.coverage)))
        low, is_clear = np.arange(1.0, clear), self.counts >= clear
        windows = (low * mixture.heights(low)).sum() + self.counts[is_clear] @ self.kmers[is_clear]
        # Further digits would be noise, and could differ between hosts.
        size = round(float(f"{windows / (2 * mixture.coverage):.4g}"))
        return Genome(size, round(1 - (1 - mixture.heterozygous) ** (1 / self.k), 5), mixture)

    def _check_whole_sample(self, genome: Genome) -> None:
        """A peak that fits may be only a part of what was sequenced."""
        above = self.kmers[self.counts > REACH * genome.mixture.coverage].sum()
        if above > MAX_REPEAT_KMERS * self.kmers[self.counts >= self.peak.valley].sum():
            raise NoEstimateError("more k-mers lie above the coverage peak than repeats explain: is the sample mixed?")
        if not self._rest_is_errors(genome):
            raise NoEstimateError(
                "many k-mers lie below the coverage peak, which may be just a plasmid or one species of several: "
                "sequence deeper if so, or else set min_quality or take fewer reads"
            )

    def _rest_is_errors(self, genome: Genome) -> bool:
        """Errors are mostly seen once, unlike the k-mers of a second, thinly covered genome."""
        counts, kmers, valley = self.counts, self.kmers, self.peak.valley
        share = min(genome.size * genome.depth / float(counts @ kmers), 1)
        error_rate, is_long = 1 - share ** (1 / self.k), self.read_length >= LONG_READ
        is_outweighed = genome.size <= MAX_PLASMID and share < MIN_SMALL_GENOME_SHARE
        if (error_rate > MAX_SHORT_READ_ERRORS or is_outweighed) and not is_long:
            return False

        odds = error_rate / (3 * (1 - error_rate))  # of one wrong base against the right one
        bins = Bins.of(counts, kmers, 1, valley)
        humps = (bins.heights - np.minimum.accumulate(bins.heights)) * bins.widths
        if genome.depth * odds < 1 and humps[bins.starts < valley].sum() > 0.15 * genome.size:
            return False

        # The wrong k-mers that would be seen twice or more if errors struck evenly, for each base of the genome.
        is_solid, even = counts >= valley, 0.0
        for wrong in 1, 2, 3:
            means = counts[is_solid] * odds**wrong
            recurring = (kmers[is_solid] * (1 - np.exp(-means) * (1 + means))).sum()
            even += comb(self.k, wrong) * 3**wrong * recurring / genome.size
        # Real errors favour some places. But what could be a plasmid gets no benefit of that doubt.
        if genome.size > MAX_PLASMID:
            most = 3 * even + 1
        elif is_long:
            most = 3 * even + 0.3
        else:
            most = min(1.2 * even + 0.3, 8)
        return bool(kmers[(counts > 1) & ~is_solid].sum() <= most * genome.size)

    def _check_evidence(self, genome: Genome) -> None:
        if genome.size > MAX_KMER_SPACE * 4**self.k / 2:
            raise NoEstimateError(f"{self.k}-mers recur by chance in a genome of this size: use a k of 21 or more")
        read_lengths, mixture = genome.size / self.read_length, genome.mixture
        if read_lengths < MIN_READ_LENGTHS:
            raise NoEstimateError("the reads cover only a few times their own length, as amplicons do: use align")
        evidence = read_lengths * (mixture.coverage / (1 + mixture.overdispersion)) ** 2
        if genome.depth < MIN_DEPTH or evidence < MIN_EVIDENCE * (1 if genome.has_heterozygous_peak else 0.25):
            raise NoEstimateError(_TOO_THIN)
