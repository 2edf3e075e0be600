"""The launcher for `sweep`. `interface` gives the contract and the layouts."""

import numpy as np

from workers.engine.algorithms.ydrop import sweep
from workers.engine.algorithms.ydrop.interface import PairWords, TileRules
from workers.engine.device import Device
from workers.engine.device.arrays import Bytes, Ints

_TILES_PER_THREAD = 4


def tiles_at_once(device: Device) -> int:
    return _TILES_PER_THREAD * device.threads


def extend_tiles(
    device: Device,
    target_codes: Bytes,
    query_codes: Bytes,
    origins: Ints,
    rules: TileRules,
    taken: PairWords,
    runs: sweep.Cells,
) -> tuple[Ints, Ints]:
    outcomes, size = np.empty((len(origins), 2), np.int64), -(-len(origins) // tiles_at_once(device))

    def extend(first: int) -> None:
        own = slice(first, first + size)
        with device.workspace(sweep.Scratch.size(rules)) as directions:
            scratch = sweep.Scratch.around(directions, rules)
            sweep.extend_tiles(target_codes, query_codes, origins[own], rules, taken, scratch, runs[own], outcomes[own])

    list(device.map(extend, range(0, len(origins), size)))
    return outcomes[:, 0], outcomes[:, 1]
