"""Seed tables: count, prefix sum, scatter."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from workers.engine.arrays import DeviceArray
from workers.engine.compare.genome import Genome
from workers.engine.compare.kernels import WORD_BASES, Kernels, Seed, SeedTable
from workers.engine.compare.spec import CompareParams
from workers.engine.device import Device

BLOCK_BASES = 1 << 30
LEAST_MAX_COUNT, MAX_COUNT_OVER_MEAN = 500, 50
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


def build_table(device: Device, first: int, planes: DeviceArray, seed: Seed) -> SeedTable:
    kernels: Kernels = device.kernels(__package__)
    bounds = _count(device, planes, seed)
    device.xp.cumsum(bounds, dtype=np.uint32, out=bounds)
    positions = device.xp.empty(int(bounds[-1]), np.uint32)
    kernels.scatter_seeds(device, planes, seed, bounds, positions)
    return SeedTable(first, bounds, positions)


def _count(device: Device, planes: DeviceArray, seed: Seed) -> DeviceArray:
    kernels: Kernels = device.kernels(__package__)
    counts = device.xp.zeros((1 << seed.bucket_bits) + 1, np.uint32)
    kernels.count_seeds(device, planes, seed, counts)
    return counts


@dataclass(frozen=True)
class Index:
    """The targets, ready for any query."""

    genome: Genome
    seed: Seed
    max_count: int
    skipped: int
    """Positions whose seed is more common than that."""
    held: list[SeedTable] | None
    """None if the tables are too large to keep."""
    warnings: list[str]

    @classmethod
    def build(cls, device: Device, genome: Genome, params: CompareParams, warnings: list[str]) -> "Index":
        kernels: Kernels = device.kernels(__package__)
        seed, own_blocks = make_seed(params.seed, genome), list(blocks(device, genome))
        mark_seeds(device, genome, seed, params.step)
        # Over all blocks, so that what is skipped does not depend on their size.
        counts = device.xp.zeros((1 << seed.bucket_bits) + 1, np.min_scalar_type(max(len(genome.codes), 1 << 16)))
        for _, planes in own_blocks:
            counts += _count(device, planes, seed)
        seeds = int(counts.sum())
        most = params.max_seed_count or LEAST_MAX_COUNT + (MAX_COUNT_OVER_MEAN * seeds >> 2 * seed.weight)
        if skipped := int(counts[counts > most].sum()):
            kernels.unmark_seeds(device, genome.planes, seed, counts.clip(0, most + 1).astype(np.uint32), most)
        fits = genome.nbytes + 4 * (seeds + len(own_blocks) * len(counts)) <= device.resident_bytes
        held = [build_table(device, *block, seed) for block in own_blocks] if fits else None
        return cls(genome, seed, most, skipped, held, warnings)

    @property
    def nbytes(self) -> int:
        return self.genome.nbytes + sum(table.bounds.nbytes + table.positions.nbytes for table in self.held or [])

    def tables(self, device: Device) -> Iterator[SeedTable]:
        if self.held is not None:
            return iter(self.held)
        return (build_table(device, *block, self.seed) for block in blocks(device, self.genome))
