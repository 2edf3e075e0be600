"""Device time alone: Nsight Compute times each kernel of `seqwarp run`, one at a time, and this adds them up."""

import csv
import subprocess
from argparse import ArgumentParser
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.inputs import Inputs, add_input_flags
from benchmarks.rows import SELECTIONS
from benchmarks.rows.row import JobRow
from benchmarks.service import SEQWARP

_NCU = "ncu --metrics gpu__time_duration.sum --clock-control none --cache-control none --csv --print-units base"


def kernel_nanoseconds(row: JobRow, inputs: Inputs) -> Counter[str]:
    with TemporaryDirectory() as folder:
        log = Path(folder, "kernels.csv")
        command = [*SEQWARP, "run", row.kind, *row.flags(inputs.paths), "--device=cuda:0"]
        subprocess.run([*_NCU.split(), f"--log-file={log}", *command], stdout=subprocess.DEVNULL, check=True)
        launches = csv.DictReader(line for line in log.read_text().splitlines() if line.startswith('"'))
    nanoseconds = Counter[str]()
    for launch in launches:
        nanoseconds[launch["Kernel Name"][:24]] += int(launch["Metric Value"].replace(",", ""))
    return nanoseconds


def main() -> None:
    parser = ArgumentParser("python -m benchmarks.kernels", description=__doc__)
    parser.add_argument("--rows", nargs="+", choices=SELECTIONS, default=["align"], metavar="NAME")
    add_input_flags(parser)
    args = parser.parse_args()
    rows = [row for name in args.rows for row in SELECTIONS[name] if isinstance(row, JobRow)]
    inputs = Inputs(args.inputs, args.scale, args.seed, args.real)
    inputs.make(workload for row in rows for workload in row.workloads)

    print("| Work | Kernels | The longest, in ms |\n| --- | --- | --- |")
    for row in rows:
        times = kernel_nanoseconds(row, inputs)
        longest = ", ".join(f"{kernel} {time / 1e6:.1f}" for kernel, time in times.most_common(3))
        print(f"| {row.work} | {times.total() / 1e6:.0f} ms | {longest} |", flush=True)


if __name__ == "__main__":
    main()
