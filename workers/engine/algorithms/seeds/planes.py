"""`planes.cuh` and `index.cu` for the CPU."""

import numpy as np
from numba import int64, uint64
from numpy.typing import NDArray

from workers.engine.algorithms.seeds.interface import BARRED, HIGH, LOW, SEEDS, WORD_BASES, Seed
from workers.engine.algorithms.seeds.scoring import MASKED, UNKNOWN
from workers.engine.device.arrays import Bytes, Ints
from workers.engine.device.jit import compiled, inlined, popcount

Words32 = NDArray[np.uint32]

WHOLE_WORD = (1 << WORD_BASES) - 1
_ROW_BITS = WORD_BASES.bit_length() - 1


@inlined
def count_bits(bits: int) -> int:
    count: int = popcount(uint64(bits))
    return count


@inlined
def two_rows(planes: Words32, plane: int, row: int) -> int:
    both: int = int64(planes[uint64(row), plane]) | int64(planes[uint64(row + 1), plane]) << WORD_BASES
    return both


@inlined
def bases_at(planes: Words32, plane: int, position: int) -> int:
    return two_rows(planes, int64(plane), position >> _ROW_BITS) >> (position & WORD_BASES - 1) & WHOLE_WORD


@inlined
def bucket_of(seed: Seed, low: int, high: int) -> int:
    word, places = 0, seed.pattern
    for bit in range(seed.weight):
        place = places & -places
        word |= ((high & place != 0) | (low & place != 0) << seed.weight) << bit
        places -= place
    return word & (1 << seed.bucket_bits) - 1


@inlined
def seeds_match(seed: Seed, low: int, high: int, transitions: int) -> bool:
    return not low & seed.pattern and count_bits(high & seed.pattern) <= transitions


@compiled
def pack(codes: Bytes, planes: Words32) -> None:
    for row in range(len(planes)):
        low, high, barred = 0, 0, 0
        for bit in range(WORD_BASES):
            code = int64(codes[uint64(row * WORD_BASES + bit)])
            is_barred = (code == 0) | (code & (UNKNOWN | MASKED) != 0)
            low |= int64(code == 0 if is_barred else code & 1 != 0) << bit
            high |= (code >> 1 & 1) << bit
            barred |= int64(is_barred) << bit
        planes[row, LOW], planes[row, HIGH], planes[row, BARRED], planes[row, SEEDS] = low, high, barred, 0


@compiled
def mark_seeds(planes: Words32, starts: Ints, span: int, step: int) -> None:
    """Strands start at whole rows."""
    strand, in_step = 0, 0
    for bit in range(0, WORD_BASES, step):
        in_step |= 1 << bit
    for row in range(len(planes) - 1):
        barred, seeds = two_rows(planes, BARRED, row), WHOLE_WORD
        for place in range(span if barred != -1 else 1):
            seeds &= ~(barred >> place)
        while strand + 1 < len(starts) and starts[strand + 1] <= row * WORD_BASES:
            strand += 1
        planes[row, SEEDS] = seeds & in_step << min((starts[strand] - row * WORD_BASES) % step, WORD_BASES)


@compiled
def list_seeds(planes: Words32, positions: Words32) -> int:
    count = 0
    for row in range(len(planes) - 1):
        seeds = int64(planes[row, SEEDS])
        while seeds:
            positions[count] = row * WORD_BASES + count_bits(~seeds & seeds - 1)
            count, seeds = count + 1, seeds & seeds - 1
    return count


@inlined
def _buckets(planes: Words32, row: int, seed: Seed, buckets: Ints) -> int:
    """Fill in those of a row's positions, before any is waited for in memory. Returns its seeds."""
    seeds: int = planes[row, SEEDS]
    low, high = two_rows(planes, LOW, row), two_rows(planes, HIGH, row)
    for bit in range(WORD_BASES if seeds else 0):
        buckets[bit] = bucket_of(seed, low >> bit, high >> bit)
    return seeds


@compiled
def count_seeds(planes: Words32, seed: Seed, buckets: Ints, counts: Words32) -> None:
    for row in range(len(planes) - 1):
        seeds = _buckets(planes, row, seed, buckets)
        for bit in range(WORD_BASES if seeds else 0):
            counts[buckets[bit]] += seeds >> bit & 1


@compiled
def unmark_seeds(planes: Words32, seed: Seed, buckets: Ints, is_common: Bytes) -> None:
    for row in range(len(planes) - 1):
        seeds = _buckets(planes, row, seed, buckets)
        for bit in range(WORD_BASES if seeds else 0):
            planes[row, SEEDS] &= ~(int64(is_common[buckets[bit]]) << bit)


@compiled
def scatter_seeds(planes: Words32, seed: Seed, buckets: Ints, ends: Words32, positions: Words32) -> None:
    for row in range(len(planes) - 1):
        seeds = _buckets(planes, row, seed, buckets)
        for bit in range(WORD_BASES if seeds else 0):
            if seeds >> bit & 1:
                ends[buckets[bit]] -= 1
                positions[ends[buckets[bit]]] = row * WORD_BASES + bit
