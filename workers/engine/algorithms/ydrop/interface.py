"""The inner loop of gapped extension, which `cpu` and `cuda` both provide, and the layouts they share.

**A tile** is an extension from an aligned pair, its origin, in one direction, for a bounded number of target bases.
Row r and column c are the target's and the query's bases that far from the origin. Gotoh's (1982) recurrence fills it:

    E[r, c] = max(E[r, c - 1], H[r, c - 1] - gap_open) - gap_extend      a gap along the row
    F[r, c] = max(F[r - 1, c], H[r - 1, c] - gap_open) - gap_extend      a gap down the column
    H[r, c] = max(H[r - 1, c - 1] + score(r, c), E[r, c], F[r, c])

Strips of rows are swept as a wavefront, with `LANE_ROWS` rows to a lane. A cell is dropped if it is more than `ydrop`
below a cell of an earlier strip, or of an earlier lane in or before its column, or of its own lane before its column.
A strip's columns begin at the first cell above it that is still within `ydrop` of the best.
"""

from typing import NamedTuple, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from workers.engine.algorithms.seeds.scoring import CLASS_BITS
from workers.engine.device import Device
from workers.engine.device.arrays import DeviceArray, Ints
from workers.engine.device.jit import inlined

Scores: TypeAlias = NDArray[np.int8]
"""By the classes of two codes, as `seeds.scoring.SCORES`. An unknown base scores the same against any."""

STEP, ROWS_LEFT, COLUMNS_LEFT, ORIGIN_COLUMNS = 2, 3, 4, 5
"""A tile's origin is a pair, a step of 1 or -1, and the bases that the two strands have that way."""
LANES, LANE_ROWS = 32, 4
STRIP_ROWS = LANES * LANE_ROWS
ZERO, DROPPED = 1 << 23, 1 << 20
"""A tile's cells are positive: the origin has the first, and a dropped cell the second."""
BY_GAP, FROM_ABOVE, E_EXTENDS, F_EXTENDS = 8, 4, 2, 1
"""A cell's directions: whether H is a gap's, whether that is F, and whether the E and F leaving it had entered it."""

PAIR_WORD_BITS, PAIR_QUERY_BITS = 6, 34
"""A word of pairs has a bit for each of 64 on a diagonal, from a target position that is a multiple of 64.
Its key is that position over 64 and, below, the first pair's query position."""


@inlined
def score_of(scores: Scores, target: int, query: int) -> int:
    score: int = scores[target & CLASS_BITS, query & CLASS_BITS]
    return score


class TileRules(NamedTuple):
    scores: Scores
    gap_open: int
    gap_extend: int
    ydrop: int
    strips: int
    width: int
    """The most columns in a strip: a multiple of `LANES`."""


class PairWords(NamedTuple):
    """In order of key."""

    keys: DeviceArray
    words: DeviceArray


class Kernels(Protocol):
    def tiles_at_once(self, device: Device) -> int:
        """Enough to keep the device busy."""

    def extend_tiles(
        self,
        device: Device,
        target_codes: DeviceArray,
        query_codes: DeviceArray,
        origins: Ints,
        rules: TileRules,
        taken: PairWords,
        runs: DeviceArray,
    ) -> tuple[Ints, Ints]:
        """Trace each tile back from its best cell: the first by row, then by column. No path uses a pair in `taken`.

        `runs[tile]` gets the path's runs, the farthest first, each as its nearest row and column, and its length.
        Returns how many each tile has, and whether it had cells left after its last strip.
        """
