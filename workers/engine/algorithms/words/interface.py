"""The inner loops of a search by words, which `cpu` and `cuda` both provide.

**A hit** is a word of the target that equals one of the query's seeds. Of overlapping hits, only the first counts.

**Its promise** is the word's score and the `flank_gains` of the bases on both sides. It needs one match less where
the target's `SEEDS` plane is set, which marks the short sequences: as in blastn, since chance gives those fewer hits.

**Its segment** goes each way without gaps, until the score falls `xdrop` below its best. The hit is passed over if
its leftward scan comes to a seed among `SURE_BASES` matches in a row, whose own segment stands for it. So a segment
costs about its length however many hits it has, and no hit needs to know what became of another.

**Its reach** is the word's score and the best that each side can add with gaps, within `BAND` diagonals and
`BAND_ROWS` target bases. A cell is dropped if it is more than `band_drop` below one of an earlier row.

An unknown base is a mismatch in all three.
"""

from functools import cache
from typing import NamedTuple, Protocol

import numpy as np

from workers.engine.algorithms.seeds.interface import SeedTable
from workers.engine.device import Device
from workers.engine.device.arrays import Bytes, DeviceArray

WORD = 11
SURE_BASES = 14
"""Their score is blastn's trigger for an extension with gaps: 27 bits."""
FLANK = 16
WINDOW = 64
"""Positions of the target that are looked up together."""
BAND, BAND_ROWS = 24, 256
DEAD = -(1 << 24)
"""A dropped cell."""

_FLANK_CREDIT = 5
"""In matches. A flank that has lost less may well gain farther on."""


class Rules(NamedTuple):
    match: int
    mismatch: int
    gap_open: int
    gap_extend: int
    xdrop: int
    band_drop: int
    promise: int
    reach: int
    """What a hit needs of these two, or its query's floor if that is less."""


@cache
def flank_gains(match: int, mismatch: int) -> Bytes:
    """For each pattern of `FLANK` bits, a 1 for a mismatch and the nearest lowest: its best score from the start."""
    sums = np.where(np.arange(1 << FLANK)[:, None] >> np.arange(FLANK) & 1, mismatch, match).cumsum(axis=1)
    gains: Bytes = np.maximum(sums.max(axis=1), sums[:, -1] + _FLANK_CREDIT * match).clip(0, 255).astype(np.uint8)
    return gains


class Side(NamedTuple):
    """A `seeds.genome.Genome`'s arrays on the device."""

    codes: DeviceArray
    planes: DeviceArray


class Kernels(Protocol):
    TASK_HITS: int
    """Hits that make one call worth its overhead."""
    TASK_BASES: int
    """Likewise, of the segments that one thread extends with gaps."""
    TABLE_BASES: int
    """Of the queries whose seeds share a table."""

    def find_hits(
        self,
        device: Device,
        target: Side,
        windows: DeviceArray,
        query: Side,
        table: SeedTable,
        gains: DeviceArray,
        rules: Rules,
        segments: DeviceArray,
    ) -> int:
        """Write the `TARGET` and `QUERY` of hits in the windows that start at these positions, in no order.

        Those short of `rules.promise` may be left out. The count goes on beyond the room in `segments`.
        """

    def extend_hits(
        self, target: Side, query: Side, rules: Rules, gains: DeviceArray, floors: DeviceArray, segments: DeviceArray
    ) -> None:
        """Turn each hit into its segment, with a `SCORE` of 0 if it is passed over or falls short."""
