"""The launcher for `mates.cu`."""

from pathlib import Path

import numpy as np

from workers.engine.device.arrays import DeviceArray
from workers.engine.device.launch import CudaModule
from workers.engine.input.parse.cuda import RECORD_LINES, DeviceBatch

_MODULE = CudaModule(Path(__file__).with_name("mates.cu"), RECORD_LINES=RECORD_LINES)


def hash_fragments(batch: DeviceBatch, suffix_length: int) -> DeviceArray:
    hashes = batch.device.xp.empty(len(batch), np.uint64)
    records = {"text": batch.text, "line_starts": batch.line_starts, "record_count": len(batch)}
    _MODULE.launch("hash_fragments", len(batch), **records, suffix_length=suffix_length, hashes=hashes)
    return hashes
