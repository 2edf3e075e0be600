"""Repeats and lambda ratios in Numba, which `interface` defines."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from workers.engine.algorithms.bias.interface import (
    EVEN_ODDS,
    LEAST_IDENTITY_SCORE,
    LEAST_RATIO,
    LETTERS,
    MAX_PERIOD,
    MOST_SELF_SCORE,
    RICH_THRESHOLD,
    SHARE_BITS,
    WEIGHT_BITS,
    WHOLE_RATIO,
    Model,
)
from workers.engine.algorithms.dp.aligner import Spans
from workers.engine.algorithms.hits.interface import Sequences
from workers.engine.device import Device
from workers.engine.device.arrays import Bytes, Ints
from workers.engine.device.jit import compiled, inlined

_TASK_LETTERS = 1 << 18


def mask_repeats(device: Device, model: Model, sequences: Sequences) -> Bytes:
    (codes, offsets), masked = sequences, np.array(sequences.codes)
    cuts = np.unique(offsets.searchsorted([*range(0, offsets[-1], _TASK_LETTERS), offsets[-1]]))
    list(device.map(lambda own: _mask_repeats(model, codes, offsets[own[0] : own[1] + 1], masked), pairwise(cuts)))
    return masked


def tally(_device: Device, self_scores: NDArray[np.int8], sequences: Sequences, masked: Bytes) -> NDArray[np.int32]:
    tallies = np.empty((2, sequences.size), np.int32)
    _tally(self_scores, sequences.codes, sequences.offsets, masked, tallies)
    return tallies


def lambda_ratios(_device: Device, model: Model, queries: Spans, targets: Spans) -> Ints:
    ratios = np.empty(len(queries.lengths), np.int64)
    _lambda_ratios(model, queries, targets, np.empty((2, LETTERS + 1), np.int64), ratios)
    return ratios


@inlined
def _step(score: int, threshold: int, unmasked: int, i: int, masked: Bytes, masked_code: int) -> tuple[int, int]:
    """From H(i-1) + s to H(i), and the first letter that it may yet mask."""
    if score >= threshold:
        for j in range(unmasked, i + 1):
            masked[j] = masked_code
    return min(max(score, 0), threshold), unmasked if 0 < score < threshold else i + 1


@compiled
def _mask_repeats(model: Model, codes: Bytes, offsets: Ints, masked: Bytes) -> None:
    for sequence, first in enumerate(offsets[:-1]):
        end = offsets[sequence + 1] - 1
        for period in range(1, MAX_PERIOD + 1):
            score, unmasked = 0, first + period
            for i in range(unmasked, end):
                score += model.scores[codes[i], codes[i - period]]
                score, unmasked = _step(score, model.threshold, unmasked, i, masked, model.masked_code)

        score, unmasked = 0, first
        for i in range(first, end):
            odds = 0
            for j in range(i - MAX_PERIOD, i):
                odds += model.odds[codes[i], codes[j]] if j >= first else EVEN_ODDS
            score, unmasked = _step(score + model.gains[odds], RICH_THRESHOLD, unmasked, i, masked, model.masked_code)


@compiled
def _tally(self_scores: NDArray[np.int8], codes: Bytes, offsets: Ints, masked: Bytes, out: NDArray[np.int32]) -> None:
    for sequence, first in enumerate(offsets[:-1]):
        score, hidden, length = 0, 0, offsets[sequence + 1] - 1 - first
        for i in range(first, first + length):
            score, hidden = score + self_scores[codes[i]], hidden + (masked[i] != codes[i])
        out[0, sequence], out[1, sequence] = min(max(score, LEAST_IDENTITY_SCORE * length, 1), MOST_SELF_SCORE), hidden


@inlined
def _fill_shares(model: Model, sequences: Spans, pair: int, shares: Ints) -> None:
    shares[:] = 0
    for code in sequences.codes[sequences.offsets[pair] :][: sequences.lengths[pair]]:
        shares[model.letters[code]] += 1
    total = max(sequences.lengths[pair] - shares[LETTERS], 1)
    for letter in range(LETTERS):
        shares[letter] = (shares[letter] << SHARE_BITS) // total


@compiled
def _lambda_ratios(model: Model, queries: Spans, targets: Spans, shares: Ints, ratios: Ints) -> None:
    p, q = shares[0], shares[1]
    for pair in range(len(ratios)):
        _fill_shares(model, queries, pair, p)
        _fill_shares(model, targets, pair, q)
        low, high = LEAST_RATIO, WHOLE_RATIO
        while low < high:
            middle, excess = (low + high + 1) // 2, 0
            for a in range(LETTERS):
                for b in range(LETTERS):
                    excess += p[a] * q[b] * (np.int64(model.weights[middle - LEAST_RATIO, a, b]) - (1 << WEIGHT_BITS))
            low, high = (middle, high) if excess <= 0 else (low, middle - 1)
        ratios[pair] = low
