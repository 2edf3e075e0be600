"""The k-mer spectrum of a diploid genome as a mixture of peaks, and its fit to a histogram.

The model is that of Vurture et al., "GenomeScope", Bioinformatics 33:2202 (2017). A k-mer that the two
haplotypes hold n times between them has a negative binomial count, with a mean of n times a haplotype's
coverage. If a share h of the loci is heterozygous and a share d is duplicated, a locus gives on average

    n = 1: 2h      n = 2: (1 - d)(1 - h) + d h^2      n = 3: 2d h(1 - h)      n = 4: d (1 - h)^2

such k-mers. A haploid has h = 0. Here, the sequencing errors that reach into the first peak fall away geometrically.
"""

from math import ceil
from typing import NamedTuple

import numpy as np

from workers.engine.algorithms.spectrum.least_squares import least_squares
from workers.engine.algorithms.spectrum.spectrum import Bins, Floats, Peak
from workers.engine.device.arrays import Ints

_COPIES = np.arange(1, 5)[:, None]
REACH = 4.7
"""Times a haplotype's coverage: the end of the peaks that are fitted."""
_FLOOR = 0.002
"""Added to a bin's share of the k-mers before its root is taken, so that thin tails don't steer the fit."""


class Mixture(NamedTuple):
    loci: float
    coverage: float
    """Of one haplotype, in k-mers without errors."""
    overdispersion: float
    """A peak's variance over its mean, less 1."""
    heterozygous: float
    duplicated: float
    errors: float
    """Erroneous k-mers at the lowest count that is fitted."""
    decay: float
    """How fast their logarithm falls, for each haplotype's coverage of count."""

    def heights(self, counts: Floats) -> Floats:
        """The genome's k-mers at each count."""
        return _genome(np.array(self), counts)


class Fit(NamedTuple):
    mixture: Mixture
    misfit: float
    """The share of k-mers that it puts in the wrong bin, around the main peak."""


# Guesses and bounds are multiples of units that suit the histogram, so that all parameters are near 1.
_FIRST_PEAKS = np.array([0.5, 0.7, 1])
"""The main peak may be the homozygous one, both run together, or the heterozygous one."""
_GUESSES = np.array([Mixture(1 - h / 2, 1, 0.3, h, 0.02, 0.9, 1) for h in (0.1, 0.4, 0.7)])
_LOW = np.array(
    Mixture(loci=0.05, coverage=0.7, overdispersion=1e-3, heterozygous=0, duplicated=0, errors=0, decay=0.2)
)
_HIGH = np.array(Mixture(loci=5, coverage=1.4, overdispersion=1e3, heterozygous=1, duplicated=1, errors=1.1, decay=10))


def fit_mixtures(counts: Ints, kmers: Ints, peak: Peak) -> list[Fit]:
    """One from each guess at what the main peak is."""
    bins = Bins.of(counts, kmers, ceil(peak.valley * 2 / 3), int(REACH * peak.bulk))
    centres, coverages = bins.centres, peak.bulk * _FIRST_PEAKS
    is_fitted = centres <= REACH * coverages[:, None]
    is_judged = is_fitted.all(axis=0) & (bins.starts + bins.widths > peak.valley)
    total = bins.kmers[is_judged].sum()
    units = np.array([Mixture(total, each, 1 + peak.bulk / 100, 1, 1, bins.heights[0], 10) for each in coverages])
    observed = np.sqrt(bins.kmers / total + _FLOOR)

    def expected(parameters: Floats) -> Floats:
        _, coverage, *_, errors, decay = np.moveaxis(parameters, -1, 0)[..., None]
        tail: Floats = errors * np.exp(decay * (centres[0] - centres) / coverage)
        return (_genome(parameters, centres) + tail) * bins.widths

    def residuals(scaled: Floats) -> Floats:
        """Of square roots, whose noise is about the same in every bin."""
        misses: Floats = np.sqrt(expected(scaled * units) / total + _FLOOR) - observed
        return np.where(is_fitted, misses, 0)

    fitted = least_squares(residuals, _GUESSES, _LOW, _HIGH) * units
    misfits = np.abs(expected(fitted) - bins.kmers)[:, is_judged].sum(axis=1) / (2 * total)
    return [Fit(Mixture(*each), misfit) for each, misfit in zip(fitted.tolist(), misfits.tolist(), strict=True)]


def _genome(parameters: Floats, counts: Floats) -> Floats:
    loci, coverage, overdispersion, h, d, *_ = np.moveaxis(parameters, -1, 0)[..., None, None]
    shares = np.concatenate([2 * h, (1 - d) * (1 - h) + d * h**2, 2 * d * h * (1 - h), d * (1 - h) ** 2], axis=-2)
    heights: Floats = (loci * shares * _negative_binomial(counts, _COPIES * coverage, overdispersion)).sum(axis=-2)
    return heights


def _negative_binomial(counts: Floats, mean: Floats, overdispersion: Floats) -> Floats:
    size = mean / overdispersion
    ways = _log_gamma(counts + size) - _log_gamma(size) - _log_gamma(counts + 1)
    chances: Floats = np.exp(ways + counts * np.log(overdispersion) - (counts + size) * np.log1p(overdispersion))
    return chances


def _log_gamma(x: Floats) -> Floats:
    """Stirling's series, within 0.003 from x = 1 on."""
    series: Floats = (x - 0.5) * np.log(x) - x + (1 / 12) / x + 0.5 * np.log(2 * np.pi)
    return series
