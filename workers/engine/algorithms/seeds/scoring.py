"""A base's one-byte code, and what a pair of bases scores.

From the lowest bit, a code has: the base in two bits (A 0, C 1, G 2, T 3), so that a transition
flips the high one alone; `UNKNOWN`; `MASKED`; and in four bits the letter's IUPAC set. The code
between records is 0.
"""

import numpy as np

from workers.engine.algorithms.seeds.params import UNKNOWN_SCORE
from workers.engine.device.arrays import Bytes
from workers.engine.device.jit import inlined
from workers.engine.input.alphabets import BASE_SETS, UPPER_CASE

UNKNOWN, MASKED = 4, 8
CLASS_BITS = 7
"""Leave a base, or `UNKNOWN`."""
_SET_SHIFT = 4

# HOXD70 (Chiaromonte, Yap and Miller 2002), as LASTZ has it.
WEAK_MATCH, STRONG_MATCH = 91, 100
"""Of A or T, and of C or G."""
TRANSITION = -31
TRANSVERSION = -114
"""A with C, or G with T. The other two cost more."""
WEAK_COMPLEMENT, STRONG_COMPLEMENT = -123, -125
BARRED_SCORE = -1000
"""Of a masked or unknown base, without gaps."""

SCORES = np.full((CLASS_BITS + 1, CLASS_BITS + 1), UNKNOWN_SCORE, np.int8)
"""By the classes of two codes."""
SCORES[:UNKNOWN, :UNKNOWN] = [
    [WEAK_MATCH, TRANSVERSION, TRANSITION, WEAK_COMPLEMENT],
    [TRANSVERSION, STRONG_MATCH, STRONG_COMPLEMENT, TRANSITION],
    [TRANSITION, STRONG_COMPLEMENT, STRONG_MATCH, TRANSVERSION],
    [WEAK_COMPLEMENT, TRANSITION, TRANSVERSION, WEAK_MATCH],
]

_CLASSES = np.array([0, 0, 1, UNKNOWN, 2, UNKNOWN, UNKNOWN, UNKNOWN, 3] + [UNKNOWN] * 7, np.uint8)
_ALL = np.arange(256, dtype=np.uint8)

CODES = (BASE_SETS << _SET_SHIFT | _CLASSES[BASE_SETS]).astype(np.uint8)
MASKING_CODES: Bytes = np.where(UPPER_CASE == _ALL, CODES, CODES | MASKED)
"""For each letter."""
CODE_LETTERS: Bytes = np.frombuffer(b"\0ACMGRSVTWYHKDBN", np.uint8)[_ALL >> _SET_SHIFT]
"""For each code."""


@inlined
def complement(code: int) -> int:
    """The set's four bits in reverse, and a known base's two flipped. Unlike a table, this fills a vector."""
    letters = code >> 3 & 0x10 | code >> 1 & 0x20 | code << 1 & 0x40 | code << 3 & 0x80
    return letters | code & (MASKED | UNKNOWN) | (0 if code & UNKNOWN else ~code & 3)


@inlined
def pair_score(target: int, query: int) -> int:
    """Of two codes, with gaps allowed."""
    score: int = SCORES[target & CLASS_BITS, query & CLASS_BITS]
    return score
