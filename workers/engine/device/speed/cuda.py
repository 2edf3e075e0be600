"""Times a fixed amount of arithmetic, which takes an H100 a few milliseconds."""

import time
from pathlib import Path

import numpy as np

from workers.engine.device import Device
from workers.engine.device.launch import CudaModule

H100_PROBE_SECONDS = 0.0044
"""As `python -m benchmarks.card` prints it there."""

_PROBE = CudaModule(Path(__file__).with_name("probe.cu"))
_THREADS, _ROUNDS = 2**22, 2**12
_TRIES = 4
"""The first loads the kernel, and may find the card's clock still low."""


def probe_seconds(device: Device) -> float:
    scores = device.xp.zeros(_THREADS, np.int32)

    def seconds() -> float:
        start = time.perf_counter()
        _PROBE.launch("probe", _THREADS, scores=scores, gap=-1, rounds=_ROUNDS)
        device.synchronize()
        return time.perf_counter() - start

    return min(seconds() for _ in range(_TRIES))


def calibrate(card: Device) -> None:
    card.cells_per_second = type(card).cells_per_second * H100_PROBE_SECONDS / probe_seconds(card)
