"""The launcher for `sweep.cu`. `interface` gives the contract and the layouts."""

from pathlib import Path

import numpy as np

from workers.engine.algorithms.seeds import interface as runs_layout
from workers.engine.algorithms.seeds import scoring
from workers.engine.algorithms.ydrop import interface
from workers.engine.algorithms.ydrop.interface import LANE_ROWS, LANES, PairWords, TileRules
from workers.engine.device import Device
from workers.engine.device.arrays import DeviceArray, Ints
from workers.engine.device.launch import CudaModule, card_limits, constants

_TILE_WARPS = 16
"""On each multiprocessor."""
_TILES_PER_WARP = 2

_SHARED = constants(runs_layout) | constants(interface) | constants(scoring)
_SWEEP = CudaModule(Path(__file__).with_name("sweep.cu"), **_SHARED, BLOCK_THREADS=4 * LANES)


def tiles_at_once(device: Device) -> int:
    return card_limits().multiprocessors * _TILE_WARPS * _TILES_PER_WARP


def extend_tiles(
    device: Device,
    target_codes: DeviceArray,
    query_codes: DeviceArray,
    origins: Ints,
    rules: TileRules,
    taken: PairWords,
    runs: DeviceArray,
) -> tuple[Ints, Ints]:
    xp, steps = device.xp, rules.width + LANES
    warp_bytes = 2 * LANES * steps * rules.strips
    affordable = max(device.workspace_bytes // warp_bytes, 1)
    warps = min(len(origins), card_limits().multiprocessors * _TILE_WARPS, affordable)
    outcomes, tickets = xp.empty((2, len(origins)), np.int64), xp.zeros(1, np.int32)
    with device.workspace(warps * warp_bytes) as directions:
        _SWEEP.launch(
            "extend_tiles", warps * LANES, target=target_codes, query=query_codes, origins=device.upload(origins),
            tiles=len(origins), **rules._replace(scores=device.upload(rules.scores))._asdict(), **taken._asdict(),
            word_count=len(taken.keys), warps=warps, edges=xp.empty((warps, steps, 2), np.uint32),
            taken=xp.empty((warps, steps, LANE_ROWS), np.uint32), directions=directions.view(np.uint16),
            firsts=xp.empty((warps, rules.strips), np.int32), runs=runs, outcomes=outcomes, tickets=tickets,
        )  # fmt: skip
        counts, goes_on = device.download(outcomes)
    return counts, goes_on
