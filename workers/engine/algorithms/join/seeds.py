"""Which seeds a query gets. Only its length and the program decide, so that its hits do not depend on its company.

Each list of shapes was chosen greedily: the next is the one that finds most of the weak alignments among UniProt's
proteins that those before it miss.
"""

from typing import NamedTuple

CLASSES = ("A", "C", "DN", "EQ", "FY", "G", "H", "IV", "KR", "LM", "P", "ST", "W")
"""The reduced alphabet. One pair of letters in 10 matches by chance, and 4 do in alignments of under 40% identity."""

_WEIGHT_5 = ("10011101", "1011000011", "1000010111", "1100100010001")
_WEIGHT_6 = ("100101111", "111011001", "101010001101", "1100100010011", "1110001100001", "1011000001011")
_ANY_LENGTH = 1 << 31


class Tier(NamedTuple):
    longest: int
    """Of its queries, in letters."""
    shapes: tuple[str, ...]
    """In a seed hit, the letters under a shape's 1s are of the same classes on both sides."""
    least_matches: int
    """Of the classes in the window around it."""
    anchor_percent: int
    """Of the query's floor, what the best gap-free alignment through it must score."""


PROTEIN_TIERS = (Tier(_ANY_LENGTH, _WEIGHT_6, 12, 50),)
TRANSLATED_TIERS = (
    # Each finds over 98% of the alignments with E <= 1e-10. In a read those are close, so fewer seeds will do.
    Tier(56, _WEIGHT_6[:2], 12, 60),
    Tier(104, _WEIGHT_6, 11, 50),
    Tier(_ANY_LENGTH, _WEIGHT_5, 11, 50),
)
