"""Bit scores and E-values as BLAST gives them, with `-comp_based_stats 0` and `-sum_stats false`.

E = K exp(-lambda S) times the area where an alignment of score S can start. A chance alignment has a length, and
must fit in both sequences:

- In protein, its spans are normally distributed (Park, Sheetlin, Ma, Madden and Spouge 2012). A translated side
  counts as one of its frames.
- In DNA, every sequence is shortened by the length of the best one that chance gives (Altschul and Gish 1996).
"""

import math
from functools import cache
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike, NDArray

from workers.engine.algorithms.statistics.karlin_altschul import DNA_KARLIN_ALTSCHUL, KARLIN_ALTSCHUL
from workers.engine.device.arrays import Ints
from workers.engine.device.jit import compiled, inlined
from workers.engine.output.text import join

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Line = tuple[float, float]

LEAST_EXPONENT = -180
"""Smaller E-values are 0, as in BLAST."""
_EXPONENT_LIMIT = 30
_MANTISSAS = 900
_SURE_SCORE = 1 << 13
_TARGET_LENGTHS = 1 << np.arange(18)[::-1]
_FLOOR_MARGIN = 3
"""For the targets' lengths between powers of two."""


class Statistics(NamedTuple):
    """For one way of scoring and one database."""

    lambda_: float
    k: float
    target_letters: float
    mean: Line
    """Of a chance alignment's spans, as a line in its score."""
    variance: Line = (0.0, 0.0)
    covariance: Line = (0.0, 0.0)
    dna_targets: float = 0.0
    """Records, or 0 for protein."""

    @classmethod
    def of_protein(cls, matrix: str, gap_open: int, gap_extend: int, gapless: bool, target_letters: int) -> Self:
        plain = KARLIN_ALTSCHUL[matrix][None]
        own = plain if gapless else KARLIN_ALTSCHUL[matrix][gap_open, gap_extend]
        gap = 2 * (gap_open + gap_extend)
        return cls(
            own.lambda_,
            own.k,
            float(max(target_letters, 1)),
            (own.a, gap * (plain.a - own.a)),
            (own.alpha, gap * (plain.alpha - own.alpha)),
            (own.sigma, gap * (plain.alpha - own.sigma)),
        )

    @classmethod
    def of_dna(cls, gap_open: int, gap_extend: int, target_letters: int, targets: int) -> Self:
        own = DNA_KARLIN_ALTSCHUL[gap_open, gap_extend]
        return cls(own.lambda_, own.k, float(target_letters), (own.alpha, float(own.beta)), dna_targets=float(targets))

    def bits(self, scores: ArrayLike) -> Floats:
        nats = self.lambda_ * np.asarray(scores, np.float64) - math.log(self.k)
        return np.round(nats / math.log(2), 6)

    def evalues(self, scores: ArrayLike, query_lengths: ArrayLike, target_lengths: ArrayLike) -> Floats:
        """The arguments broadcast. A higher score never has a higher E-value, and from 2**13 up it has 0."""
        given = np.broadcast_arrays(scores, query_lengths, target_lengths)
        flat = np.array(given, np.int64).reshape(3, -1)
        found = np.empty(flat.shape[1])
        _fill_evalues(self, _decimals(), flat[0], flat[1], flat[2], found)
        return found.reshape(given[0].shape)

    def are_significant(self, scores: Ints, query_lengths: Ints, target_lengths: Ints, max_evalue: float) -> Flags:
        return self.evalues(scores.clip(0), query_lengths, target_lengths) <= max_evalue

    def floors(self, query_lengths: Ints, max_evalue: float, best_letter: int) -> Ints:
        """For each length, a score below which no target meets `max_evalue`. No letter scores above `best_letter`."""
        if self.dna_targets:
            return self.least_scores(query_lengths, max_evalue, 1)
        # A short target makes a score more significant, but only if it is long enough to reach it.
        least = self._least_scores(query_lengths, max_evalue, _TARGET_LENGTHS, 2 * best_letter * _TARGET_LENGTHS)
        return least - _FLOOR_MARGIN

    def least_scores(self, query_lengths: Ints, max_evalue: float, target_length: int) -> Ints:
        """For each length, the least that meets `max_evalue` in such a target."""
        return self._least_scores(query_lengths, max_evalue, np.array([target_length]), np.array([_SURE_SCORE]))

    def _least_scores(self, query_lengths: Ints, max_evalue: float, target_lengths: Ints, reaches: Ints) -> Ints:
        least = np.empty(len(query_lengths), np.int64)
        _fill_least_scores(self, _decimals(), query_lengths, float(max_evalue), target_lengths, reaches, least)
        return least


@cache
def _decimals() -> Floats:
    """Every number of three digits, in order. Rounding by arithmetic would print as 1.2300000000000001e-50."""
    exponents, mantissas = np.divmod(np.arange((_EXPONENT_LIMIT - LEAST_EXPONENT) * _MANTISSAS), _MANTISSAS)
    spelt = join([pa.array(mantissas + 100), pa.array(exponents + LEAST_EXPONENT - 2)], "e")
    return np.array(spelt.cast(pa.float64()))


@compiled
def _fill_evalues(
    model: Statistics, decimals: Floats, scores: Ints, query_lengths: Ints, target_lengths: Ints, found: Floats
) -> None:
    for row in range(len(found)):
        found[row] = _evalue(model, decimals, scores[row], query_lengths[row], target_lengths[row])


@compiled
def _fill_least_scores(
    model: Statistics,
    decimals: Floats,
    query_lengths: Ints,
    max_evalue: float,
    target_lengths: Ints,
    reaches: Ints,
    scores: Ints,
) -> None:
    """The least over the targets, of those that can reach theirs."""
    for row, length in enumerate(query_lengths):
        scores[row] = _SURE_SCORE
        for target in range(len(target_lengths)):
            fails, passes = 0, scores[row]
            score = passes - 1  # most targets do no better than the last, and are done with that
            while passes - fails > 1:
                is_hit = _evalue(model, decimals, score, length, target_lengths[target]) <= max_evalue
                fails, passes = (fails, score) if is_hit else (score, passes)
                score = (fails + passes) // 2
            if passes <= reaches[target]:
                scores[row] = passes


@compiled
def _evalue(model: Statistics, decimals: Floats, score: int, query_length: int, target_length: int) -> float:
    if model.dna_targets:
        area, score = _dna_area(model, query_length), score & -2
    else:
        area = _protein_area(model, score, query_length, target_length) * model.target_letters / max(target_length, 1)
    evalue = area * model.k * math.exp(-model.lambda_ * score)
    if evalue < decimals[0]:
        return 0.0
    exponent = math.floor(math.log10(evalue))
    mantissa = round(evalue / math.pow(10.0, exponent - 2))
    return float(decimals[(exponent - LEAST_EXPONENT) * _MANTISSAS + mantissa - 100])


@inlined
def _dna_area(model: Statistics, query_length: int) -> float:
    """With the longest span that is no more than that of the score which chance reaches once in what is left."""
    span, area = 0, max(query_length, 1) * model.target_letters
    step, least = 64, max(query_length, model.target_letters) / model.k
    while step:
        tried = span + step
        left = max(query_length - tried, 0) * (model.target_letters - model.dna_targets * tried)
        if left > least and tried <= model.mean[0] * math.log(model.k * left) / model.lambda_ + model.mean[1]:
            span, area = tried, left
        step //= 2
    return area


@inlined
def _protein_area(model: Statistics, score: int, query_length: int, target_length: int) -> float:
    span = model.mean[0] * score + model.mean[1]
    deviation = math.sqrt(_spread(model.variance, score, model.lambda_))
    query_room, query_fits = _room(query_length - span, deviation)
    target_room, target_fits = _room(target_length - span, deviation)
    return query_room * target_room + _spread(model.covariance, score, model.lambda_) * query_fits * target_fits


@inlined
def _spread(line: Line, score: int, lambda_: float) -> float:
    return max(line[0] * score + line[1], 2 * line[0] / lambda_)


@inlined
def _room(spare: float, deviation: float) -> tuple[float, float]:
    """For a normal variable: the mean of its positive part, and the chance that it is positive."""
    z = spare / deviation
    chance = math.erfc(-z / math.sqrt(2)) / 2
    return spare * chance + deviation * math.exp(-z * z / 2) / math.sqrt(2 * math.pi), chance
