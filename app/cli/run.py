"""`seqwarp run`: one job in this process."""

import re
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from contextlib import ExitStack, nullcontext
from functools import partial
from typing import TYPE_CHECKING

from app.cli.console import progress_bar, warn
from app.cli.files import engine_input
from app.cli.out_dir import writing
from app.cli.request import add_kinds, read_request
from app.cli.validation import load_settings
from workers.engine.contract.job import Job, Outcome
from workers.engine.contract.spec import Kind
from workers.engine.output.views import View
from workers.startup import importing

if TYPE_CHECKING:
    from workers.engine.output.formats import Result


def configure(parser: ArgumentParser) -> None:
    add_kinds(parser, type=_device_name, metavar="cpu|cuda:N", help="Default: cuda:0 if there is a GPU, or else cpu")


def main(args: Namespace) -> None:
    request, settings = read_request(args), load_settings()
    if request.kind.outputs and not request.out_files:
        warn(["without --out-dir, the reads are only counted"])

    with importing():
        from app.cli.spool import Spool
        from workers.engine.contract.pipeline import execute
        from workers.engine.device import open_device
        from workers.engine.device.jit import on_compiling
        from workers.engine.host.gpus import find_gpus
        from workers.engine.output.formats import Result

    name = args.device or ("cuda:0" if find_gpus() else "cpu")
    device = open_device(name, threads=settings.threads, memory_budget=settings.memory_budget)
    plotted = [table for table in request.kind.tables if request.plot and table.name in request.kind.plot.tables]
    with Spool({*request.rendering.tables, *plotted}) as spool, ExitStack() as pipes:
        inputs = {
            role: [pipes.enter_context(engine_input(path, request.names[path])) for path in paths]
            for role, paths in request.inputs.items()
        }
        with progress_bar(f"Running on {name}") as progress, on_compiling(_mention_compiling):

            def attempt() -> Outcome:
                spool.clear()
                with writing(request.out_files) if request.out_files else nullcontext() as write:
                    job = Job(request.kind, inputs, request.params, settings.limits, write=write)
                    return execute(job, device, spool.keep, progress)

            outcome = device.within_memory(attempt, lambda warning: warn([warning]))
        result = Result(request.params, outcome.summary, page=spool.read, whole=spool.read)
        request.deliver(outcome, request.rendering.write(result), partial(_draw, request.kind, result))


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
