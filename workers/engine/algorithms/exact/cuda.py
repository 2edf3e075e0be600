"""The launcher for `exact.cu`. `interface` gives the contract."""

from pathlib import Path

import numpy as np

from workers.engine.algorithms.dp.interface import CODE_SLACK
from workers.engine.algorithms.exact.interface import CODE_BITS, KEY_LETTERS, MULTIPLIER, PLACE_BITS, Buckets
from workers.engine.device import Device
from workers.engine.device.arrays import DeviceArray, Ints
from workers.engine.device.launch import CudaModule

_EXACT = CudaModule(
    Path(__file__).with_name("exact.cu"),
    KEY_LETTERS=KEY_LETTERS,
    CODE_BITS=CODE_BITS,
    PLACE_BITS=PLACE_BITS,
    CODE_SLACK=CODE_SLACK,
)


def find(
    device: Device, buckets: Buckets, queries: DeviceArray, targets: DeviceArray, places: range, room: int
) -> Ints | None:
    found, counter = device.xp.empty(room, np.int64), device.xp.zeros(1, np.uint64)
    _EXACT.launch(
        "find",
        len(places),
        **buckets._asdict(),
        multiplier=MULTIPLIER,
        queries=queries,
        targets=targets,
        start=places.start,
        end=places.stop,
        room=room,
        found=found,
        counter=counter,
    )
    count = int(device.download(counter)[0])
    return None if count > room else device.download(found[:count])
