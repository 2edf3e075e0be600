"""What a caller chooses. It imports no NumPy, so that a kind's spec may read it."""

from typing import NamedTuple

from workers.engine.algorithms.seeds.params import UNKNOWN_SCORE


class GappedParams(NamedTuple):
    gap_open: int
    gap_extend: int
    ydrop: int
    min_score: int

    @property
    def reach(self) -> int:
        """The longest gap, or run of N, that `ydrop` allows."""
        return self.ydrop // min(self.gap_extend, -UNKNOWN_SCORE)
