"""The inner loops of `align`, which `cpu` and `cuda` both provide, and the layouts they share.

The matrix has a row for each query letter and a column for each target letter; row 0 and column 0
are its borders. A sweep fills it in strips of `STRIP_ROWS` rows, and stores only each strip's
bottom row. For a traceback, such a row is kept at the bottom of every block of strips. The trace
then crosses a block by its diagonal if that explains the score, and else fills in the few columns
that an optimal path could visit.
"""

from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from workers.engine.device import Device
from workers.engine.device.arrays import Bytes, DeviceArray, Ints

STRIP_ROWS = 32
LOCAL, GLOBAL, SEMIGLOBAL = range(3)
NO_BAND = 1 << 30
UNREACHED = -(1 << 30)
"""Below any score."""
CODE_SLACK = 64
"""Kernels read codes a word or a strip at a time, so this many follow the last."""

# Rows of a task's `pairs`. A pair's CIGAR is written backwards from TEXT_END in a shared array.
QUERY_OFFSET, QUERY_LENGTH, TARGET_OFFSET, TARGET_LENGTH, TEXT_END, PAIR_ROWS = range(6)

# Rows of its results. The first three start as the best alignment that is all border.
SCORE, QUERY_END, TARGET_END, QUERY_START, TARGET_START, MATCHES, COLUMNS, TEXT_BYTES, RESULT_ROWS = range(9)
SWEEP_ROWS = TARGET_END + 1

Results = NDArray[np.int32]


class Scheme(NamedTuple):
    mode: int
    gap_open: int
    gap_extend: int
    band: int
    highest: int
    lowest: int
    """Of the substitution scores, and 0."""
    traceback: int
    min_score: int
    """Pairs below it need no traceback."""


class Tables(NamedTuple):
    """`Scoring` on the device."""

    codes: DeviceArray
    scores: DeviceArray
    identical: DeviceArray
    complements: DeviceArray
    row_highest: DeviceArray
    """Each query code's best score."""


class Kernels(Protocol):
    TASK_LETTERS: int
    TASK_PAIRS: int
    TASK_CELLS: int
    """What one call should get at most."""

    def encode(self, device: Device, pieces: list[Bytes], codes: DeviceArray) -> DeviceArray:
        """The pieces' letters, one after another, through `codes`; then `CODE_SLACK`."""

    def align(
        self,
        device: Device,
        scheme: Scheme,
        tables: Tables,
        queries: DeviceArray,
        targets: DeviceArray,
        pairs: Ints,
        results: Results,
    ) -> tuple[Results, Bytes]:
        """The results, and the CIGARs one after another. Without traceback, `SWEEP_ROWS` and no text."""
