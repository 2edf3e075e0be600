"""`seqwarp inspect`: validate a sequence file."""

from argparse import ArgumentParser, Namespace

from app.cli.console import warn
from app.cli.paths import STDOUT, check_paths, engine_input, input_path, write_output
from app.cli.validation import load_settings
from seqwarp.paths import display_names


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=input_path, metavar="FILE", help="The file, or - for standard input")


def main(args: Namespace) -> None:
    check_paths([args.file])
    settings = load_settings()

    from workers.engine.device import open_device
    from workers.engine.input.inspection.signatures import inspect

    device = open_device("cpu", threads=settings.threads, memory_budget=settings.memory_budget)
    with engine_input(args.file, display_names([args.file])[args.file]) as file:
        inspection = inspect(file, settings.limits, device)
    warn(inspection.warnings)
    write_output(STDOUT, [inspection.model_dump_json(indent=2).encode(), b"\n"])
