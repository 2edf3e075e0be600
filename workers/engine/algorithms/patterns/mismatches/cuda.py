"""The launcher for `scan.cu`. `interface` gives the contract."""

from pathlib import Path

import numpy as np

from workers.engine.algorithms.patterns.interface import Stretch
from workers.engine.algorithms.patterns.mismatches import anchors, interface
from workers.engine.algorithms.patterns.mismatches import index as layout
from workers.engine.algorithms.patterns.mismatches.index import Index
from workers.engine.device import Device
from workers.engine.device.arrays import DeviceArray, Ints
from workers.engine.device.launch import CudaModule, constants

_MODULE = CudaModule(
    Path(__file__).with_name("scan.cu"), **constants(anchors) | constants(layout) | constants(interface)
)
_FIRST_FETCH_ROWS = 240


def scan(
    device: Device, index: Index, stretch: Stretch, first_only: bool, leftmost: DeviceArray, room: int
) -> tuple[int, Ints]:
    # Row 0 is the count, so that one copy fetches it and, as a rule, all the hits.
    rows = device.xp.empty((1 + room, 2), np.int64)
    rows.data.memset_async(0, rows.itemsize)
    _MODULE.launch(
        "scan",
        len(stretch.words),
        **index._asdict(),
        **stretch._asdict(),
        anchor_count=len(index.anchors),
        record_count=len(stretch.offsets) - 1,
        first_only=first_only,
        leftmost=leftmost,
        leftmost_size=len(leftmost),
        hit_rows=rows,
        room=room,
    )
    fetched = device.download(rows[:_FIRST_FETCH_ROWS])
    found = int(fetched[0, 0])
    if len(fetched) <= found <= room:
        fetched = device.download(rows[: 1 + found])
    return found, fetched[1 : 1 + found]
