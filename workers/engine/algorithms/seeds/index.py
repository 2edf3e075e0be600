"""Seed tables: count, prefix sum, scatter."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from workers.engine.algorithms.seeds.genome import Genome
from workers.engine.algorithms.seeds.interface import BARRED, LOW, SEEDS, WORD_BASES, Kernels, Seed, SeedTable
from workers.engine.algorithms.seeds.params import IndexParams
from workers.engine.device import Device
from workers.engine.device.arrays import DeviceArray

BLOCK_BASES = 1 << 30
MOST_COPIES, LEAST_MAX_COUNT, MAX_COUNT_OVER_MEAN = 500, 10, 50
_WHOLE_ROW = ~np.uint32(0)
_MOST_COUNTED = np.uint32(1 << 31)
_BITS_SET = np.bitwise_count(np.arange(1 << 16)).astype(np.uint32)
_BUDGET_PER_BASE = 32
"""A target's block and a query's take 4 bytes a base each, and leave most of the memory for other work."""


def make_seed(pattern: str, genome: Genome) -> Seed:
    """A small genome gets fewer buckets than there are words, though never a word and its transition in one."""
    weight = pattern.count("1")
    bits = min(max(len(genome.codes).bit_length() + 1, weight), 2 * weight)
    return Seed(int(pattern[::-1], 2), len(pattern), weight, bits)


def mark_seeds(device: Device, genome: Genome, seed: Seed, step: int = 1) -> None:
    kernels: Kernels = device.kernels(__package__)
    kernels.mark_seeds(device, genome.planes, device.upload(genome.starts), seed, step)


def blocks(device: Device, genome: Genome) -> Iterator[tuple[int, DeviceArray]]:
    """Each block's first position, and its planes with the row that its last seeds end in."""
    rows = min(BLOCK_BASES, device.memory_budget // _BUDGET_PER_BASE) // WORD_BASES
    for row in range(0, len(genome.planes) - 1, rows):
        yield row * WORD_BASES, genome.planes[row : row + rows + 1]


def build_table(
    device: Device, first: int, planes: DeviceArray, seed: Seed, counts: DeviceArray | None = None
) -> SeedTable:
    """If the block's `counts` are known, they become the table's bounds."""
    kernels: Kernels = device.kernels(__package__)
    bounds = _count(device, planes, seed) if counts is None else counts
    device.xp.cumsum(bounds, dtype=np.uint32, out=bounds)
    positions = device.xp.empty(int(bounds[-1]), np.uint32)
    kernels.scatter_seeds(device, planes, seed, bounds, positions)
    return SeedTable(first, bounds, positions)


def _count(device: Device, planes: DeviceArray, seed: Seed) -> DeviceArray:
    kernels: Kernels = device.kernels(__package__)
    counts = device.xp.zeros((1 << seed.bucket_bits) + 1, np.uint32)
    kernels.count_seeds(device, planes, seed, counts)
    return counts


def _count_all(device: Device, parts: list[DeviceArray], seed: Seed) -> tuple[DeviceArray, int, int]:
    """Each bucket's count, which stops at `_MOST_COUNTED`; all the seeds; and the highest count."""
    kernels: Kernels = device.kernels(__package__)
    counts = _count(device, parts[0], seed)
    seeds, commonest = kernels.sum_and_most(device, counts)
    for planes in parts[1:]:
        own = _count(device, planes, seed)
        seeds += kernels.sum_and_most(device, own)[0]
        counts = device.xp.minimum(counts + own, _MOST_COUNTED)
        commonest = kernels.sum_and_most(device, counts)[1]
    return counts, seeds, commonest


def seeds_in_rows(device: Device, planes: DeviceArray) -> DeviceArray:
    halves = device.upload(_BITS_SET).take(planes[:, SEEDS].copy().view(np.uint16))
    return halves[::2] + halves[1::2]


def _skip_common_seeds(device: Device, planes: DeviceArray, seed: Seed, is_common: DeviceArray) -> int:
    """Also mask each row where they are most of the seeds. Returns how many seeds are lost.

    In a long repeat, the few rare seeds would otherwise start a scan of its whole length on every diagonal.
    """
    kernels: Kernels = device.kernels(__package__)
    before = seeds_in_rows(device, planes)
    kernels.unmark_seeds(device, planes, seed, is_common)
    rows = device.xp.flatnonzero(2 * seeds_in_rows(device, planes) < before)
    planes[rows, LOW] &= planes[rows, BARRED]
    planes[rows, BARRED], planes[rows, SEEDS] = _WHOLE_ROW, 0
    planes[rows - 1, SEEDS] &= _WHOLE_ROW >> seed.span - 1
    return kernels.sum_and_most(device, before - seeds_in_rows(device, planes))[0]


@dataclass(frozen=True)
class Index:
    """The targets, ready for any query."""

    genome: Genome
    params: IndexParams
    seed: Seed
    max_count: int
    skipped: int
    """Seeds that are more common than that, or lie among such."""
    held: list[SeedTable] | None
    """None if the tables are too large to keep."""
    counts: DeviceArray
    """Of each bucket before any were skipped, if any were."""

    @classmethod
    def build(cls, device: Device, genome: Genome, params: IndexParams) -> "Index":
        seed, own_blocks = make_seed(params.pattern, genome), list(blocks(device, genome))
        mark_seeds(device, genome, seed, params.step)
        # Over all blocks, so that what is skipped does not depend on their size.
        counts, seeds, commonest = _count_all(device, [planes for _, planes in own_blocks], seed)
        least = max(MOST_COPIES // params.step, LEAST_MAX_COUNT)
        most, skipped = params.max_count or least + (MAX_COUNT_OVER_MEAN * seeds >> 2 * seed.weight), 0
        if commonest > most:
            skipped = _skip_common_seeds(device, genome.planes, seed, (counts > most).view(np.uint8))
        table_bytes = 4 * (seeds + (len(own_blocks) + 2 * bool(skipped)) * len(counts))
        fits = genome.nbytes + table_bytes <= device.resident_bytes
        known = counts if len(own_blocks) == 1 and not skipped else None
        held = [build_table(device, *block, seed, known) for block in own_blocks] if fits else None
        return cls(genome, params, seed, most, skipped, held, counts if skipped else np.empty(0, np.uint32))

    @property
    def nbytes(self) -> int:
        tables = sum(table.bounds.nbytes + table.positions.nbytes for table in self.held or [])
        return int(self.genome.nbytes + self.counts.nbytes + tables)

    def tables(self, device: Device) -> Iterator[SeedTable]:
        if self.held is not None:
            return iter(self.held)
        return (build_table(device, *block, self.seed) for block in blocks(device, self.genome))
