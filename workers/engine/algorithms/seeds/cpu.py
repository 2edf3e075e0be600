"""Launchers for `planes` and `hits`. `interface` gives the contract and the layouts."""

import numpy as np

from workers.engine.algorithms.seeds import hits
from workers.engine.algorithms.seeds import planes as loops
from workers.engine.algorithms.seeds.interface import PLANES, SEGMENT_COLUMNS, WORD_BASES, Seed, SeedTable
from workers.engine.algorithms.seeds.params import HitRules
from workers.engine.algorithms.seeds.planes import Words32
from workers.engine.device import Device
from workers.engine.device.arrays import Bytes, Ints

TASK_HITS = 1 << 21

_TASK_ROWS = 1 << 16


def pack(device: Device, codes: Bytes) -> Words32:
    planes = np.empty((len(codes) // WORD_BASES, PLANES), np.uint32)
    rows = range(0, len(planes), _TASK_ROWS)
    list(device.map(lambda row: loops.pack(codes[row * WORD_BASES :], planes[row : row + _TASK_ROWS]), rows))
    return planes


def mark_seeds(device: Device, planes: Words32, starts: Ints, seed: Seed, step: int) -> None:
    loops.mark_seeds(planes, starts, seed.span, step)


def list_seeds(device: Device, planes: Words32, room: int) -> Words32:
    positions = np.empty(room, np.uint32)
    return positions[: loops.list_seeds(planes, positions)]


def count_seeds(device: Device, planes: Words32, seed: Seed, counts: Words32) -> None:
    loops.count_seeds(planes, seed, np.empty(WORD_BASES, np.int64), counts)


def sum_and_most(device: Device, counts: Words32) -> tuple[int, int]:
    return int(counts.sum()), int(counts.max())


def unmark_seeds(device: Device, planes: Words32, seed: Seed, is_common: Bytes) -> None:
    loops.unmark_seeds(planes, seed, np.empty(WORD_BASES, np.int64), is_common)


def scatter_seeds(device: Device, planes: Words32, seed: Seed, ends: Words32, positions: Words32) -> None:
    loops.scatter_seeds(planes, seed, np.empty(WORD_BASES, np.int64), ends, positions)


def extend_hits(
    device: Device,
    target: Words32,
    table: SeedTable,
    query: Words32,
    first: int,
    positions: Words32,
    seed: Seed,
    rules: HitRules,
    room: int,
) -> Ints | int:
    segments = np.empty((room, SEGMENT_COLUMNS), np.int64)
    count = hits.extend_hits(target, table, query, first, positions, seed, rules, segments)
    return count if count > room else segments[:count]
