"""Launchers for `index.cu` and `hits.cu`. `interface` gives the contract and the layouts."""

from pathlib import Path
from typing import Any

import numpy as np

from workers.engine.algorithms.seeds import interface, scoring
from workers.engine.algorithms.seeds.interface import PLANES, SEGMENT_COLUMNS, WORD_BASES, Seed, SeedTable
from workers.engine.algorithms.seeds.params import HitRules
from workers.engine.device import Device
from workers.engine.device.arrays import DeviceArray
from workers.engine.device.launch import CudaModule, constants

TASK_HITS = 1 << 28
_SUMMING_THREADS = 1 << 18

_SHARED = constants(interface) | constants(scoring)
_INDEX, _HITS = (CudaModule(Path(__file__).with_name(name), **_SHARED) for name in ("index.cu", "hits.cu"))


def pack(device: Device, codes: DeviceArray) -> DeviceArray:
    planes = device.xp.empty((len(codes) // WORD_BASES, PLANES), np.uint32)
    _INDEX.launch("pack", len(codes), codes=codes, rows=len(planes), planes=planes)
    return planes


def _at_each_position(kernel: str, planes: DeviceArray, **arguments: Any) -> None:
    rows = len(planes) - 1
    _INDEX.launch(kernel, rows * WORD_BASES, planes=planes, rows=rows, **arguments)


def mark_seeds(device: Device, planes: DeviceArray, starts: DeviceArray, seed: Seed, step: int) -> None:
    _at_each_position("mark_seeds", planes, starts=starts, strands=len(starts), span=seed.span, step=step)


def list_seeds(device: Device, planes: DeviceArray, room: int) -> DeviceArray:
    positions, count = device.xp.empty(room, np.uint32), device.xp.zeros(1, np.uint32)
    _INDEX.launch("list_seeds", len(planes) - 1, planes=planes, rows=len(planes) - 1, positions=positions, count=count)
    return positions[: int(device.download(count)[0])]


def count_seeds(device: Device, planes: DeviceArray, seed: Seed, counts: DeviceArray) -> None:
    _at_each_position("count_seeds", planes, **seed._asdict(), counts=counts)


def sum_and_most(device: Device, counts: DeviceArray) -> tuple[int, int]:
    figures = device.xp.zeros(2, np.uint64)
    _INDEX.launch("sum_and_most", min(len(counts), _SUMMING_THREADS), counts=counts, size=len(counts), figures=figures)
    total, most = device.download(figures).tolist()
    return total, most


def unmark_seeds(device: Device, planes: DeviceArray, seed: Seed, is_common: DeviceArray) -> None:
    _at_each_position("unmark_seeds", planes, **seed._asdict(), is_common=is_common)


def scatter_seeds(device: Device, planes: DeviceArray, seed: Seed, ends: DeviceArray, positions: DeviceArray) -> None:
    _at_each_position("scatter_seeds", planes, **seed._asdict(), ends=ends, positions=positions)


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
    shared: dict[str, Any] = {"target": target, "target_first": table.first, "query": query, "query_first": first}
    shared |= seed._asdict() | rules._asdict()
    with device.workspace(8 * room * (SEGMENT_COLUMNS + 1)) as memory:
        hits, segments = memory[: 8 * room].view(np.uint32), memory[8 * room :].view(np.int64)
        _HITS.launch(
            "sift", len(positions), **shared, bounds=table.bounds, target_positions=table.positions,
            query_positions=positions, seeds=len(positions), hits=hits, room=room, count=counts,
        )  # fmt: skip
        if (sifted := int(device.download(counts)[0])) > room:
            return sifted
        _HITS.launch("extend", sifted, **shared, hits=hits, hit_count=sifted, segments=segments, count=counts[1:])
        found = int(device.download(counts)[1])
        return segments[: found * SEGMENT_COLUMNS].reshape(found, SEGMENT_COLUMNS).copy()
