"""What either stage finds."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from workers.engine.algorithms.seeds.interface import RUN_COLUMNS, SCORE
from workers.engine.device.arrays import Ints


class Alignments(NamedTuple):
    scores: Ints
    run_counts: Ints
    runs: Ints
    """Each alignment's in turn, along the target. Whatever lies between two of one alignment is gaps."""

    @staticmethod
    def join(parts: Sequence["Alignments"]) -> "Alignments":
        nothing = Alignments(np.empty(0, np.int64), np.empty(0, np.int64), np.empty((0, RUN_COLUMNS), np.int64))
        return Alignments(*map(np.concatenate, zip(nothing, *parts, strict=True)))

    @staticmethod
    def of_segments(segments: Ints) -> "Alignments":
        return Alignments(segments[:, SCORE], np.ones(len(segments), np.int64), segments[:, :RUN_COLUMNS].copy())
