"""`seqwarp doctor`: what keeps this host from working."""

from argparse import ArgumentParser, Namespace

from app.cli import service
from app.cli.console import CommandError


def configure(parser: ArgumentParser) -> None:
    service.add_data_dir(parser)
    parser.add_argument("--verify", action="store_true", help="Also read and check every stored file and table")


def main(args: Namespace) -> None:
    from workers.runtime.logs import configure_logging
    from workers.runtime.maintenance.doctor import examine

    settings, faulty = service.settings(args), []
    configure_logging(settings.log_level)  # which says when kernels are being compiled
    for verdict, subject, detail in examine(settings, args.verify):
        print(f"{verdict:<8}{subject}: {detail}", flush=True)
        if verdict == "FAULT" and subject not in faulty:
            faulty.append(subject)
    if faulty:
        raise CommandError(f"this host has faults: {', '.join(faulty)}")
