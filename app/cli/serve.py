"""`seqwarp serve`: the whole service on one host."""

from argparse import ArgumentParser, Namespace

from app.api.http.heap import share_heap
from app.cli import service
from workers.startup import importing


def configure(parser: ArgumentParser) -> None:
    service.add_address(parser)
    service.add_data_dir(parser)
    service.add_cpu_workers(parser)


def main(args: Namespace) -> None:
    with importing():
        share_heap()
        from app.api.serving import serve

    serve(service.settings(args), args.host, args.port, args.cpu_workers)
