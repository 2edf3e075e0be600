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
    def extend(tile: int) -> tuple[int, int]:
        with device.workspace(sweep.Scratch.size(rules)) as directions:
            scratch = sweep.Scratch.around(directions, rules)
            return sweep.extend_tile(target_codes, query_codes, origins[tile], rules, taken, scratch, runs[tile])

    counts, goes_on = np.array(list(device.map(extend, range(len(origins))))).T
    return counts, goes_on
