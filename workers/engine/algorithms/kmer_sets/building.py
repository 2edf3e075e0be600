"""A set from its reference's packed letters: whole if it fits, and else in parts, each a range of the k-mers.

`kmers.counting` gives the different k-mers in order, a piece at a time. A window's k-mer lies in the range of one
part at most, so a read's evidence is the sum of what each part finds.
"""

from collections.abc import Callable, Generator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from workers.engine.algorithms.kmer_sets.interface import FIRST_FILE, PADDING_BYTES, Kernels, KmerSet, Shape
from workers.engine.algorithms.kmers import counting
from workers.engine.algorithms.kmers.interface import Selection
from workers.engine.algorithms.kmers.packed import PackedReads, Segment
from workers.engine.contract.errors import InputError
from workers.engine.device import Device
from workers.engine.device.arrays import DeviceArray

MAX_FILES = 2**16 - FIRST_FILE
_MAX_ENTRIES = 2**32 - 2
_SORTING_SHARE = 1 / 8
"""Of the memory budget. A part has a quarter, and as much again while its pieces are joined."""
_START_BYTES, _WORD_BYTES = 4, 8


class Part(NamedTuple):
    kmers: KmerSet
    before: float
    after: float
    """The shares of the reference's windows in earlier parts, and with this one."""

    @property
    def is_last(self) -> bool:
        return self.after >= 1


class _Piece(NamedTuple):
    lowest: int
    highest: int
    bucket_sizes: DeviceArray
    entries: DeviceArray
    """A row for each."""
    windows: int


def parts(
    device: Device, packed: PackedReads, files: Sequence[Sequence[Segment]], k: int, tick: Callable[[], object]
) -> Generator[Part]:
    """`files` are the segments of `packed` by file. Drop each part before taking the next.

    `tick` is called between pieces, and may raise to stop.
    """
    kernels = device.kernels(counting.__package__)
    counter = counting.Counter(device, kernels, packed, Selection(k, True), int(device.memory_budget * _SORTING_SHARE))
    shape, total = Shape.suiting(k, counter.total), counter.total
    if not total:
        raise InputError(f"no reference has {k} bases in a row, so no read could match: give longer ones, or lower k")
    source_bytes = 0 if len(files) == 1 else 1 if FIRST_FILE + len(files) <= 2**8 else 2
    pieces, size, done = list[_Piece](), 0, 0

    def joined() -> Part:
        nonlocal done, size
        before, done, size = done, done + sum(piece.windows for piece in pieces), 0
        kmers = _join(device, shape, pieces, source_bytes)
        _mark(device, kmers, files if source_bytes else ())
        return Part(kmers, before / total, done / total)

    for piece in counter.parts(partial(_piece, device, shape)):
        tick()
        if pieces:
            entries, buckets = size + len(piece.entries), (piece.highest - pieces[0].lowest) >> shape.suffix_bits
            needed = entries * (shape.entry_bytes + source_bytes) + buckets * _START_BYTES
            if needed > device.resident_bytes or entries > _MAX_ENTRIES:
                yield joined()
        pieces.append(piece)
        size += len(piece.entries)
    del counter
    yield joined()


def _piece(device: Device, shape: Shape, keys: DeviceArray, counts: DeviceArray) -> _Piece:
    kmers = keys[0] >> np.uint64(64 - 2 * shape.k)
    lowest, highest = int(kmers[0]), int(kmers[-1])
    entries = kmers.view(np.uint8).reshape(-1, _WORD_BYTES)[:, : shape.entry_bytes].copy()
    kmers >>= np.uint64(shape.suffix_bits)
    buckets = device.xp.arange(lowest >> shape.suffix_bits, (highest >> shape.suffix_bits) + 2, dtype=np.uint64)
    sizes = device.xp.diff(device.xp.searchsorted(kmers, buckets)).astype(np.uint32)
    return _Piece(lowest, highest, sizes, entries, int(counts.sum()))


def _join(device: Device, shape: Shape, pieces: list[_Piece], source_bytes: int) -> KmerSet:
    """It empties `pieces`."""
    xp, lowest, highest = device.xp, pieces[0].lowest, pieces[-1].highest
    first_bucket, size = lowest >> shape.suffix_bits, sum(len(piece.entries) for piece in pieces)
    starts = xp.zeros((highest >> shape.suffix_bits) - first_bucket + 2, np.uint32)
    entries = xp.zeros(size * shape.entry_bytes // _WORD_BYTES * _WORD_BYTES + PADDING_BYTES, np.uint8)
    at = 0
    for piece in pieces:  # neighbours may share a bucket
        bucket = (piece.lowest >> shape.suffix_bits) - first_bucket + 1
        starts[bucket : bucket + len(piece.bucket_sizes)] += piece.bucket_sizes
        entries[at : at + piece.entries.size] = piece.entries.ravel()
        at += piece.entries.size
    xp.cumsum(starts, dtype=np.uint32, out=starts)
    device.synchronize()
    pieces.clear()
    return KmerSet(shape, lowest, highest, size, starts, entries, source_bytes, xp.zeros(size * source_bytes, np.uint8))


def _mark(device: Device, kmers: KmerSet, files: Sequence[Sequence[Segment]]) -> None:
    kernels: Kernels = device.kernels(__package__)

    def mark(source: int, rows: Segment) -> None:
        kernels.mark(device, kmers, rows(), source)

    for source, segments in enumerate(files, FIRST_FILE):
        list(device.map(partial(mark, source), segments))
