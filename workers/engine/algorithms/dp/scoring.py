"""Letters as small codes, and the score of each query code against each target code."""

from dataclasses import dataclass
from string import ascii_uppercase

import numpy as np
from numpy.typing import NDArray
from scoring_matrices.lib import ScoringMatrix

from workers.engine.algorithms.dp.interface import MAX_TARGET_CODES, TABLE_WORDS
from workers.engine.device.arrays import Bytes, DeviceArray
from workers.engine.input.alphabets import BASE_SETS, COMPLEMENTS, IUPAC

PLAIN_CODES = 4
"""Codes below this are A, C, G and T in DNA, which kernels score fastest."""
PAD = 4
"""Stands beyond a sequence's end, and scores 0."""
AMBIGUOUS_SCORE = -1
FULL_QUALITY = 40
"""From this Phred score up, a mismatch costs all of `mismatch`."""

_DNA = "ACGT.N"
_IUPAC = f"{_DNA}RYSWKMBDHV"
IUPAC_LETTERS = np.frombuffer(_IUPAC.encode(), np.uint8)
_PROTEIN = f"{ascii_uppercase[:PAD]}.{ascii_uppercase[PAD:]}*"
PROTEIN_LETTERS = np.frombuffer(_PROTEIN.encode(), np.uint8)
"""For each code."""
DNA_CODES, PROTEIN_CODES = len(_DNA), len(_PROTEIN)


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

    def __post_init__(self) -> None:
        rows, columns = self.scores.shape
        if columns > MAX_TARGET_CODES or rows * -(-columns // 4) > TABLE_WORDS:
            raise ValueError(f"the kernels have no room for a table of {rows} by {columns} scores")


def dna_scoring(match: int, mismatch: int, by_quality: bool) -> Scoring:
    """By quality, each base has a further query code for each Phred score below `FULL_QUALITY`."""
    phreds = np.arange(FULL_QUALITY if by_quality else 0).repeat(PLAIN_CODES)
    letters = np.append(np.arange(DNA_CODES), np.arange(len(phreds)) % PLAIN_CODES)
    mismatches = np.append(np.full(DNA_CODES, mismatch), mismatch * phreds // FULL_QUALITY)
    is_base, is_target_base = letters[:, None] < PLAIN_CODES, np.arange(DNA_CODES) < PLAIN_CODES
    identical = is_base & (letters[:, None] == np.arange(DNA_CODES))
    scores = np.where(is_base & is_target_base, np.where(identical, match, mismatches[:, None]), AMBIGUOUS_SCORE)
    complements = np.arange(len(letters)) + np.where(is_base[:, 0], PLAIN_CODES - 1 - 2 * letters, 0)
    codes = {letter: _DNA.index(bases if len(bases) == 1 else "N") for letter, bases in IUPAC.items()}
    return _scoring(codes, scores, identical, complements)


def iupac_scoring(match: int, mismatch: int) -> Scoring:
    """As blastn's. Letters that may be the same base score the rounded mean over the vaguer one's bases."""
    sets = BASE_SETS[IUPAC_LETTERS]
    choices = np.maximum.outer(*[np.bitwise_count(sets).astype(np.int64).clip(1)] * 2)
    means = (match + (choices - 1) * mismatch) / choices
    scores = np.where(sets[:, None] & sets, np.trunc(means + np.sign(means) / 2), mismatch)
    identical = np.diag(np.arange(len(sets)) < PLAIN_CODES)
    complements = np.array([_IUPAC.index(chr(letter)) for letter in COMPLEMENTS[IUPAC_LETTERS]])
    codes = {letter: sets.tolist().index(BASE_SETS[ord(letter)]) for letter in IUPAC}
    return _scoring(codes, scores, identical, complements)


def with_qualities(xp: DeviceArray, codes: DeviceArray, qualities: DeviceArray, offset: int) -> DeviceArray:
    """The query codes of `dna_scoring(by_quality=True)`."""
    phreds = qualities.clip(offset, offset + FULL_QUALITY) - np.uint8(offset)
    is_weak = (codes < PLAIN_CODES) & (phreds < FULL_QUALITY)
    return xp.where(is_weak, phreds * np.uint8(PLAIN_CODES) + np.uint8(DNA_CODES) + codes, codes)


def protein_scoring(matrix: str | None, match: int, mismatch: int) -> Scoring:
    """Letters that the matrix lacks (J, O and U) score as X."""
    identical = np.eye(PROTEIN_CODES, dtype=np.bool_)
    if matrix:
        named = ScoringMatrix.from_name(matrix)
        rows = [named.alphabet.index(letter if letter in named.alphabet else "X") for letter in _PROTEIN]
        scores = np.array(named)[np.ix_(rows, rows)]
    else:
        scores = np.where(identical, match, mismatch)
    codes = {letter: code for code, letter in enumerate(_PROTEIN) if code != PAD}
    return _scoring(codes, scores, identical, np.arange(PROTEIN_CODES))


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
