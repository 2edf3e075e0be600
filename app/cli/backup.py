"""`seqwarp backup`: a consistent copy of the store, whether or not the service is running."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from app.cli import service
from app.cli.console import CommandError


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("target", type=Path, metavar="DIR", help="A new or empty directory")
    service.add_data_dir(parser)


def main(args: Namespace) -> None:
    from workers.runtime.maintenance.backup import back_up

    jobs, contents, missing = back_up(service.settings(args), args.target)
    print(f"{args.target} has {jobs:,} jobs and {contents:,} uploaded files")
    if missing:
        raise CommandError(
            f"the data directory, and so the backup, lacks {len(missing):,} of the files that its records name, "
            f"such as {missing[0]}: run `seqwarp doctor --verify`"
        )
