"""What `serve`, `api`, `worker` and `doctor` have in common."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from workers.settings import Settings


def add_data_dir(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--data-dir", type=Path, metavar="DIR", help="Default: SEQWARP_DATA_DIR, or else ~/.local/share/seqwarp"
    )


def add_address(parser: ArgumentParser) -> None:
    parser.add_argument("--host", default="127.0.0.1", help="Default: %(default)s")
    parser.add_argument("--port", type=_port, default=8000, help="0 takes any free one. Default: %(default)s")


def add_cpu_workers(parser: ArgumentParser) -> None:
    parser.add_argument("--cpu-workers", type=count, metavar="N", help="Default: 1 without a GPU, 0 with one")


def settings(args: Namespace) -> "Settings":
    from app.cli.validation import load_settings  # `--help` can do without pydantic

    return load_settings(data_dir=args.data_dir)


def count(word: str) -> int:
    if not word.isdecimal():
        raise ArgumentTypeError(f"{word!r} is not a whole number")
    return int(word)


def _port(word: str) -> int:
    if count(word) >= 2**16:
        raise ArgumentTypeError(f"{word} is not a port")
    return int(word)
