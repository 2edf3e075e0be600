"""Launchers for `sweep.cu`, `trace.cu` and `text.cu`. `interface` gives the contract."""

from itertools import product
from pathlib import Path

import numpy as np

from workers.engine.algorithms.dp import interface, scoring, sets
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
_LAYOUTS = constants(interface) | constants(scoring) | constants(sets)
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
    _TEXT.launch("encode", vectors, letters=letters, vectors=vectors, codes=codes)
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
    found, text = device.upload(results), xp.empty(pairs[TEXT_END, -1], np.uint8)
    task = {
        "mode": scheme.mode,
        "gap_open": scheme.gap_open,
        "gap_extend": scheme.gap_extend,
        "band": scheme.band,
        "scores": tables.scores,
        "target_codes": tables.scores.shape[1],
        "queries": queries,
        "targets": targets,
        "fields": fields,
        "order": device.upload(order),
        "pair_count": count,
        "results": found,
    }
    for wave in waves:
        wave_sets, strips = device.upload(wave.sets), device.upload(wave.strips)
        progress = xp.zeros(len(strips) + 1, np.int32)  # and the next ticket
        with device.workspace(4 * wave.words) as workspace:
            shared = task | {"sets": wave_sets, "workspace": workspace.view(np.uint32), "zero": wave.zero}
            _SWEEPS[wave.lane_pairs, scheme.mode == LOCAL, banded].launch(
                "sweep",
                min(len(strips), _SWEEP_WARPS) * WARP_LANES,
                **shared,
                query_codes=len(tables.scores),
                floor=wave.floor,
                row_scale=1 << sets.ROW_BITS,
                strips=strips,
                strip_count=len(strips),
                progress=progress,
            )
            if scheme.traceback:
                slots = int(wave.sets[:, sets.PAIR_COUNT].max())
                _TRACES[banded].launch(
                    "trace",
                    slots * len(wave_sets) * WARP_LANES,
                    **shared,
                    identical=tables.identical,
                    row_highest=tables.row_highest,
                    min_score=scheme.min_score,
                    lane_pairs=wave.lane_pairs,
                    set_count=len(wave_sets),
                    slots=slots,
                    text=text,
                )
    results = device.download(found)
    if not scheme.traceback:
        return results, np.empty(0, np.uint8)
    joined_ends = results[TEXT_BYTES].cumsum(dtype=np.int32)
    joined = xp.empty(joined_ends[-1], np.uint8)
    _TEXT.launch(
        "join",
        count * _JOIN_LANES,
        text=text,
        text_ends=fields[TEXT_END],
        joined_ends=device.upload(joined_ends),
        pair_count=count,
        joined=joined,
    )
    return results, device.download(joined)
