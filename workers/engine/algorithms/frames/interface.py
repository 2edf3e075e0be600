"""Records of DNA as coded sequences. `cpu` and `cuda` both provide `Kernels`.

A word is one base, or a codon of three. Each word of a record goes into one sequence of each strand:

    record     A T G G C C T A A G        frame +1   M A *     frame -1   L R P      from the last base, backwards
                                          frame +2   W P K     frame -2   L G H
                                          frame +3   G L       frame -3   * A

A record's sequences follow each other: the forward strand's by phase, and then the reverse strand's. A word is looked
up by the sets of bases that its letters stand for, so GCN is alanine, and a codon that could mean two things is X.
"""

from functools import cache
from typing import NamedTuple, Protocol, Self

import numpy as np

from workers.engine.algorithms.dp.interface import CODE_SLACK
from workers.engine.algorithms.dp.scoring import PAD, iupac_scoring, protein_scoring
from workers.engine.algorithms.frames.genetic_codes import amino_acids
from workers.engine.device import Device
from workers.engine.device.arrays import Bytes, DeviceArray
from workers.engine.input.alphabets import BASE_SETS

CODON = 3
SET_BITS = 4
_HAS_BASE = (np.arange(1 << SET_BITS)[:, None] >> np.arange(SET_BITS) & 1).astype(np.float32)
"""For each of `BASE_SETS`, and each of A, C, G and T."""


class Reading(NamedTuple):
    unit: int
    """Bases to a word."""
    words: Bytes
    """For each strand, and each word's sets with the first in the highest bits, its code in `dp.scoring`."""

    @classmethod
    @cache
    def strands(cls) -> Self:
        scoring, words = iupac_scoring(1, -1), np.empty((2, 1 << SET_BITS), np.uint8)
        words[:, BASE_SETS] = scoring.codes, scoring.complements[scoring.codes]
        return cls(1, words)

    @classmethod
    @cache
    def translation(cls, genetic_code: int) -> Self:
        codes = protein_scoring(None, 1, -1).codes
        forward = codes[list(amino_acids(genetic_code).encode())].reshape([SET_BITS] * CODON)
        is_code = np.stack([forward, np.flip(forward).T])[..., None] == np.arange(codes.max() + 1)
        could_be = np.einsum("ia,jb,kc,sabcx->sijkx", *[_HAS_BASE] * CODON, is_code, optimize=True) > 0
        words = np.where(could_be.sum(axis=-1) == 1, could_be.argmax(axis=-1), codes[ord("X")])
        return cls(CODON, np.ascontiguousarray(words.reshape(2, -1), np.uint8))


class Kernels(Protocol):
    def read_words(
        self,
        device: Device,
        reading: Reading,
        letters: DeviceArray,
        records: DeviceArray,
        offsets: DeviceArray,
        codes: DeviceArray,
        /,
    ) -> None:
        """Write each word's code into its sequences, which start at `offsets`. `records` are a `Batch`'s offsets."""


def read_frames(
    device: Device, reading: Reading, letters: DeviceArray, records: DeviceArray
) -> tuple[DeviceArray, DeviceArray]:
    """The codes, with `PAD` after each sequence and `CODE_SLACK` or more at the end, and the sequences' offsets."""
    xp, unit, count = device.xp, reading.unit, len(records) - 1
    bases, phases = records[1:] - records[:-1] - 1, xp.arange(2 * unit) % unit
    offsets = xp.zeros(2 * unit * count + 1, np.int64)
    offsets[1:] = (xp.maximum(bases[:, None] - phases, 0) // unit + 1).cumsum()
    # A strand's sequences take as many codes as the record does, unless it is shorter than a word.
    codes = xp.full(2 * (len(letters) + (unit - 1) * count) + CODE_SLACK, PAD, np.uint8)
    kernels: Kernels = device.kernels(__package__)
    kernels.read_words(device, reading, letters, records, offsets, codes)
    return codes, offsets
