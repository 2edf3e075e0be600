"""`seqwarp inspect`: validate a sequence file."""

from argparse import ArgumentParser, Namespace

from app.cli.console import warn
from app.cli.files import STDOUT, check_paths, display_names, engine_input, input_path, write_output
from app.cli.validation import load_settings


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=input_path, metavar="FILE", help="The file, or - for standard input")


def main(args: Namespace) -> None:
    check_paths([args.file])
    limits = load_settings().limits

    from workers.engine.sequences.inspection import inspect

    with engine_input(args.file, display_names([args.file])[args.file]) as file:
        inspection = inspect(file, limits)
    warn(inspection.warnings)
    write_output(STDOUT, [inspection.model_dump_json(indent=2).encode(), b"\n"])
