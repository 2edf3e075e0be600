"""Bit scores and E-values as `blastp -comp_based_stats 0` gives them.

E = K exp(-lambda S) times the area where an alignment of score S can start. The area has the finite-size
correction of Park, Sheetlin, Ma, Madden and Spouge (2012), in which a chance alignment's spans are normally
distributed.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike, NDArray

from workers.engine.algorithms.statistics.karlin_altschul import KARLIN_ALTSCHUL
from workers.engine.device.arrays import Ints
from workers.engine.device.jit import compiled, inlined
from workers.engine.output.formats import join

Floats = NDArray[np.float64]

LEAST_EXPONENT = -180
"""Smaller E-values are 0, as in BLAST."""
_EXPONENT_LIMIT = 30
_MANTISSAS = 900


class _Model(NamedTuple):
    """The mean, variance and covariance of a chance alignment's spans are lines in its score."""

    lambda_: float
    k: float
    mean: tuple[float, float]
    variance: tuple[float, float]
    covariance: tuple[float, float]
    target_letters: float


class Statistics:
    def __init__(self, matrix: str, gap_open: int, gap_extend: int, gapless: bool, target_letters: int) -> None:
        self.target_letters, plain = target_letters, KARLIN_ALTSCHUL[matrix][None]
        own = plain if gapless else KARLIN_ALTSCHUL[matrix][gap_open, gap_extend]
        gap = 2 * (gap_open + gap_extend)
        self._model = _Model(
            own.lambda_,
            own.k,
            (own.a, gap * (plain.a - own.a)),
            (own.alpha, gap * (plain.alpha - own.alpha)),
            (own.sigma, gap * (plain.alpha - own.sigma)),
            float(max(target_letters, 1)),
        )

    def bits(self, scores: ArrayLike) -> Floats:
        nats = self._model.lambda_ * np.asarray(scores, np.float64) - math.log(self._model.k)
        return np.round(nats / math.log(2), 6)

    def evalues(self, scores: ArrayLike, query_lengths: ArrayLike, target_lengths: ArrayLike) -> Floats:
        """The arguments broadcast. A higher score never has a higher E-value, and from 2**13 up it has 0."""
        given = np.broadcast_arrays(scores, query_lengths, target_lengths)
        flat = np.array(given, np.int64).reshape(3, -1)
        found = np.empty(flat.shape[1])
        _fill_evalues(self._model, _decimals(), flat[0], flat[1], flat[2], found)
        return found.reshape(given[0].shape)


@cache
def _decimals() -> Floats:
    """Every number of three digits, in order. Rounding by arithmetic would print as 1.2300000000000001e-50."""
    exponents, mantissas = np.divmod(np.arange((_EXPONENT_LIMIT - LEAST_EXPONENT) * _MANTISSAS), _MANTISSAS)
    spelt = join([pa.array(mantissas + 100), pa.array(exponents + LEAST_EXPONENT - 2)], "e")
    return np.array(spelt.cast(pa.float64()))


@compiled
def _fill_evalues(
    model: _Model, decimals: Floats, scores: Ints, query_lengths: Ints, target_lengths: Ints, found: Floats
) -> None:
    for row in range(len(found)):
        found[row] = _evalue(model, decimals, scores[row], query_lengths[row], target_lengths[row])


@compiled
def _evalue(model: _Model, decimals: Floats, score: int, query_length: int, target_length: int) -> float:
    span = model.mean[0] * score + model.mean[1]
    deviation = math.sqrt(_spread(model.variance, score, model.lambda_))
    query_room, query_fits = _room(query_length - span, deviation)
    target_room, target_fits = _room(target_length - span, deviation)
    area = query_room * target_room + _spread(model.covariance, score, model.lambda_) * query_fits * target_fits
    evalue = area * model.k * math.exp(-model.lambda_ * score) * model.target_letters / max(target_length, 1)
    if evalue < decimals[0]:
        return 0.0
    exponent = math.floor(math.log10(evalue))
    mantissa = round(evalue / math.pow(10.0, exponent - 2))
    return float(decimals[(exponent - LEAST_EXPONENT) * _MANTISSAS + mantissa - 100])


@inlined
def _spread(line: tuple[float, float], score: int, lambda_: float) -> float:
    return max(line[0] * score + line[1], 2 * line[0] / lambda_)


@inlined
def _room(spare: float, deviation: float) -> tuple[float, float]:
    """For a normal variable: the mean of its positive part, and the chance that it is positive."""
    z = spare / deviation
    chance = math.erfc(-z / math.sqrt(2)) / 2
    return spare * chance + deviation * math.exp(-z * z / 2) / math.sqrt(2 * math.pi), chance
