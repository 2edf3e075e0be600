"""On the path of a test's workers, this lets a signal do to a GPU engine what a bad kernel or a neighbour would."""

import os
import signal
from pathlib import Path


def fault(*_):
    import cupy

    nowhere = cupy.uint64(8)
    cupy.RawKernel('extern "C" __global__ void stray(int* at) { *at = 1; }', "stray")((1,), (1,), (nowhere,))
    try:
        cupy.cuda.runtime.deviceSynchronize()
    except cupy.cuda.runtime.CUDARuntimeError as error:
        Path(os.environ["PROBE_FOLDER"], "fault").write_text(str(error))


def limit(*_):
    import cupy

    pool = cupy.get_default_memory_pool()
    pool.free_all_blocks()
    pool.set_limit(size=400 << 20)
    Path(os.environ["PROBE_FOLDER"], "limit").write_text("set")


signal.signal(signal.SIGUSR1, fault)
signal.signal(signal.SIGUSR2, limit)
