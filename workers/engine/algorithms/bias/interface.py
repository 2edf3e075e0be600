"""Two corrections for proteins that are not the random letters which E-values assume. `cpu` and `cuda` both provide
`Kernels`, in integers, so they agree exactly.

Repeats. A low-complexity stretch or a tandem repeat resembles itself a few letters back. As in XNU (Claverie and
States 1993), a sequence is aligned with itself without gaps, on each diagonal d from 1 to `MAX_PERIOD`:

    H(i) = max(H(i-1) + s(i, i-d), 0)          M K W P Q P Q P Q P Q P Q L D
                                       d = 2       M K W P Q P Q P Q P Q P Q L D
                                      masked   M K W P Q X X X X X X X X L D

Whenever H reaches the threshold, the letters since it was last 0 are masked, and H is held at the threshold, so
that a long repeat can't carry the mask far past its end. A repeat's first copy stays.

A stretch that is merely rich in a letter, such as proline, scores a little on every diagonal and enough on none.
So one more H adds, in place of s, the log of the mean of exp(lambda s) over all the diagonals, less a toll. Those
are the odds that letter i was drawn from the letters before it, rather than from proteins at large.

Composition. Chance scores fall off as exp(-lambda S), where lambda is the positive root of

    f(lambda) = sum of p(a) q(b) exp(lambda s(a, b)) over all amino acids a and b = 1

(Karlin and Altschul 1990). With a pair's own frequencies for p and q, in place of the standard ones, a score S is
worth only S times the ratio of the two lambdas (Schaffer et al. 2001). f is convex and f(0) = 1, so f <= 1 up to
the root, which is found by bisection among ratios from one half to 1.
"""

from functools import cache
from typing import NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from workers.engine.algorithms.dp.aligner import Spans
from workers.engine.algorithms.dp.scoring import protein_scoring
from workers.engine.algorithms.hits.interface import Sequences
from workers.engine.algorithms.scan.interface import AMINO_ACIDS, filter_codes
from workers.engine.algorithms.statistics.karlin_altschul import KARLIN_ALTSCHUL
from workers.engine.device import Device
from workers.engine.device.arrays import Bytes, DeviceArray, Ints

MAX_PERIOD = 16
"""Longer units are mostly domains, such as zinc fingers, whose hits are true."""
REPEAT_NATS, RICH_TOLL = 12, 0.1
"""The threshold, which shuffled proteins hardly ever reach, and the toll. Lower ones mask real domains."""
EVEN_ODDS, NAT = 32, 256
"""The units of a diagonal's odds, and of their logarithm."""
RICH_THRESHOLD = REPEAT_NATS * NAT

LEAST_IDENTITY_SCORE = 2
"""Of any amino acid against itself, in any matrix."""
MOST_SELF_SCORE = 2**31 - 1
LETTERS = len(AMINO_ACIDS)
WHOLE_RATIO, LEAST_RATIO = 128, 64
"""Ratios are in 128ths."""
SHARE_BITS, WEIGHT_BITS = 15, 24
"""After the point, in p and q, and in exp(lambda s). That is below 2**8, so f fits 63 bits."""


class Model(NamedTuple):
    """A matrix as the kernels need it, on the host."""

    scores: NDArray[np.int8]
    threshold: int
    odds: NDArray[np.uint16]
    """exp(lambda s), like `scores`."""
    gains: NDArray[np.int16]
    """For each sum of the diagonals' odds, the log of their mean less the toll."""
    masked_code: int
    letters: Bytes
    """For each code, its place among the amino acids, or `LETTERS`."""
    weights: NDArray[np.uint32]
    """exp(lambda s), by ratio from `LEAST_RATIO` and then by the two amino acids."""
    self_scores: NDArray[np.int8]
    """Each code's against itself. Beyond the amino acids it is -1 at most, as in the filter of `scan`."""

    @classmethod
    @cache
    def of(cls, matrix: str) -> Self:
        scoring, lambda_ = protein_scoring(matrix, 0, 0), KARLIN_ALTSCHUL[matrix][None].lambda_
        codes = scoring.codes[list(AMINO_ACIDS)]
        lambdas = lambda_ * np.arange(LEAST_RATIO, WHOLE_RATIO + 1) / WHOLE_RATIO
        weights = np.exp(lambdas[:, None, None] * scoring.scores[np.ix_(codes, codes)]) * (1 << WEIGHT_BITS)
        odds = (np.exp(lambda_ * scoring.scores) * EVEN_ODDS).round()
        means = np.arange(MAX_PERIOD * odds.max() + 1).clip(1) / (MAX_PERIOD * EVEN_ODDS)
        letters, diagonal = filter_codes(scoring.codes), scoring.scores.diagonal()
        return cls(
            scoring.scores,
            round(REPEAT_NATS / lambda_),
            odds.astype(np.uint16),
            ((np.log(means) - RICH_TOLL) * NAT).round().astype(np.int16),
            int(scoring.codes[ord("X")]),
            letters,
            weights.round().astype(np.uint32),
            np.where(letters < LETTERS, diagonal, np.minimum(diagonal, -1)),
        )


class Kernels(Protocol):
    def mask_repeats(self, device: Device, model: Model, sequences: Sequences, /) -> DeviceArray:
        """A copy of the codes, with X for the repeats."""

    def tally(
        self, device: Device, self_scores: NDArray[np.int8], sequences: Sequences, masked: DeviceArray, /
    ) -> DeviceArray:
        """Two rows of 32 bits: what each sequence's exact copy scores at least, and its letters that are masked.

        That is the sum of `self_scores`, but no less than `LEAST_IDENTITY_SCORE` a letter, or than 1. So a sequence
        that is mostly X has no exact matches.
        """

    def lambda_ratios(self, device: Device, model: Model, queries: Spans, targets: Spans, /) -> Ints:
        """Of query i with target i. Only amino acids count, so masked letters don't."""


def bias_kernels(device: Device) -> Kernels:
    kernels: Kernels = device.kernels(__package__)
    return kernels
