"""Time how the commands start, with their kernels cached and with none, and print a Markdown table."""

import os
import subprocess
import time
from argparse import ArgumentParser
from collections.abc import Callable
from functools import partial
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

from benchmarks import host, report
from benchmarks.inputs import Inputs, add_input_flags
from benchmarks.measure import START_SECONDS
from benchmarks.rows.row import JobRow
from benchmarks.rows.small import TINY
from benchmarks.service import PATIENCE, SEQWARP, Service, private_service
from seqwarp import Client
from workers.engine.host.gpus import find_gpus
from workers.engine.kinds import KINDS

READY_SECONDS, FIRST_ANSWER_SECONDS = 5, 30
_CACHES = "NUMBA_CACHE_DIR", "CUPY_CACHE_DIR", "CUDA_CACHE_PATH"


def command(*words: str) -> float:
    start = time.perf_counter()
    subprocess.run([*SEQWARP, *words], stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - start


def serve(row: JobRow | None = None, inputs: Inputs | None = None) -> float:
    """Until a worker is ready, or has done a row's job."""
    device, start = "gpu" if find_gpus() else "cpu", time.perf_counter()
    with private_service(None) as address, Client(*address) as client:
        Service(client, device, address).await_worker(PATIENCE)
        if row and inputs:
            arguments: dict[str, Any] = row.params | {role: inputs.paths(file) for role, file in row.files.items()}
            client.run(row.kind, **arguments)
        return time.perf_counter() - start


def first_ever(start: Callable[[], float]) -> float:
    with TemporaryDirectory() as empty, patch.dict(os.environ, dict.fromkeys(_CACHES, empty)):
        return start()


def main() -> None:
    parser = ArgumentParser("python -m benchmarks.starts", description=__doc__)
    parser.add_argument("--first", nargs="+", choices=KINDS, default=[], help="also a first job, with empty caches")
    parser.add_argument("--via", nargs="+", choices=["serve", "run"], default=["serve"], help="for those")
    parser.add_argument("--repeats", type=int, default=3)
    add_input_flags(parser)
    args = parser.parse_args()
    inputs = Inputs(args.inputs, args.scale, args.seed, args.real)
    inputs.make(workload for row in TINY for workload in row.workloads)

    print(f"Host: {host.describe()}.\n\n{report.heading()}", flush=True)
    cached: list[tuple[str, Callable[[], float], float]] = [
        ("`seqwarp --help`", partial(command, "--help"), START_SECONDS),
        ("`seqwarp run align --help`", partial(command, "run", "align", "--help"), START_SECONDS),
        ("`serve`, kernels cached", serve, READY_SECONDS),
    ]
    for work, start, target in cached:
        print(report.timed_line(work, [start() for _ in range(args.repeats)], target), flush=True)
    for row in (row for row in TINY if row.kind in args.first):
        starts = {
            "serve": partial(serve, row, inputs),
            "run": partial(command, "run", row.kind, *row.flags(inputs.paths)),
        }
        for via in args.via:
            work = f"`{via}`, to the answer of a first `{row.kind}`"
            print(report.timed_line(work, [first_ever(starts[via])], FIRST_ANSWER_SECONDS), flush=True)


if __name__ == "__main__":
    main()
