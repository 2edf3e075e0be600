"""Device time alone for `align`'s rows: CUDA events around each kernel, with a workload in one task."""

from argparse import ArgumentParser
from collections import Counter
from statistics import median
from typing import Any
from unittest.mock import patch

import cupy

from benchmarks.inputs import Inputs, add_input_flags
from benchmarks.rows import SELECTIONS, JobRow
from workers.engine.align import cuda, pairing
from workers.engine.device import Device, open_device
from workers.engine.device.launch import CudaModule
from workers.engine.job import Input, Job
from workers.engine.kinds import KINDS
from workers.engine.pipeline import execute

UNBOUNDED = 1 << 62


def kernel_milliseconds(job: Job, device: Device) -> Counter[str]:
    launch, launches = CudaModule.launch, []

    def timed(module: CudaModule, kernel: str, *arguments: Any) -> None:
        start, end = cupy.cuda.Event(), cupy.cuda.Event()
        start.record()
        launch(module, kernel, *arguments)
        end.record()
        launches.append((kernel, start, end))

    with (
        patch.object(CudaModule, "launch", timed),
        patch.object(pairing, "TASK_TEXT", UNBOUNDED),
        patch.multiple(cuda, TASK_LETTERS=UNBOUNDED, TASK_PAIRS=UNBOUNDED, TASK_CELLS=UNBOUNDED),
    ):
        execute(job, device, lambda table, rows: None)
    times = Counter[str]()
    for kernel, start, end in launches:
        times[kernel] += cupy.cuda.get_elapsed_time(start, end)
    return times


def main() -> None:
    parser = ArgumentParser("python -m benchmarks.kernels", description=__doc__)
    parser.add_argument("--rows", nargs="+", choices=SELECTIONS, default=["align"], metavar="NAME")
    parser.add_argument("--repeats", type=int, default=3)
    add_input_flags(parser)
    args = parser.parse_args()
    rows = [row for name in args.rows for row in SELECTIONS[name] if isinstance(row, JobRow)]
    inputs = Inputs(args.inputs, args.scale, args.seed)
    inputs.make(workload for row in rows for workload in row.workloads)

    device = open_device("cuda:0")
    print(f"On {device.description}.\n\n| Work | Kernels | Of which |\n| --- | --- | --- |")
    for row in rows:
        kind = KINDS[row.kind]
        files = {role: [Input(name, inputs.path(name))] for role, name in row.files.items()}
        job = Job(kind, files, kind.params.model_validate(row.params))
        runs = [kernel_milliseconds(job, device) for _ in range(args.repeats)]
        parts = ", ".join(f"{kernel} {median(run[kernel] for run in runs):.1f}" for kernel in runs[0])
        print(f"| {row.work} | {median(run.total() for run in runs):.0f} ms | {parts} |", flush=True)


if __name__ == "__main__":
    main()
