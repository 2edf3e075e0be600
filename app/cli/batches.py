"""`seqwarp batches`: a server's batches."""

from argparse import ArgumentParser, Namespace

import seqwarp
from app.cli.actions import STATUSES, Actions, print_list
from app.cli.actions import main as main


def configure(parser: ArgumentParser) -> None:
    actions = Actions(parser)
    add = actions.add("list", "List batches as TSV, newest first", _list).add_argument
    add("--search", metavar="TEXT", help="Words of an id, a kind, metadata or a reference")
    add("--status", choices=STATUSES)
    actions.add_show(_find)
    actions.add("history", "List a batch's reruns as TSV, newest first", _history).add_argument("id", metavar="ID")
    actions.add_each("cancel", "Stop their jobs that have not ended", _find)
    actions.add_each("delete", "Delete batches, with their jobs", _find)


def _find(client: "seqwarp.Client", id: str) -> "seqwarp.Batch":
    return client.batch(id)


def _list(client: "seqwarp.Client", args: Namespace) -> None:
    batches = client.batches(search=args.search, status=args.status)
    print_list(batches, "id", "kind", "status", "created_at", "samples", "metadata")


def _history(client: "seqwarp.Client", args: Namespace) -> None:
    reruns = (repair | rerun for repair in client.batch(args.id).history() for rerun in repair["reruns"])
    print_list(reruns, "number", "created_at", "reason", "sample", "job", "earlier_job", "earlier_status")
