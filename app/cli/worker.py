"""`seqwarp worker`: this host's workers alone."""

from argparse import ArgumentParser, Namespace

from app.cli import service


def configure(parser: ArgumentParser) -> None:
    service.add_data_dir(parser)
    service.add_cpu_workers(parser)


def main(args: Namespace) -> None:
    from workers.runtime.supervisor import run_workers

    with service.service_settings(args) as settings:
        run_workers(settings, args.cpu_workers)
