"""`seqwarp worker`: this host's workers alone."""

from argparse import ArgumentParser, Namespace

from app.cli import service


def configure(parser: ArgumentParser) -> None:
    service.add_data_dir(parser)
    service.add_cpu_workers(parser)
    parser.add_argument("--check", action="store_true", help="Start nothing; fail unless the pool has a sound one")


def main(args: Namespace) -> None:
    from workers.runtime.pool.supervisor import check_workers, run_workers

    if args.check:
        check_workers(service.settings(args))
    else:
        run_workers(service.settings(args), args.cpu_workers)
