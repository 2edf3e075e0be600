"""Time the service at SEQWARP_URL, or one started for the purpose, and print a Markdown table."""

import signal
import sys
from argparse import ArgumentDefaultsHelpFormatter, ArgumentParser, Namespace
from collections.abc import Iterator, Mapping
from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import seqwarp
from app.cli.console import CommandError
from benchmarks import host, parasail_peer, report
from benchmarks.constructed import Answers, Figures
from benchmarks.inputs import STANDARD_SCALE, Inputs, add_input_flags
from benchmarks.measure import START_SECONDS, Bench, Repeat, hit_figures, score_figures
from benchmarks.peers import LASTZ, NEAR_LASTZ, PARASAIL, PeerRun, run_peer
from benchmarks.rows import PEERS, SELECTIONS
from benchmarks.rows.row import JobRow, Row, UploadRow
from benchmarks.rows.small import TINY
from benchmarks.service import PATIENCE, connect
from workers import __version__
from workers.engine.contract.errors import DeviceError, InputError
from workers.engine.host.gpus import find_gpus
from workers.engine.kinds import KINDS
from workers.engine.kinds.align.spec import ALIGN, AlignParams
from workers.engine.kinds.compare.spec import COMPARE
from workers.engine.kinds.search.spec import SearchParams

VIAS = ["http", "run", "submit", "batch", "client"]


def parse_flags() -> Namespace:
    parser = ArgumentParser("python -m benchmarks", description=__doc__, formatter_class=ArgumentDefaultsHelpFormatter)
    add = parser.add_argument
    add("--rows", nargs="+", choices=SELECTIONS, default=["standard"], metavar="NAME", help="of %(choices)s")
    add_input_flags(parser)
    add("--via", nargs="+", choices=VIAS, default=["http"], help="`submit` leaves its jobs stored")
    add("--joined", type=int, metavar="N", help="join each file of samples or queries to itself, N times in all")
    add("--gzip", action="store_true", help="compress every input first")
    add("--downloads", action="store_true", help="also time each format of each result")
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
    queries, targets = (inputs.path(row.files[role].removesuffix(".gz")) for role in ("queries", "targets"))
    return queries, targets


def over_http(row: JobRow, bench: Bench, inputs: Inputs, count: int) -> tuple[list[Repeat], dict[str, Figures]]:
    """The repeats, and what else they must agree with."""
    sample = sample_scores(row, inputs)
    if row.resident:
        bench.repeat(row)
    repeats = [bench.repeat(row, sample) for _ in range(count)]
    known = {f"{PARASAIL} on a sample": score_figures(sample) | sample_hits(row, inputs, repeats[0])}
    if row.agrees_with:
        other = replace(row, params=row.params | {"mode": row.agrees_with})
        known[f"`{row.agrees_with}`"] = bench.repeat(other).figures
    return repeats, known


def aims(row: JobRow, via: str, peer: PeerRun | None, inputs: Inputs, device: str) -> list[float]:
    """The target, and any moonshot. On a CPU, twice the peer's time. A command may also start, and upload."""
    seconds: tuple[float | None, ...]
    if row in TINY or (device == "gpu" and inputs.scale == STANDARD_SCALE):
        seconds = row.four_core_aims if row.four_core_aims and host.cores() <= 4 else (row.target, row.moonshot)
    else:
        seconds = (2 * peer.seconds if peer and device == "cpu" else None,)
    size = sum(path.stat().st_size for file in row.files.values() for path in inputs.paths(file))
    start = START_SECONDS if via in ("run", "submit") else 0
    upload = size / report.UPLOAD_RATE if via in ("submit", "client") else 0
    return [aim + start + upload for aim in seconds if aim]


def with_files(row: JobRow, how: str, files: dict[str, str]) -> JobRow:
    """The same job on other files, for which no aim is set."""
    row = replace(row, work=f"{row.work}, {how}", files=row.files | files, peer=None)
    return replace(row, target=None, moonshot=None, four_core_aims=None)


def measure(
    row: Row, bench: Bench, inputs: Inputs, made: Mapping[str, Future[Answers]], args: Namespace
) -> Iterator[report.Line]:
    answers = {name: figures for workload in row.workloads for name, figures in made[workload].result().items()}
    if isinstance(row, UploadRow):
        yield report.upload_line(row, bench.upload(inputs.path(row.file)))
        return

    if args.joined:
        files = {role: inputs.joined(row.files[role], args.joined) for role in row.sample_roles}
        row, answers = replace(with_files(row, f"{args.joined} times over", files), answer={}), {}
    if args.gzip:
        row = with_files(row, "gzip", {role: inputs.gzipped(file) for role, file in row.files.items()})
    published = NEAR_LASTZ if row.kind == COMPARE.name and "report" not in row.params else "published"
    known = {published: row.answer if inputs.is_standard else {}, "by construction": answers.get(row.name, {})}
    known[report.AT_LEAST] = row.at_least if inputs.is_standard else {}
    peer = None
    if row.peer and row.peer.program in args.peers and row.peer.is_installed:
        peer = run_peer(row.peer, inputs.path(""), args.peer_timeout)
    by_peer = {NEAR_LASTZ if peer.program == LASTZ else peer.program: peer.figures} if peer and peer.figures else {}
    first: dict[str, Figures] = {}
    for via in args.via:
        if via == "http":
            work, (repeats, others) = row.work, over_http(row, bench, inputs, args.repeats)
            sources = known | others | by_peer
        else:
            once = {"batch": bench.as_batch, "client": bench.through_client}.get(via, partial(bench.command, via))
            work, repeats = f"{row.work}; `{via}`", [once(row) for _ in range(args.repeats)]
            sources = {source: in_summary(row, figures) for source, figures in (known | by_peer).items()}
        yield report.job_line(work, repeats, sources | first, peer, aims(row, via, peer, inputs, args.device))
        first = first or {via: in_summary(row, repeats[0].figures)}
    if args.downloads:
        yield from (report.download_line(row.work, download) for download in bench.downloads(row))


def in_summary(row: JobRow, figures: Figures) -> Figures:
    return {name: value for name, value in figures.items() if name in KINDS[row.kind].summary.model_fields}


def main(args: Namespace) -> int:
    rows = {row.name: row for name in args.rows for row in SELECTIONS[name]}.values()
    inputs = Inputs(args.inputs, args.scale, args.seed, args.real)
    args.device = args.device or ("gpu" if find_gpus() else "cpu")
    lines = []
    with connect(args.device) as service, Bench(service, inputs, args.timeout) as bench:
        print(f"Making any missing inputs in {inputs.path('')}", file=sys.stderr)
        made = inputs.make(workload for row in rows for workload in row.workloads)  # as the worker warms up
        device = service.await_worker(PATIENCE)
        print(f"seqwarp {__version__} on {device}; host: {host.describe()}.")
        print(f"Scale {args.scale:g}, seed {args.seed}, {args.repeats} jobs a row.\n\n{report.heading()}", flush=True)
        for row in rows:
            try:
                for line in measure(row, bench, inputs, made, args):
                    lines.append(line)
                    print(line, flush=True)
            except Exception as error:  # whatever it is, the other rows may still work
                lines.append(report.failed_line(row.work, error))
                print(lines[-1], flush=True)
    print(f"\n{report.ranking(lines)}")
    return int(any(line.is_bad for line in lines))


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # unwind, so that the server stops too
    try:
        sys.exit(main(parse_flags()))
    except (CommandError, DeviceError, InputError, seqwarp.Error) as error:
        sys.exit(f"error: {error}")
