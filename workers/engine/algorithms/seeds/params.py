"""What a caller chooses. It imports no NumPy, so that a kind's spec may read it."""

from typing import NamedTuple

UNKNOWN_SCORE = -100
"""Of an N, with gaps allowed."""


class IndexParams(NamedTuple):
    pattern: str
    """Of a spaced seed: 1 where bases must match."""
    step: int = 1
    max_count: int | None = None
    """Seeds that are more common are skipped. Without it, the genome's size decides."""


class HitRules(NamedTuple):
    transitions: bool
    xdrop: int
    min_score: int
