"""A second chance for queries that lie in repeats whose seeds the index skips.

Such a query keeps a few of its seeds: the rarest, which lead to the copy that is most like it, and some common ones
from all along it. Each meets only its first few places in the targets. So the work is linear in the query's length,
however many copies there are.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from workers.engine.algorithms.seeds.genome import Genome
from workers.engine.algorithms.seeds.index import Index, blocks, build_table, mark_seeds, seeds_in_rows
from workers.engine.algorithms.seeds.interface import SEEDS, WORD_BASES, Kernels
from workers.engine.device import Device
from workers.engine.device.arrays import DeviceArray, Ints
from workers.engine.device.ordering import device_order, ranks_among_equals

SEEDS_KEPT = 16
"""Of each of the two sorts, on each strand."""
PLACES_KEPT = 8
GENE_BASES = 1 << 16
"""Up to this length, a record that is mostly repeat is sampled even if it has segments: they may be chance ones."""


def sample_copies(
    device: Device, index: Index, query: Genome, has_segments: NDArray[np.bool_]
) -> tuple[Index, Genome] | None:
    """The two sides with only those seeds, if any record needs them. The query's seeds are marked."""
    kernels: Kernels = device.kernels(__package__)
    is_common, rare = index.counts > index.max_count, query.planes.copy()
    kernels.unmark_seeds(device, rare, index.seed, is_common.view(np.uint8))
    seeds, rare_seeds = (_seeds_of_strands(device, query, planes) for planes in (query.planes, rare))
    is_repeat = (2 * rare_seeds < seeds) & (query.ends - query.starts <= GENE_BASES)
    is_needy = np.where(has_segments[query.records], is_repeat, rare_seeds < seeds)
    if not is_needy.any():
        return None

    xp, needy = device.xp, replace(query, planes=query.planes.copy())
    rows = np.diff(query.starts[1:], prepend=0, append=len(query.codes)) // WORD_BASES
    needy.planes[:, SEEDS] *= device.upload(is_needy.repeat(rows))
    buckets, positions = map(xp.concatenate, zip(*_list_seeds(device, index, needy), strict=True))
    order = device_order(xp, positions)
    order = order[index.counts.take(buckets.take(order)) > 0]
    buckets, positions = buckets.take(order), positions.take(order)
    kept = _choose(device, device.upload(query.starts).searchsorted(positions, "right"), index, buckets)

    is_unwanted = xp.ones(len(is_common), np.uint8)
    is_unwanted[buckets[kept]] = 0
    target = replace(index.genome, planes=kernels.pack(device, index.genome.device_codes))
    mark_seeds(device, target, index.seed, index.params.step)
    kernels.unmark_seeds(device, target.planes, index.seed, is_unwanted)
    places = (_first_places(device, *block) for block in _list_seeds(device, index, target))
    _set_seeds(device, target, _first_places(device, *map(xp.concatenate, zip(*places, strict=True)))[1])
    _set_seeds(device, needy, positions[kept])
    return replace(index, genome=target, held=None), needy


def _seeds_of_strands(device: Device, genome: Genome, planes: DeviceArray) -> Ints:
    sums = seeds_in_rows(device, planes).cumsum(dtype=np.int64)
    return np.diff(device.download(sums.take(device.upload(genome.ends // WORD_BASES))), prepend=0)


def _list_seeds(device: Device, index: Index, genome: Genome) -> Iterator[tuple[DeviceArray, DeviceArray]]:
    """Each block's buckets and positions."""
    for block in blocks(device, genome):
        first, bounds, positions = build_table(device, *block, index.seed)
        numbers = device.xp.arange(len(positions), dtype=np.uint32)
        yield bounds.searchsorted(numbers, "right") - 1, positions.astype(np.int64) + first


def _choose(device: Device, strands: DeviceArray, index: Index, buckets: DeviceArray) -> DeviceArray:
    """The numbers of the seeds to keep. They are in order of position."""
    xp, counts = device.xp, index.counts.take(buckets)
    by_count, common = device_order(xp, counts), xp.flatnonzero(counts > index.max_count)
    rarest = by_count[ranks_among_equals(xp, strands.take(by_count)) < SEEDS_KEPT]
    own = strands.take(common)
    firsts, ends = own.searchsorted(own), own.searchsorted(own, "right")
    spread = common[(xp.arange(len(own)) - firsts) % ((ends - firsts) // SEEDS_KEPT + 1) == 0]
    return xp.concatenate([rarest, spread])


def _first_places(device: Device, buckets: DeviceArray, positions: DeviceArray) -> tuple[DeviceArray, DeviceArray]:
    order = device_order(device.xp, positions)
    order = order[ranks_among_equals(device.xp, buckets.take(order)) < PLACES_KEPT]
    return buckets.take(order), positions.take(order)


def _set_seeds(device: Device, genome: Genome, positions: DeviceArray) -> None:
    rows, bits = np.divmod(device.download(positions), WORD_BASES)
    rows, owners = np.unique(rows, return_inverse=True)
    words = np.zeros(len(rows), np.uint32)
    np.bitwise_or.at(words, owners, (1 << bits).astype(np.uint32))
    genome.planes[:, SEEDS] = 0
    genome.planes[device.upload(rows), SEEDS] = device.upload(words)
