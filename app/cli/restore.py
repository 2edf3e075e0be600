"""`seqwarp restore`: a new data directory from a backup."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from app.cli import service


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("source", type=Path, metavar="DIR", help="What `seqwarp backup` made")
    service.add_data_dir(parser)


def main(args: Namespace) -> None:
    from workers.runtime.maintenance.backup import restore

    settings = service.settings(args)
    restore(settings, args.source)
    print(f"{settings.data_dir} is ready: start the service on it")
