"""Launchers for `count.cu`. `interface` gives the contract and the layouts."""

from pathlib import Path
from typing import Any

import numpy as np

from workers.engine.algorithms.kmers.interface import (
    BIN_BASES,
    BINS,
    OVERLAP_ROWS,
    ROW_BYTES,
    WORD_BASES,
    Selection,
    packed_rows,
)
from workers.engine.device import Device
from workers.engine.device.arrays import Bytes, DeviceArray, Ints
from workers.engine.device.launch import WARP_LANES, CudaModule

SEGMENT_ROWS = 1 << 23
BYTES_PER_KEY_WORD = 48

_TILE_KEYS = 1024
_TALLY_ROWS, _TALLY_COUNTS = 32, 64
"""For each thread, so that a block counts many k-mers for each time that it adds up its bins."""

MODULES = {
    words: CudaModule(
        Path(__file__).with_name("count.cu"),
        KEY_WORDS=words,
        WORD_BASES=WORD_BASES,
        ROW_BYTES=ROW_BYTES,
        OVERLAP_ROWS=OVERLAP_ROWS,
        BIN_BASES=BIN_BASES,
        TILE_KEYS=_TILE_KEYS,
    )
    for words in (1, 2)
}


def part_size(device: Device, keys: int) -> int:
    return keys


def pack(device: Device, residues: Bytes) -> DeviceArray:
    rows = device.xp.empty((packed_rows(len(residues)), 2), np.uint64)
    MODULES[1].launch(
        "pack", len(rows), residues=device.upload(residues), letters=len(residues), row_count=len(rows), rows=rows
    )
    return rows


def tally(device: Device, rows: DeviceArray, selection: Selection) -> Ints:
    sizes = device.xp.zeros(BINS, np.uint64)
    threads = -(-len(rows) // _TALLY_ROWS)
    MODULES[selection.key_words].launch("tally", threads, **_selected(rows, selection), sizes=sizes)
    return device.download(sizes).view(np.int64)


def gather(
    device: Device, rows: DeviceArray, selection: Selection, edges: Ints, slots: Ints, keys: DeviceArray
) -> None:
    first_bin, end_bin = edges
    next_slot = device.xp.full(1, slots.item(), np.uint64)
    MODULES[len(keys)].launch(
        "gather",
        len(rows) - OVERLAP_ROWS,
        **_selected(rows, selection),
        first_bin=first_bin,
        end_bin=end_bin,
        next_slot=next_slot,
        key_count=keys.shape[1],
        keys=keys,
    )


def count(device: Device, keys: DeviceArray) -> tuple[DeviceArray, DeviceArray]:
    xp, module, size = device.xp, MODULES[len(keys)], keys.shape[1]
    keys = xp.ascontiguousarray(keys)
    if len(keys) == 1:
        keys[0].sort()
    else:
        # CuPy's argsort is a stable radix sort; its lexsort is a far slower merge sort.
        for word in (1, 0):
            order = xp.argsort(keys[word])
            for row in keys:
                row[:] = row.take(order)
            del order

    tile_runs = xp.empty(-(-size // _TILE_KEYS), np.int64)
    threads = len(tile_runs) * WARP_LANES
    module.launch("count_runs", threads, keys=keys, key_count=size, tile_runs=tile_runs)
    runs_through = xp.cumsum(tile_runs)
    runs = int(runs_through[-1])
    distinct, starts = xp.empty((len(keys), runs), np.uint64), xp.empty(runs + 1, np.int64)
    module.launch(
        "write_runs",
        threads,
        keys=keys,
        key_count=size,
        runs_through=runs_through,
        run_count=runs,
        distinct=distinct,
        starts=starts,
    )
    return distinct, xp.diff(starts)


def spectrum(device: Device, counts: DeviceArray) -> Ints:
    kmers = device.xp.zeros(BINS, np.uint64)
    MODULES[1].launch("spectrum", -(-len(counts) // _TALLY_COUNTS), counts=counts, run_count=len(counts), kmers=kmers)
    return device.download(kmers).view(np.int64)


def _selected(rows: DeviceArray, selection: Selection) -> dict[str, Any]:
    high, low = selection.prefix_key
    return {
        "rows": rows,
        "row_count": len(rows) - OVERLAP_ROWS,
        "k": selection.k,
        "canonical": selection.canonical,
        "prefix_high": high,
        "prefix_low": low,
        "depth": selection.depth,
    }
