"""Look-ups in Numba. `interface` gives the contract and the layouts.

Nearly every look-up misses the cache twice. So windows go through in blocks, in three rounds: each round asks for the
memory that the next will read, and by then it has arrived.
"""

from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numpy import int64, uint64
from numpy.typing import NDArray

from workers.engine.algorithms.kmer_sets.interface import FIRST_FILE, NOWHERE, SEVERAL, KmerSet, join_sources
from workers.engine.algorithms.kmers.interface import OVERLAP_ROWS, WORD_BASES
from workers.engine.algorithms.kmers.windows import roll
from workers.engine.device import Device
from workers.engine.device.arrays import Bytes, Ints, Words
from workers.engine.device.jit import compiled, inlined, instruction
from workers.engine.device.prefetch import prefetch

_BLOCK_ROWS = 8
_BLIND_STEPS = 3
"""Of a search, taken whatever the bucket's size. That costs less than mispredicting when to stop."""
_ABSENT = -1

_Counts = NDArray[np.uint32]
_Set = tuple[int, int, uint64, uint64, _Counts, Bytes]


def look_up(device: Device, kmers: KmerSet, rows: Words, offsets: Ints) -> _Counts:
    found, source = evidence = np.zeros((2, len(offsets) - 1), np.uint32)
    _look_up(rows, _arguments(kmers), _block(), kmers.sources, kmers.source_bytes, offsets, found, source)
    return evidence


def mark(device: Device, kmers: KmerSet, rows: Words, source: int) -> None:
    sources = kmers.sources.view(f"<u{kmers.source_bytes}")
    places = np.empty((len(rows) - OVERLAP_ROWS) * WORD_BASES, np.int64)
    _find(rows, _arguments(kmers), _block(), places)
    places = places[places != _ABSENT]
    sources[places] = join_sources(np, sources[places], sources.dtype.type(source))


def _arguments(kmers: KmerSet) -> _Set:
    return *kmers.shape, uint64(kmers.lowest), uint64(kmers.highest), kmers.starts, kmers.entries


def _block() -> Ints:
    """For each window that could be in the set: its k-mer, its place, and its bucket's ends. Then room for results."""
    return np.empty((5, _BLOCK_ROWS * WORD_BASES + 1), np.int64)


@instruction
def _unaligned_word(_typing: Any, array: Any, at: Any) -> Any:
    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        address = builder.gep(context.make_array(array)(context, builder, args[0]).data, [args[1]])
        return builder.load(builder.bitcast(address, ir.IntType(64).as_pointer()), align=1)

    return numba.uint64(array, numba.uint64), emit


@inlined
def _list_windows(rows: Words, first_row: int, windows: int, kmers: _Set, block: Ints) -> uint64:
    """Those whose k-mers lie within the set's range. Returns their count."""
    k, _, lowest, highest, _, _ = kmers
    forward = reverse = count = uint64(0)
    run = 0
    for at in range(windows + k - 1):
        row, letter = uint64(first_row) + uint64(at) // uint64(WORD_BASES), uint64(~at & WORD_BASES - 1)
        forward, reverse = roll(forward, reverse, rows[row, 0] >> letter + letter & uint64(3), k)
        run = run + 1 if rows[row, 1] >> letter & uint64(1) else 0
        kmer = min(forward, reverse) >> uint64(64 - 2 * k)
        block[0, count], block[1, count] = kmer, first_row * WORD_BASES + at - (k - 1)
        count += uint64((run >= k) & (kmer - lowest <= highest - lowest))
    return count


@inlined
def _halve(
    entries: Bytes, entry_bytes: uint64, mask: uint64, suffix: uint64, low: uint64, size: uint64
) -> tuple[uint64, uint64]:
    """A step of a binary search, with no branch. Once one entry or none is left, it changes nothing."""
    half = size >> uint64(1)
    return low + half * uint64(_unaligned_word(entries, (low + half) * entry_bytes) & mask <= suffix), size - half


@compiled
def _find(rows: Words, kmers: _Set, block: Ints, places: Ints) -> None:
    """The place among the entries of each window's canonical k-mer, or `_ABSENT`."""
    _, suffix_bits, lowest, _, starts, entries = kmers
    shift, entry_bytes = uint64(suffix_bits), uint64((suffix_bits + 7) // 8)
    mask = ~uint64(0) >> uint64(64) - uint64(8) * entry_bytes
    for at in range(len(places)):
        places[at] = _ABSENT
    for first_row in range(0, len(places) // WORD_BASES, _BLOCK_ROWS):
        windows = min(_BLOCK_ROWS * WORD_BASES, len(places) - first_row * WORD_BASES)
        count = _list_windows(rows, first_row, windows, kmers, block)
        for i in range(count):
            prefetch(starts, (uint64(block[0, i]) >> shift) - (lowest >> shift))
        for i in range(count):
            bucket = (uint64(block[0, i]) >> shift) - (lowest >> shift)
            block[2, i], block[3, i] = starts[bucket], starts[bucket + uint64(1)]
            prefetch(entries, uint64(block[2, i]) * entry_bytes)
            prefetch(entries, uint64(block[3, i]) * entry_bytes)
        for i in range(count):
            suffix, low, end = uint64(block[0, i]) & mask, uint64(block[2, i]), uint64(block[3, i])
            size = end - low
            while size > uint64(2**_BLIND_STEPS):
                low, size = _halve(entries, entry_bytes, mask, suffix, low, size)
            for _ in range(_BLIND_STEPS):
                low, size = _halve(entries, entry_bytes, mask, suffix, low, size)
            is_there = (low < end) & (_unaligned_word(entries, low * entry_bytes) & mask == suffix)
            places[uint64(block[1, i])] = int64(low) if is_there else _ABSENT


@compiled
def _look_up(
    rows: Words,
    kmers: _Set,
    block: Ints,
    sources: Bytes,
    source_bytes: int,
    offsets: Ints,
    found: _Counts,
    joined: _Counts,
) -> None:
    record = 0
    for first_row in range(0, len(rows) - OVERLAP_ROWS, _BLOCK_ROWS):
        first = first_row * WORD_BASES
        places = block[4, : min(_BLOCK_ROWS * WORD_BASES, offsets[-1] - first + -offsets[-1] % WORD_BASES)]
        _find(rows[first_row:], kmers, block, places)
        while record < len(found):
            own, count = places[max(offsets[record] - first, 0) : offsets[record + 1] - first], 0
            for at in range(len(own)):
                count += own[at] != _ABSENT
            found[record] += count
            if count:
                joined[record] = _joined(joined[record], own, sources, source_bytes)
            if offsets[record + 1] > first + len(places):
                break
            record += 1


@inlined
def _joined(known: int, places: Ints, sources: Bytes, source_bytes: int) -> int:
    if not source_bytes:
        return FIRST_FILE
    for place in places:
        if place != _ABSENT:
            source = sources[place * source_bytes] + (sources[2 * place + 1] << 8 if source_bytes == 2 else 0)
            known = source if (known == NOWHERE) | (known == source) else SEVERAL
    return known
