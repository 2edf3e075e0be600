"""The letters that sequences may hold."""

from enum import Enum
from string import ascii_uppercase

import numpy as np

IUPAC = {
    "A": "A", "C": "C", "G": "G", "T": "T", "U": "T",
    "R": "AG", "Y": "CT", "S": "CG", "W": "AT", "K": "GT", "M": "AC",
    "B": "CGT", "D": "AGT", "H": "ACT", "V": "ACG", "N": "ACGT", "X": "ACGT",
}  # fmt: skip

BASE_SETS = np.zeros(256, np.uint8)
"""For each nucleotide letter, the bases that it stands for as bits: A 1, C 2, G 4, T 8. Else 0."""
for _letter, _bases in IUPAC.items():
    BASE_SETS[[ord(_letter), ord(_letter.lower())]] = sum(1 << "ACGT".index(base) for base in _bases)

UPPER_CASE = np.frombuffer(bytes(range(256)).upper(), np.uint8).copy()
COMPLEMENTS = np.frombuffer(bytes.maketrans(b"ACGTURYKMBDHV", b"TGCAAYRMKVHDB"), np.uint8)[UPPER_CASE]
"""For each nucleotide letter, in upper case."""


class Alphabet(Enum):
    NUCLEOTIDE = "nucleotide"
    PROTEIN = "protein"
    """Every letter, and `*`: so also the alphabet for a file that may be either."""

    @property
    def letters(self) -> bytes:
        """In upper case."""
        return (ascii_uppercase if self is Alphabet.PROTEIN else "".join(IUPAC)).encode()
