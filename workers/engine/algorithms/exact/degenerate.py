"""Oligos with IUPAC codes, as all the plain sequences that they stand for."""

import math
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np

from workers.engine.algorithms.dp.aligner import Spans
from workers.engine.algorithms.dp.interface import CODE_SLACK
from workers.engine.algorithms.dp.scoring import IUPAC_LETTERS, PAD, PLAIN_CODES, Scoring
from workers.engine.device import Device
from workers.engine.device.arrays import Bytes, Ints
from workers.engine.input.alphabets import BASE_SETS

OLIGO_BASES, MOST_VARIANTS = 40, 1 << 13
_SEQUENCES_AT_ONCE = 1 << 16
_BASES = [[base for base in range(PLAIN_CODES) if bases >> base & 1] for bases in BASE_SETS[IUPAC_LETTERS].tolist()]
"""For each code."""


class Variants(NamedTuple):
    spans: Spans
    owners: Ints
    scores: Ints
    """Of each against its owner."""
    too_vague: Ints
    """The sequences that stand for more than `MOST_VARIANTS`, or whose only code is N, as in a read. They get none."""


def variants_of(device: Device, scoring: Scoring, sequences: Spans) -> Variants:
    """Of those that are short and have such codes."""
    variants, owners, scores, too_vague = list[bytes](), list[int](), list[int](), list[int]()
    for sequence, own in _degenerate(device, sequences, int(scoring.codes[ord("N")]), too_vague):
        choices = [_BASES[code] for code in own.tolist()]
        if (count := math.prod(map(len, choices))) > MOST_VARIANTS:
            too_vague.append(sequence)
            continue
        variants += map(bytes, product(*choices))
        owners += [sequence] * count
        scores += [int(scoring.scores[own, [*variants[-1]]].sum())] * count
    lengths = sequences.lengths[owners]
    text = device.upload(np.frombuffer(bytearray().join([*variants, bytes([PAD]) * CODE_SLACK]), np.uint8))
    numbers = (np.array(each, np.int64) for each in (owners, scores, too_vague))
    return Variants(Spans(text, lengths.cumsum() - lengths, lengths), *numbers)


def _degenerate(device: Device, sequences: Spans, unknown: int, unknown_only: list[int]) -> Iterator[tuple[int, Bytes]]:
    """The number and codes of each oligo with an IUPAC code besides N. Those with N alone go into `unknown_only`."""
    short, places = np.flatnonzero(sequences.lengths <= OLIGO_BASES), np.arange(OLIGO_BASES)
    for start in range(0, len(short), _SEQUENCES_AT_ONCE):
        own = short[start : start + _SEQUENCES_AT_ONCE]
        codes = device.download(sequences.codes.take(device.upload(sequences.offsets[own, None] + places)))
        highest = (codes * (places < sequences.lengths[own, None])).max(axis=1)
        unknown_only += own[highest == unknown].tolist()
        for row in np.flatnonzero(highest > unknown):
            yield int(own[row]), codes[row, : sequences.lengths[own[row]]]
