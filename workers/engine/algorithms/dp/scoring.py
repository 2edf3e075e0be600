"""Letters as small codes, and the score of each query code against each target code."""

from dataclasses import dataclass
from string import ascii_uppercase

import numpy as np
from numpy.typing import NDArray
from scoring_matrices.lib import ScoringMatrix

from workers.engine.device.arrays import Bytes, DeviceArray
from workers.engine.input.alphabets import IUPAC

PLAIN_CODES = 4
"""Codes below this are A, C, G and T in DNA, which kernels score fastest."""
PAD = 4
"""Stands beyond a sequence's end, and scores 0."""
AMBIGUOUS_SCORE = -1
FULL_QUALITY = 40
"""From this Phred score up, a mismatch costs all of `mismatch`."""

_DNA = "ACGT.N"
_PROTEIN = f"{ascii_uppercase[:PAD]}.{ascii_uppercase[PAD:]}*"
PROTEIN_LETTERS = np.frombuffer(_PROTEIN.encode(), np.uint8)
"""For each code."""


@dataclass(frozen=True)
class Scoring:
    codes: Bytes
    """For each byte of text."""
    scores: NDArray[np.int8]
    """A row for each query code, a column for each target code."""
    identical: Bytes
    """Like `scores`: whether the column is `=`."""
    complements: Bytes
    """For each query code of DNA."""


def dna_scoring(match: int, mismatch: int, by_quality: bool) -> Scoring:
    """By quality, each base has a further query code for each Phred score below `FULL_QUALITY`."""
    phreds = np.arange(FULL_QUALITY if by_quality else 0).repeat(PLAIN_CODES)
    letters = np.append(np.arange(len(_DNA)), np.arange(len(phreds)) % PLAIN_CODES)
    mismatches = np.append(np.full(len(_DNA), mismatch), mismatch * phreds // FULL_QUALITY)
    is_base, is_target_base = letters[:, None] < PLAIN_CODES, np.arange(len(_DNA)) < PLAIN_CODES
    identical = is_base & (letters[:, None] == np.arange(len(_DNA)))
    scores = np.where(is_base & is_target_base, np.where(identical, match, mismatches[:, None]), AMBIGUOUS_SCORE)
    complements = np.arange(len(letters)) + np.where(is_base[:, 0], PLAIN_CODES - 1 - 2 * letters, 0)
    codes = {letter: _DNA.index(bases if len(bases) == 1 else "N") for letter, bases in IUPAC.items()}
    return _scoring(codes, scores, identical, complements)


def with_qualities(xp: DeviceArray, codes: DeviceArray, qualities: DeviceArray, offset: int) -> DeviceArray:
    """The query codes of `dna_scoring(by_quality=True)`."""
    phreds = qualities.clip(offset, offset + FULL_QUALITY) - np.uint8(offset)
    is_weak = (codes < PLAIN_CODES) & (phreds < FULL_QUALITY)
    return xp.where(is_weak, phreds * np.uint8(PLAIN_CODES) + np.uint8(len(_DNA)) + codes, codes)


def protein_scoring(matrix: str | None, match: int, mismatch: int) -> Scoring:
    """Letters that the matrix lacks (J, O and U) score as X."""
    identical = np.eye(len(_PROTEIN), dtype=np.bool_)
    if matrix:
        published = ScoringMatrix.from_name(matrix)
        rows = [published.alphabet.index(letter if letter in published.alphabet else "X") for letter in _PROTEIN]
        scores = np.array(published)[np.ix_(rows, rows)]
    else:
        scores = np.where(identical, match, mismatch)
    codes = {letter: code for code, letter in enumerate(_PROTEIN) if code != PAD}
    return _scoring(codes, scores, identical, np.arange(len(_PROTEIN)))


def _scoring(
    letter_codes: dict[str, int],
    scores: NDArray[np.generic],
    identical: NDArray[np.bool_],
    complements: NDArray[np.generic],
) -> Scoring:
    codes = np.full(256, PAD, np.uint8)
    for letter, code in letter_codes.items():
        codes[[ord(letter), ord(letter.lower())]] = code
    table = scores.astype(np.int8)
    table[PAD] = table[:, PAD] = 0
    return Scoring(codes, table, identical.astype(np.uint8), complements.astype(np.uint8))
