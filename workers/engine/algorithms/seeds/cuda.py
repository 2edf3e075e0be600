"""Launchers for `seeds.cu`, `hits.cu` and `ydrop.cu`. `interface` gives the contract and the layouts."""

from pathlib import Path

import numpy as np

from workers.engine.algorithms.seeds import interface as kernels
from workers.engine.algorithms.seeds import scoring
from workers.engine.algorithms.seeds.interface import (
    LANE_ROWS,
    LANES,
    PLANES,
    SEGMENT_COLUMNS,
    WORD_BASES,
    HitRules,
    LegRules,
    PairWords,
    Seed,
    SeedTable,
)
from workers.engine.device import Device
from workers.engine.device.arrays import DeviceArray, Ints
from workers.engine.device.launch import CudaModule, card_limits, constants

TASK_HITS = 1 << 28

_LEG_WARPS = 16
"""On each multiprocessor."""
_LEGS_PER_WARP = 2

_SHARED = constants(kernels) | constants(scoring)
_SEEDS, _HITS = (CudaModule(Path(__file__).with_name(name), **_SHARED) for name in ("seeds.cu", "hits.cu"))
_LEGS = CudaModule(Path(__file__).with_name("ydrop.cu"), **_SHARED, BLOCK_THREADS=4 * LANES)


def legs_at_once(device: Device) -> int:
    return card_limits().multiprocessors * _LEG_WARPS * _LEGS_PER_WARP


def pack(device: Device, codes: DeviceArray) -> DeviceArray:
    planes = device.xp.empty((len(codes) // WORD_BASES, PLANES), np.uint32)
    _SEEDS.launch("pack", len(codes), codes, len(planes), planes)
    return planes


def _at_each_position(kernel: str, planes: DeviceArray, *arguments: object) -> None:
    rows = len(planes) - 1
    _SEEDS.launch(kernel, rows * WORD_BASES, planes, rows, *arguments)


def mark_seeds(device: Device, planes: DeviceArray, starts: DeviceArray, seed: Seed, step: int) -> None:
    _at_each_position("mark_seeds", planes, starts, len(starts), seed.span, step)


def count_seeds(device: Device, planes: DeviceArray, seed: Seed, counts: DeviceArray) -> None:
    _at_each_position("count_seeds", planes, *seed, counts)


def unmark_seeds(device: Device, planes: DeviceArray, seed: Seed, is_common: DeviceArray) -> None:
    _at_each_position("unmark_seeds", planes, *seed, is_common)


def scatter_seeds(device: Device, planes: DeviceArray, seed: Seed, ends: DeviceArray, positions: DeviceArray) -> None:
    _at_each_position("scatter_seeds", planes, *seed, ends, positions)


def extend_hits(
    device: Device,
    target: DeviceArray,
    table: SeedTable,
    query: DeviceArray,
    first: int,
    positions: DeviceArray,
    seed: Seed,
    rules: HitRules,
    room: int,
) -> DeviceArray | int:
    counts = device.xp.zeros(2, np.uint64)
    with device.workspace(8 * room * (SEGMENT_COLUMNS + 1)) as memory:
        hits, segments = memory[: 8 * room].view(np.uint32), memory[8 * room :].view(np.int64)
        _HITS.launch(
            "sift", len(positions), target, *table, query, first, positions, len(positions), *seed, *rules,
            hits, room, counts,
        )  # fmt: skip
        if (sifted := int(device.download(counts)[0])) > room:
            return sifted
        _HITS.launch(
            "extend", sifted, target, table.first, query, first, hits, sifted, *seed, *rules, segments, counts[1:]
        )
        found = int(device.download(counts)[1])
        return segments[: found * SEGMENT_COLUMNS].reshape(found, SEGMENT_COLUMNS).copy()


def extend_legs(
    device: Device,
    target_codes: DeviceArray,
    query_codes: DeviceArray,
    origins: Ints,
    rules: LegRules,
    taken: PairWords,
    runs: DeviceArray,
) -> tuple[Ints, Ints]:
    xp, steps = device.xp, rules.width + LANES
    warp_bytes = 2 * LANES * steps * rules.strips
    affordable = max(device.workspace_bytes // warp_bytes, 1)
    warps = min(len(origins), card_limits().multiprocessors * _LEG_WARPS, affordable)
    outcomes, tickets = xp.empty((2, len(origins)), np.int64), xp.zeros(1, np.int32)
    with device.workspace(warps * warp_bytes) as directions:
        _LEGS.launch(
            "extend_legs", warps * LANES, target_codes, query_codes, device.upload(origins), len(origins),
            device.upload(scoring.SCORES), *rules, *taken, len(taken.keys), warps,
            xp.empty((warps, steps, 2), np.uint32), xp.empty((warps, steps, LANE_ROWS), np.uint32),
            directions.view(np.uint16), xp.empty((warps, rules.strips), np.int32), runs, outcomes, tickets,
        )  # fmt: skip
        counts, goes_on = device.download(outcomes)
    return counts, goes_on
