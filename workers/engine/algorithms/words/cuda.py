"""Launchers for `words.cu`. `interface` gives the contract."""

from pathlib import Path

import numpy as np

from workers.engine.algorithms.seeds import interface as layout
from workers.engine.algorithms.seeds import scoring
from workers.engine.algorithms.seeds.interface import SeedTable
from workers.engine.algorithms.words import interface
from workers.engine.algorithms.words.interface import WINDOW, Rules, Side
from workers.engine.device import Device
from workers.engine.device.arrays import DeviceArray
from workers.engine.device.launch import CudaModule, constants

TASK_HITS = 1 << 27
TASK_BASES = 1 << 23
TABLE_BASES = 1 << 25

_WORDS = CudaModule(
    Path(__file__).with_name("words.cu"), **constants(layout) | constants(scoring) | constants(interface)
)


def find_hits(
    device: Device,
    target: Side,
    windows: DeviceArray,
    query: Side,
    table: SeedTable,
    gains: DeviceArray,
    rules: Rules,
    segments: DeviceArray,
) -> int:
    count = device.xp.zeros(1, np.uint64)
    _WORDS.launch(
        "find_hits", len(windows) * WINDOW, target=target.planes, windows=windows, window_count=len(windows),
        query=query.planes, **table._asdict(), bucket_mask=len(table.bounds) - 2, gains=gains, match=rules.match,
        promise=rules.promise, segments=segments, room=len(segments), count=count,
    )  # fmt: skip
    return int(device.download(count)[0])


def extend_hits(
    target: Side, query: Side, rules: Rules, gains: DeviceArray, floors: DeviceArray, segments: DeviceArray
) -> None:
    _WORDS.launch(
        "extend_hits", len(segments), target=target.planes, target_codes=target.codes, query=query.planes,
        query_codes=query.codes, **rules._asdict(), gains=gains, floors=floors, segments=segments, count=len(segments),
    )  # fmt: skip
