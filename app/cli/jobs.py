"""`seqwarp jobs`: a server's jobs."""

from argparse import ArgumentParser, Namespace
from itertools import islice

import seqwarp
from app.cli.actions import STATUSES, Actions, print_list
from app.cli.actions import main as main
from app.cli.remote import pair
from app.cli.service import count


def configure(parser: ArgumentParser) -> None:
    actions = Actions(parser)
    add = actions.add("list", "List jobs as TSV, newest first", _list).add_argument
    add("--search", metavar="TEXT", help="Words of a sample, a name, a file's name or an id")
    add("--status", choices=STATUSES)
    add("--kind")
    add("--metadata", action="append", type=pair, default=[], metavar="NAME=VALUE")
    add("--limit", type=count, default=100, metavar="N", help="Default: %(default)s")
    actions.add_show(_find)
    actions.add_each("cancel", "Stop jobs that are queued or running", _find)
    actions.add_each("delete", "Delete jobs, with their tables and the files that they gave back", _find)


def _find(client: "seqwarp.Client", id: str) -> "seqwarp.Job":
    return client.job(id)


def _list(client: "seqwarp.Client", args: Namespace) -> None:
    jobs = client.jobs(search=args.search, status=args.status, kind=args.kind, metadata=dict(args.metadata))
    rows = (job.model_dump(mode="json") | {"file": job.input_files[0].name} for job in islice(jobs, args.limit))
    print_list(rows, "id", "kind", "status", "created_at", "file", "batch", "metadata")
