"""`seqwarp api`: the API alone."""

from argparse import ArgumentParser, Namespace

from app.api.http.heap import share_heap
from app.cli import service


def configure(parser: ArgumentParser) -> None:
    service.add_address(parser)
    service.add_data_dir(parser)


def main(args: Namespace) -> None:
    share_heap()
    from app.api.serving import run_api

    run_api(service.settings(args), args.host, args.port)
