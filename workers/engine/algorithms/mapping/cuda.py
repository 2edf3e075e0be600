"""Launchers for `runs.cu`. `interface` gives the contract."""

from pathlib import Path

import numpy as np

from workers.engine.algorithms.dp.scoring import PAD
from workers.engine.algorithms.mapping import interface
from workers.engine.algorithms.mapping.interface import RUN_FIELDS, SeedIndex
from workers.engine.device import Device
from workers.engine.device.arrays import Bytes, DeviceArray, Ints
from workers.engine.device.launch import WARP_LANES, CudaModule, constants

READ_LETTERS, CONTIG_LETTERS = 1 << 21, 1 << 24

_THREAD_KMERS = 32
_MODULE = CudaModule(Path(__file__).with_name("runs.cu"), THREAD_KMERS=_THREAD_KMERS, PAD=PAD, **constants(interface))


def find_runs(
    device: Device, index: SeedIndex, letters: DeviceArray, codes: DeviceArray, least_score: int, room: int
) -> tuple[int, Ints]:
    runs, found = device.xp.empty((room, RUN_FIELDS), np.int64), device.xp.zeros(1, np.uint64)
    shared = {
        "letters": letters,
        "size": len(letters),
        "codes": codes,
        "k": index.k,
        "references": index.letters,
        "runs": runs,
    }
    _MODULE.launch(
        "find_runs",
        -(-len(letters) // _THREAD_KMERS),
        **shared,
        bits=index.bits,
        known=index.known,
        bucket_shift=index.bucket_shift,
        filter=index.filter,
        bucket_starts=index.bucket_starts,
        postings=index.postings,
        least_score=least_score,
        room=room,
        found=found,
    )
    count = int(device.download(found)[0])
    if not 0 < count <= room:
        return count, np.empty((0, RUN_FIELDS), np.int64)
    _MODULE.launch("measure_runs", count * WARP_LANES, **shared, reference_size=len(index.letters), count=count)
    return count, device.download(runs[:count])


def records_at(device: Device, residues: DeviceArray, offsets: DeviceArray, at: Ints) -> tuple[Bytes, Ints]:
    xp = device.xp
    after = xp.searchsorted(offsets, device.upload(np.sort(at)), side="right")
    starts, ends = device.download(offsets.take(xp.stack([after - 1, after])))
    is_first = np.diff(starts, prepend=-1) > 0
    kept = np.append(0, (ends - starts)[is_first].cumsum())
    out = xp.empty(int(kept[-1]), np.uint8)
    spans = {"starts": device.upload(starts[is_first]), "offsets": device.upload(kept), "count": len(kept) - 1}
    _MODULE.launch("copy_records", (len(kept) - 1) * WARP_LANES, residues=residues, **spans, out=out)
    return device.download(out), kept
