"""Launchers for `spell.cu`."""

from pathlib import Path

import numpy as np

from workers.engine.device.arrays import DeviceArray
from workers.engine.device.launch import WARP_LANES, CudaModule
from workers.engine.input.parse.cuda import RECORD_LINES, DeviceBatch

_MODULE = CudaModule(Path(__file__).with_name("spell.cu"), RECORD_LINES=RECORD_LINES)


def spell(batch: DeviceBatch, chosen: DeviceArray) -> DeviceArray:
    device, count = batch.device, len(batch)
    records = {"line_starts": batch.line_starts, "chosen": chosen.view(np.uint8), "record_count": count}
    sizes = device.xp.empty(count, np.int64)
    _MODULE.launch("measure", count, **records, sizes=sizes)
    ends = sizes.cumsum()
    text = device.allocate(int(device.download(ends[-1:])[0]), np.uint8)
    _MODULE.launch("copy", count * WARP_LANES, text=batch.text, **records, ends=ends, out=text)
    return text
