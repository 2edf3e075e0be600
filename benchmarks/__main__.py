"""Time the service at SEQWARP_URL, or one started for the purpose, and print a Markdown table."""

import signal
import sys
from argparse import ArgumentDefaultsHelpFormatter, ArgumentParser, Namespace
from collections.abc import Mapping
from concurrent.futures import Future
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

from app.cli.console import CommandError
from benchmarks import host, parasail_peer, report
from benchmarks.constructed import Answers, Figures
from benchmarks.inputs import Inputs, add_input_flags
from benchmarks.measure import Bench, Repeat, hit_figures, score_figures
from benchmarks.peers import PARASAIL, run_peer
from benchmarks.rows import PEERS, SELECTIONS, JobRow, Row, UploadRow
from benchmarks.service import connect
from workers import __version__
from workers.engine.align.spec import ALIGN, AlignParams
from workers.engine.device.gpus import find_gpus
from workers.engine.errors import DeviceError, InputError
from workers.engine.search.spec import SearchParams

WARM_UP_SECONDS = 600
"""A worker's first start compiles its kernels."""


def parse_flags() -> Namespace:
    parser = ArgumentParser("python -m benchmarks", description=__doc__, formatter_class=ArgumentDefaultsHelpFormatter)
    add = parser.add_argument
    add("--rows", nargs="+", choices=SELECTIONS, default=["standard"], metavar="NAME", help="of %(choices)s")
    add_input_flags(parser)
    add("--repeats", type=int, default=5, help="jobs for each row")
    add("--device", choices=["gpu", "cpu"], help="unless given, a GPU if this host has one")
    add("--peers", nargs="+", choices=PEERS, default=PEERS, help="those to time, if they are installed")
    add("--no-peers", dest="peers", action="store_const", const=[], help="time none of them")
    add("--timeout", type=float, default=120, help="seconds for a job")
    add("--peer-timeout", type=float, default=60, help="seconds for a peer")
    return parser.parse_args()


def sample_scores(row: JobRow, inputs: Inputs) -> dict[int, int]:
    if row.kind != ALIGN.name or not find_spec(PARASAIL):
        return {}
    return parasail_peer.sample_scores(*sides(row, inputs), AlignParams.model_validate(row.params))


def sample_hits(row: JobRow, inputs: Inputs, repeat: Repeat) -> Figures:
    if not repeat.hits or not find_spec(PARASAIL):
        return {}
    params = SearchParams.model_validate(row.params)
    return hit_figures(parasail_peer.sample_hits(*sides(row, inputs), params, list(repeat.hits)))


def sides(row: JobRow, inputs: Inputs) -> tuple[Path, Path]:
    return inputs.path(row.files["queries"]), inputs.path(row.files["targets"])


def measure(
    row: Row, bench: Bench, inputs: Inputs, made: Mapping[str, Future[Answers]], args: Namespace
) -> report.Line:
    answers = {name: figures for workload in row.workloads for name, figures in made[workload].result().items()}
    if isinstance(row, UploadRow):
        return report.upload_line(row, bench.upload(row.file))

    sample = sample_scores(row, inputs)
    if row.resident:
        bench.repeat(row)
    repeats = [bench.repeat(row, sample) for _ in range(args.repeats)]
    known = {
        "published": row.answer if inputs.is_standard else {},
        "by construction": answers.get(row.name, {}),
        f"{PARASAIL} on a sample": score_figures(sample) | sample_hits(row, inputs, repeats[0]),
    }
    if row.agrees_with:
        known[f"`{row.agrees_with}`"] = bench.repeat(
            replace(row, params=row.params | {"mode": row.agrees_with})
        ).figures
    peer = None
    if row.peer and row.peer.program in args.peers and row.peer.is_installed:
        peer = run_peer(row.peer, inputs.path(""), args.peer_timeout)
        known[peer.program] = peer.figures
    return report.job_line(row, repeats, known, peer, show_target=inputs.is_standard and args.device == "gpu")


def main(args: Namespace) -> int:
    rows = {row.name: row for name in args.rows for row in SELECTIONS[name]}.values()
    inputs = Inputs(args.inputs, args.scale, args.seed)
    args.device = args.device or ("gpu" if find_gpus() else "cpu")
    bad = False
    with connect(args.device) as service, Bench(service, inputs, args.timeout) as bench:
        print(f"Making any missing inputs in {inputs.path('')}", file=sys.stderr)
        made = inputs.make(workload for row in rows for workload in row.workloads)  # as the worker warms up
        device = service.await_worker(WARM_UP_SECONDS)
        print(f"seqwarp {__version__} on {device}; host: {host.describe()}.")
        print(f"Scale {args.scale:g}, seed {args.seed}, {args.repeats} jobs a row.\n\n{report.heading()}", flush=True)
        for row in rows:
            try:
                line = measure(row, bench, inputs, made, args)
            except Exception as error:  # whatever it is, the other rows may still work
                line = report.failed_line(row.work, error)
            print(line, flush=True)
            bad |= line.is_bad
    return int(bad)


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # unwind, so that the server stops too
    try:
        sys.exit(main(parse_flags()))
    except (CommandError, DeviceError, InputError) as error:
        sys.exit(f"error: {error}")
