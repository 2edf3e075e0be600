"""The inner loops of `kmers` in Numba. `interface` gives the contract and the layouts."""

import numpy as np
from numpy import int64, uint64

from workers.engine.algorithms.kmers.interface import BIN_BASES, BINS, OVERLAP_ROWS, WORD_BASES, Selection, packed_rows
from workers.engine.algorithms.kmers.windows import high_bits, pack_rows
from workers.engine.device import Device
from workers.engine.device.arrays import Bytes, Ints, Words
from workers.engine.device.jit import compiled

SEGMENT_ROWS = 1 << 16
BYTES_PER_KEY_WORD = 16

_BLOCK_ROWS = 64
"""Rows decoded at a time, so that their keys stay in the first-level cache."""
_SHORT_TIE = 256


def part_size(device: Device, keys: int) -> int:
    return min(max(keys // (8 * device.threads), 1 << 15), 1 << 21)


def pack(device: Device, residues: Bytes) -> Words:
    rows = np.zeros((packed_rows(len(residues)), 2), uint64)
    pack_rows(residues, rows)
    return rows


def tally(device: Device, rows: Words, selection: Selection) -> Ints:
    sizes = np.zeros(BINS, np.int64)
    _tally(rows, _arguments(selection), _block(), sizes)
    return sizes


def gather(device: Device, rows: Words, selection: Selection, edges: Ints, slots: Ints, keys: Words) -> None:
    parts = np.searchsorted(edges, np.arange(BINS), side="right") - 1
    _gather(rows, _arguments(selection), _block(), edges[0], edges[-1], parts, slots.copy(), keys)


def count(device: Device, keys: Words) -> tuple[Words, Ints]:
    if len(keys) == 1:
        keys.sort()
    else:
        keys = keys.take(np.argsort(keys[0]), axis=1)
        for start, end in _sort_short_ties(keys[0], keys[1]):
            keys[1, start:end].sort()
    counts = np.empty(keys.shape[1], np.int64)
    distinct = _collapse(keys[0], keys[-1], counts)
    return keys[:, :distinct], counts[:distinct]


def spectrum(device: Device, counts: Ints) -> Ints:
    kmers = np.zeros(BINS, np.int64)
    _spectrum(counts, kmers)
    return kmers


_Arguments = tuple[int, bool, int, uint64, uint64]


def _arguments(selection: Selection) -> _Arguments:
    high, low = selection.prefix_key
    return selection.k, selection.canonical, selection.depth, uint64(high), uint64(low)


def _block() -> Words:
    """Room for the high words, low words and bins of a block's k-mers."""
    return np.empty((3, _BLOCK_ROWS * WORD_BASES + 1), uint64)


@compiled
def _decode(rows: Words, first_row: int, selection: _Arguments, block: Words) -> int64:
    """Fill `block` with the selected k-mers that start in the block at `first_row`; return how many."""
    k, canonical, depth, prefix_high, prefix_low = selection
    starts = min(_BLOCK_ROWS, len(rows) - OVERLAP_ROWS - first_row) * WORD_BASES
    keep_high, keep_low = high_bits(2 * k), high_bits(2 * k - 64)
    last_base = uint64(-2 * k % 64)
    wide = k > WORD_BASES
    high = low = reverse_high = reverse_low = size = uint64(0)
    run = 0
    for row in range(first_row, first_row + -(-(starts + k - 1) // WORD_BASES)):
        bases, valid = rows[row, 0], rows[row, 1] << uint64(32)
        for _ in range(min(WORD_BASES, starts + k - 1 - (row - first_row) * WORD_BASES)):
            base = bases >> uint64(62)
            run = run + 1 if valid >> uint64(63) else 0
            if wide:
                high, low = high << uint64(2) | low >> uint64(62), low << uint64(2) | base << last_base
                reverse_low = (reverse_low >> uint64(2) | reverse_high << uint64(62)) & keep_low
            else:
                high = high << uint64(2) | base << last_base
            reverse_high = (reverse_high >> uint64(2) | ~base << uint64(62)) & keep_high
            flip = canonical & ((reverse_high < high) | wide & (reverse_high == high) & (reverse_low < low))
            block[0, size] = reverse_high if flip else high
            if wide:
                block[1, size] = reverse_low if flip else low
            size += uint64(run >= k)
            bases, valid = bases << uint64(2), valid << uint64(1)

    if depth == 0:
        for i in range(int64(size)):
            block[2, i] = block[0, i] >> uint64(64 - 2 * BIN_BASES)
        return int64(size)
    kept = int64(0)
    for i in range(int64(size)):
        high, low = block[0, i], block[1, i] if wide else uint64(0)
        if high & high_bits(2 * depth) == prefix_high and low & high_bits(2 * depth - 64) == prefix_low:
            skip = uint64(2 * depth % 64)
            after = low << skip if depth >= WORD_BASES else high << skip | low >> (uint64(64) - skip)
            block[0, kept], block[1, kept], block[2, kept] = high, low, after >> uint64(64 - 2 * BIN_BASES)
            kept += 1
    return kept


@compiled
def _tally(rows: Words, selection: _Arguments, block: Words, sizes: Ints) -> None:
    for first_row in range(0, len(rows) - OVERLAP_ROWS, _BLOCK_ROWS):
        for i in range(_decode(rows, first_row, selection, block)):
            sizes[block[2, i]] += 1


@compiled
def _gather(
    rows: Words,
    selection: _Arguments,
    block: Words,
    first_bin: int,
    end_bin: int,
    parts: Ints,
    slots: Ints,
    keys: Words,
) -> None:
    wide = len(keys) > 1
    for first_row in range(0, len(rows) - OVERLAP_ROWS, _BLOCK_ROWS):
        # Dropping other passes' k-mers first keeps an unpredictable branch out of the scatter.
        kept = uint64(0)
        for i in range(_decode(rows, first_row, selection, block)):
            bin = block[2, i]
            block[0, kept], block[1, kept], block[2, kept] = block[0, i], block[1, i], bin
            kept += uint64(bin - uint64(first_bin) < uint64(end_bin - first_bin))
        for i in range(int64(kept)):
            part = uint64(parts[block[2, i]])
            slot = uint64(slots[part])
            keys[0, slot] = block[0, i]
            if wide:
                keys[1, slot] = block[1, i]
            slots[part] += 1


def _sort_short_ties(high: Words, low: Words) -> Ints:
    """Sort `low` where `high` ties. Returns the long stretches, which are left for NumPy."""
    long_ties = np.empty((len(high) // _SHORT_TIE, 2), np.int64)
    return long_ties[: _insertion_sort_ties(high, low, long_ties)]


@compiled
def _insertion_sort_ties(high: Words, low: Words, long_ties: Ints) -> int:
    found = start = 0
    while start < len(high):
        end = start + 1
        while end < len(high) and high[end] == high[start]:
            end += 1
        if end - start > _SHORT_TIE:
            long_ties[found, 0], long_ties[found, 1] = start, end
            found += 1
        else:
            for i in range(start + 1, end):
                word, to = low[i], i
                while to > start and low[to - 1] > word:
                    low[to] = low[to - 1]
                    to -= 1
                low[to] = word
        start = end
    return found


@compiled
def _collapse(high: Words, low: Words, counts: Ints) -> int64:
    """Move one of each run of equal keys to the front. For one-word keys `low` is `high`."""
    last, run = uint64(0), 0
    previous_high, previous_low = high[0], low[0]
    for i in range(len(high)):
        new = (high[i] != previous_high) | (low[i] != previous_low)
        previous_high, previous_low = high[i], low[i]
        last += uint64(new)
        run = 1 if new else run + 1
        high[last], low[last], counts[last] = previous_high, previous_low, run
    return int64(last) + 1


@compiled
def _spectrum(counts: Ints, kmers: Ints) -> None:
    for count in counts:
        kmers[min(count, BINS - 1)] += 1
