"""`seqwarp run`: one job in this process."""

import re
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, nullcontext
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import seqwarp
from app.cli.connecting import connect
from app.cli.console import progress_bar, warn
from app.cli.outputs import paths_in
from app.cli.paths import engine_input
from app.cli.record import record
from app.cli.request import Request, job_commands, read_request
from app.cli.validation import load_settings
from seqwarp.paths import writing
from workers.engine.contract.errors import InputError
from workers.engine.contract.job import Input, Job, Outcome
from workers.engine.contract.spec import Kind
from workers.engine.host.cuda_context import open_early
from workers.engine.output.views import View
from workers.startup import importing

if TYPE_CHECKING:
    from workers.engine.output.formats import Result


def configure(parser: ArgumentParser) -> None:
    job_commands(parser, type=_device_name, metavar="cpu|cuda:N", help="Default: cuda:0 if there is a GPU, or else cpu")


def main(args: Namespace) -> None:
    request = read_request(args)
    with importing():
        choice = _choose_device(args.device)
        kind, outputs, settings = request.kind, request.outputs, load_settings()
        if kind.outputs and not outputs.out_dir:
            warn(["without --out-dir, the reads are only counted"])

        from app.cli.spool import Spool
        from workers.engine.contract.pipeline import execute, load_pipeline
        from workers.engine.device import open_device
        from workers.engine.device.jit import on_compiling
        from workers.engine.output.selection import Scanned, Selection

        load_pipeline(kind)
        device = open_device(name := choice(), threads=settings.threads, memory_budget=settings.memory_budget)

    plotted = [table for table in kind.tables if outputs.plot and table.name in kind.plot.tables]
    with Spool({*request.rendering.tables, *plotted}) as spool, ExitStack() as temporary:
        inputs, references = _open(request, temporary)
        reads = [file.name for file in inputs[kind.roles[0].name]]
        out_files = paths_in(outputs.out_dir, reads, [*request.names, *outputs.paths]) if outputs.out_dir else []
        job, started_at = Job(kind, inputs, request.params, settings.limits), datetime.now(UTC)
        with progress_bar(f"Running on {name}") as progress, on_compiling(_mention_compiling):

            def attempt() -> Outcome:
                spool.clear()
                with writing(out_files) if out_files else nullcontext() as write:
                    return execute(replace(job, write=write), device, spool.keep, progress)

            outcome = device.within_memory(attempt, lambda warning: warn([warning]))
        warn(outcome.warnings)
        made = outputs.record and record(job, outcome, references, device.description, started_at)
        table = request.rendering.table
        with Selection(Scanned(spool.read), table.name, table.schema, outputs.query) as chosen:
            result = chosen.result(request.params, outcome.summary)
            outputs.write(request.rendering.write(result), outcome.summary, made, partial(_draw, kind, result))


def _choose_device(name: str | None) -> Callable[[], str]:
    """The driver is slow to answer, so it is asked now, and its answer is awaited after the imports."""
    if name != "cpu":
        open_early(int((name or "cuda:0").removeprefix("cuda:")))
    if name:
        return lambda: name

    from workers.engine.host.gpus import find_gpus

    gpus = ThreadPoolExecutor(1).submit(find_gpus)
    return lambda: "cuda:0" if gpus.result() else "cpu"


def _open(request: Request, temporary: ExitStack) -> tuple[dict[str, list[Input]], dict[str, list[str]]]:
    """By role, the files, and the references that any are from."""
    inputs, references = defaultdict(list), defaultdict[str, list[str]](list)
    for role, files in request.inputs.items():
        for given in files:
            if isinstance(given, Path):
                inputs[role].append(temporary.enter_context(engine_input(given, request.names[given])))
            else:
                fetched, label = _fetch(given, temporary.enter_context(TemporaryDirectory(prefix="seqwarp-")))
                inputs[role] += fetched
                if label and label not in references[role]:
                    references[role].append(label)
    return {**inputs}, {**references}


def _fetch(name: str, folder: str) -> tuple[list[Input], str | None]:
    """A server's file or reference, and the label that the server has for it."""
    try:
        with connect() as client, progress_bar(f"Fetching {name}"):
            files = client.reference(name).files if "@" in name else [client.file(name)]
            saved = [Input(file.name, file.save(Path(folder, str(number)))) for number, file in enumerate(files)]
            return saved, files[0].reference
    except seqwarp.Error as error:
        raise InputError(f"no such file here, and it cannot be fetched: {error}", name) from error


def _mention_compiling() -> None:
    if sys.stderr.isatty():
        print("Compiling kernels, which later runs will find cached", file=sys.stderr)


def _draw(kind: Kind, result: "Result", view: View) -> bytes:
    from workers.engine.output.plotting import draw  # a job with no plot can do without matplotlib

    return draw(kind, result, view).content


def _device_name(word: str) -> str:
    if not re.fullmatch(r"cpu|cuda:[0-9]+", word):
        raise ArgumentTypeError(f"{word!r} is neither cpu nor cuda:N")
    return word
