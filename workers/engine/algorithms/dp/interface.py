"""What the alignment kernels compute, and the layouts that they share. `cpu` and `cuda` both provide `Kernels`.

The matrix has a row i for each query letter and a column j for each target letter. Row 0 and column 0 are its
borders. A gap of L letters costs o + L e, for `gap_open` o and `gap_extend` e, and the recurrence is Gotoh's (1982):

    H(i, j)     = max(H(i-1, j-1) + s(i, j), E(i, j), F(i, j))     "cell"; in local mode, at least 0
    E(i, j + 1) = max(E(i, j) - e, H(i, j) - o - e)                "deletion": along a row, D in the CIGAR
    F(i + 1, j) = max(F(i, j) - e, H(i, j) - o - e)                "insertion": down a column, I in the CIGAR

    Mode         H(0, j)     H(i, 0)     The alignment ends
    LOCAL        0           0           anywhere
    GLOBAL       -o - j e    -o - i e    in the last cell
    SEMIGLOBAL   0           -o - i e    in the last row

Of equal ends, the lowest column wins, and then the lowest row. Going back from there, a trace prefers the diagonal
to E, E to F, and the start of a gap to more of it. So all kernels give the same alignment.

No kernel stores the matrix. A sweep fills it in strips of `STRIP_ROWS` rows, and hands only a strip's last H and F
on to the next. For a traceback, one such row is kept below every block of strips:

          +--------------------------------+
    block |  strip     *                   |      The trace goes up from the end, a block at a time. If the scores
          |  strip      *                  |      along the diagonal add up to the kept H, that is the path.
          +===========+==*======+==========+ kept
    block |  strip    |   ***   |          |      If not, it fills a window again, with a direction for each cell:
          |  strip    |      *  |          |      the few columns that an optimal path could visit.
          +===========+=======*=+==========+ kept
"""

from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from workers.engine.device import Device
from workers.engine.device.arrays import Bytes, DeviceArray, Ints

STRIP_ROWS = 32
LOCAL, GLOBAL, SEMIGLOBAL = range(3)
NO_BAND = 1 << 30
"""A band that holds every matrix."""
UNREACHED = -(1 << 30)
"""Below any score."""
CODE_SLACK = 64
"""Kernels read codes a word or a strip at a time, so this many follow the last."""

MAX_TARGET_CODES = 32
TABLE_WORDS = 344
"""The largest table of scores: its rows, each rounded up to 32-bit words. A GPU keeps a copy for each lane."""

# Rows of a task's `pairs`. A pair's CIGAR is written backwards from TEXT_END in a shared array.
QUERY_OFFSET, QUERY_LENGTH, TARGET_OFFSET, TARGET_LENGTH, TEXT_END, PAIR_ROWS = range(6)

# Rows of its results. The first three start as the best alignment that is all border.
# Starts count from 0 and ends are one past. MATCHES and COLUMNS count the CIGAR's `=` and all its operations.
SCORE, QUERY_END, TARGET_END, QUERY_START, TARGET_START, MATCHES, COLUMNS, TEXT_BYTES, RESULT_ROWS = range(9)
SWEEP_ROWS = TARGET_END + 1

Results = NDArray[np.int32]


class Scheme(NamedTuple):
    """All of an alignment's rules but the table of scores, as plain numbers for the kernels."""

    mode: int
    gap_open: int
    gap_extend: int
    band: int
    """Diagonals allowed on each side of those between the matrix's two corners."""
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
        """The results, and the CIGARs one after another. Without traceback, `SWEEP_ROWS` and no text.

        `queries` and `targets` come from `encode`. `pairs` and `results` are on the host, with a column for each
        pair, and `results` may be overwritten. Every pair passes `shapes.fits_cells` and `shapes.fits_room`.
        """
