"""Launchers for `look_up.cu`. `interface` gives the contract and the layouts."""

from pathlib import Path
from typing import Any

import numpy as np

from workers.engine.algorithms.kmer_sets import interface
from workers.engine.algorithms.kmer_sets.interface import KmerSet
from workers.engine.algorithms.kmers.interface import OVERLAP_ROWS
from workers.engine.device import Device
from workers.engine.device.arrays import DeviceArray
from workers.engine.device.launch import CudaModule, constants

_MODULE = CudaModule(Path(__file__).with_name("look_up.cu"), **constants(interface))


def look_up(device: Device, kmers: KmerSet, rows: DeviceArray, offsets: DeviceArray) -> DeviceArray:
    found, source = evidence = device.xp.zeros((2, len(offsets) - 1), np.uint32)
    records = {"offsets": offsets, "record_count": len(found), "record_found": found, "record_sources": source}
    _MODULE.launch("look_up", len(rows), **_arguments(kmers, rows), **records)
    return evidence


def mark(device: Device, kmers: KmerSet, rows: DeviceArray, source: int) -> None:
    _MODULE.launch("mark", len(rows), **_arguments(kmers, rows), source=source)


def _arguments(kmers: KmerSet, rows: DeviceArray) -> dict[str, Any]:
    return kmers.shape._asdict() | {
        "rows": rows,
        "row_count": len(rows) - OVERLAP_ROWS,
        "lowest": kmers.lowest,
        "highest": kmers.highest,
        "starts": kmers.starts,
        "entries": kmers.entries.view(np.uint64),
        "sources": kmers.sources,
        "source_bytes": kmers.source_bytes,
    }
