"""Launchers for `sweep.cu`, `trace.cu` and `text.cu`. `interface` gives the contract."""

from itertools import product
from pathlib import Path

import numpy as np

from workers.engine.algorithms.dp import interface as kernels
from workers.engine.algorithms.dp import scoring, sets
from workers.engine.algorithms.dp.interface import (
    CODE_SLACK,
    LOCAL,
    NO_BAND,
    TEXT_BYTES,
    TEXT_END,
    Results,
    Scheme,
    Tables,
)
from workers.engine.device import Device
from workers.engine.device.arrays import Bytes, DeviceArray, Ints
from workers.engine.device.launch import WARP_LANES, CudaModule, constants

TASK_LETTERS = 32 << 20
TASK_PAIRS = 1 << 18
TASK_CELLS = 1 << 38

_VECTOR_BYTES = 16
_JOIN_LANES = 8
_SWEEP_WARPS = 4096
"""More than any card runs at once; each takes strips until none are left."""
_WAVES_AT_ONCE = 4

_HERE = Path(__file__).parent
_LAYOUTS = constants(kernels) | constants(scoring) | constants(sets)
_TEXT = CudaModule(_HERE / "text.cu", JOIN_LANES=_JOIN_LANES)
_TRACES = {
    banded: CudaModule(_HERE / "trace.cu", BLOCK_THREADS=128, IS_BANDED=int(banded), **_LAYOUTS)
    for banded in (False, True)
}
_SWEEPS = {
    (pairs, local, banded): CudaModule(
        _HERE / "sweep.cu", BLOCK_THREADS=128, LANE_PAIRS=pairs, IS_LOCAL=int(local), IS_BANDED=int(banded), **_LAYOUTS
    )
    for pairs, local, banded in product((1, 2), (False, True), (False, True))
}


def encode(device: Device, pieces: list[Bytes], codes: DeviceArray) -> DeviceArray:
    vectors = -(-(sum(map(len, pieces)) + CODE_SLACK) // _VECTOR_BYTES)
    letters = device.upload_joined(pieces, vectors * _VECTOR_BYTES)
    _TEXT.launch("encode", vectors, letters, vectors, codes)
    return letters


def align(
    device: Device,
    scheme: Scheme,
    tables: Tables,
    queries: DeviceArray,
    targets: DeviceArray,
    pairs: Ints,
    results: Results,
) -> tuple[Results, Bytes]:
    xp, count, banded = device.xp, pairs.shape[1], scheme.band < NO_BAND
    order, waves = sets.schedule(scheme, pairs, device.workspace_bytes // _WAVES_AT_ONCE)
    fields = device.upload(pairs)
    task = (*scheme[:4], tables.scores, *tables.scores.shape, queries, targets, fields, device.upload(order), count)
    found, text = device.upload(results), xp.empty(pairs[TEXT_END, -1], np.uint8)
    for wave in waves:
        wave_sets, strips = device.upload(wave.sets), device.upload(wave.strips)
        progress = xp.zeros(len(strips) + 1, np.int32)  # and the next ticket
        with device.workspace(4 * wave.words) as workspace:
            shared = *task, wave_sets, workspace.view(np.uint32), wave.floor, wave.zero, found
            _SWEEPS[wave.lane_pairs, scheme.mode == LOCAL, banded].launch(
                "sweep", min(len(strips), _SWEEP_WARPS) * WARP_LANES,
                *shared, 1 << sets.ROW_BITS, strips, len(strips), progress,
            )  # fmt: skip
            if scheme.traceback:
                slots = int(wave.sets[:, sets.PAIR_COUNT].max())
                _TRACES[banded].launch(
                    "trace", slots * len(wave_sets) * WARP_LANES,
                    *shared, tables.identical, tables.row_highest, scheme.min_score,
                    wave.lane_pairs, len(wave_sets), slots, text,
                )  # fmt: skip
    results = device.download(found)
    if not scheme.traceback:
        return results, np.empty(0, np.uint8)
    joined_ends = results[TEXT_BYTES].cumsum(dtype=np.int32)
    joined = xp.empty(joined_ends[-1], np.uint8)
    _TEXT.launch("join", count * _JOIN_LANES, text, fields[TEXT_END], device.upload(joined_ends), count, joined)
    return results, device.download(joined)
