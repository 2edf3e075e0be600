"""Tables of the queries' seeds: count, prefix sum, scatter."""

import numpy as np

from workers.engine.algorithms.hits.interface import Queries
from workers.engine.algorithms.join.interface import PLANES, SEED_AT, Rules, Seeding, Table, join_kernels
from workers.engine.algorithms.join.seeds import CLASSES, PROTEIN_TIERS, TRANSLATED_TIERS, Tier
from workers.engine.device import Device
from workers.engine.device.arrays import DeviceArray, Ints

_SPARSE_BITS, _CACHED_BITS = 5, 19
"""While the bounds stay in cache, there are more buckets, so that most of the targets' seeds find theirs empty."""
_ENTRY_BYTES = 4 * PLANES + 4
_BOUND_BYTES = 8
"""For each entry, at most."""


def table_bytes(rules: Rules) -> int:
    """For each letter of the queries, at most."""
    shapes = max(len(tier.shapes) for tier in _tiers(rules))
    return shapes * (_ENTRY_BYTES + _BOUND_BYTES) + 1


def build_tables(device: Device, rules: Rules, queries: Queries, own: range, offsets: Ints) -> list[Table]:
    """One for each tier that those sequences have."""
    xp, kernels, first = device.xp, join_kernels(device), int(offsets[own.start])
    tiers, lengths = _tiers(rules), np.diff(offsets[own.start : own.stop + 1]) - 1
    longest = device.upload(np.array([tier.longest for tier in tiers]))
    numbers = xp.searchsorted(longest, xp.diff(queries.sequences.offsets[own.start : own.stop + 1]) - 1)
    marks, tables = kernels.mark(device, rules, queries, own, numbers.astype(np.uint8)), []
    floor = int(device.download(queries.floors[own.start : own.stop]).min())
    tier_letters = np.diff([0, *(lengths.sum(where=lengths <= tier.longest) for tier in tiers)]).tolist()
    for number, (tier, letters) in enumerate(zip(tiers, tier_letters, strict=True)):
        if not letters:
            continue
        shapes = device.upload(np.array([int(shape[::-1], 2) << SEED_AT for shape in tier.shapes], np.uint32))
        bits, least_score = _bucket_bits(tier, letters), max(floor * tier.anchor_percent // 100, 1)
        seeding = Seeding(number, shapes, tier.least_matches, tier.anchor_percent, least_score, bits)
        bounds = xp.zeros((len(shapes) << bits) + 1, np.uint32)
        kernels.list_seeds(device, marks, first, _table(device, seeding, bounds, 0))
        xp.cumsum(bounds, dtype=np.uint32, out=bounds)
        if entries := int(bounds[-1]):
            tables.append(_table(device, seeding, bounds, entries))
            kernels.list_seeds(device, marks, first, tables[-1])
    return tables


def _bucket_bits(tier: Tier, letters: int) -> int:
    different_seeds: int = len(CLASSES) ** tier.shapes[0].count("1")
    bits = letters.bit_length()
    return min(max(bits, min(bits + _SPARSE_BITS, _CACHED_BITS)), different_seeds.bit_length() + 1)


def _tiers(rules: Rules) -> tuple[Tier, ...]:
    return TRANSLATED_TIERS if rules.several else PROTEIN_TIERS


def _table(device: Device, seeding: Seeding, bounds: DeviceArray, entries: int) -> Table:
    return Table(seeding, bounds, device.xp.empty((entries, PLANES), np.uint32), device.xp.empty(entries, np.uint32))
