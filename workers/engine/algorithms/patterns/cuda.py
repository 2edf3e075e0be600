"""Launchers for `scan.cu`. `interface` gives the contract."""

from pathlib import Path

import numpy as np

from workers.engine.algorithms.patterns import index as layout
from workers.engine.algorithms.patterns import interface as kernels
from workers.engine.algorithms.patterns.index import Index
from workers.engine.algorithms.patterns.interface import Stretch, packed_words
from workers.engine.device import Device
from workers.engine.device.arrays import Bytes, DeviceArray, Ints
from workers.engine.device.launch import CudaModule, constants
from workers.engine.input.alphabets import BASE_SETS

_MODULE = CudaModule(Path(__file__).with_name("scan.cu"), **constants(layout), **constants(kernels))
_FIRST_FETCH_ROWS = 240

# The base sets of the 32 characters from "@", as two words of letters.
_ALPHABET = (BASE_SETS[64:96:2] | BASE_SETS[65:96:2] << 4).view(np.uint64)


def pack(device: Device, residues: Bytes) -> tuple[DeviceArray, DeviceArray]:
    size = packed_words(len(residues))
    words, informative = device.xp.empty(size, np.uint64), device.xp.empty(size, np.int64)
    _MODULE.launch("pack", size, device.upload(residues), len(residues), *_ALPHABET, size, words, informative)
    return words, informative.cumsum()


def scan(
    device: Device, index: Index, stretch: Stretch, first_only: bool, leftmost: DeviceArray, room: int
) -> tuple[int, Ints]:
    # Row 0 is the count, so that one copy fetches it and, as a rule, all the hits.
    rows = device.xp.empty((1 + room, 2), np.int64)
    rows.data.memset_async(0, rows.itemsize)
    _MODULE.launch(
        "scan", len(stretch.words), *index, *stretch, len(index.anchors), len(stretch.offsets) - 1,
        first_only, leftmost, len(leftmost), rows, room,
    )  # fmt: skip
    fetched = device.download(rows[:_FIRST_FETCH_ROWS])
    found = int(fetched[0, 0])
    if len(fetched) <= found <= room:
        fetched = device.download(rows[: 1 + found])
    return found, fetched[1 : 1 + found]
