"""`seqwarp keys`: a server's API keys. It needs an admin's."""

from argparse import ArgumentParser, Namespace
from contextlib import closing
from typing import TYPE_CHECKING
from urllib.parse import quote

from app.cli.validation import load_settings

if TYPE_CHECKING:
    from app.cli.client import Client

_COLUMNS = ("id", "project", "role", "name", "created_at", "revoked_at")


def configure(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(title="actions", metavar="ACTION", required=True)

    create = actions.add_parser("create", help="Make a key and print it, which is the only time that it is shown")
    create.add_argument("--project", help="A new name makes a new project. Default: your own")
    create.add_argument("--role", choices=["read", "submit", "admin"], default="submit", help="Default: %(default)s")
    create.add_argument("--name", help="Who or what will hold it")
    create.set_defaults(act=_create)

    listing = actions.add_parser("list", help="List keys as TSV, newest first")
    listing.add_argument("--project", help="Default: all that you manage")
    listing.set_defaults(act=_list)

    revoke = actions.add_parser("revoke", help="Stop a key and its sessions from working")
    revoke.add_argument("id", help="As `list` shows it")
    revoke.set_defaults(act=_revoke)


def main(args: Namespace) -> None:
    from app.cli.client import Client  # too slow to import for `--help`

    with closing(Client(load_settings())) as client:
        args.act(client, args)


def _create(client: "Client", args: Namespace) -> None:
    wanted = {"project": args.project, "role": args.role, "name": args.name}
    print(client.request("POST", "/v1/keys", json=wanted).json()["key"])


def _list(client: "Client", args: Namespace) -> None:
    keys = list(client.items("/v1/keys", {"project": args.project} if args.project else {}))
    print(*_COLUMNS, sep="\t")
    for key in keys:
        print(*(key[column] or "" for column in _COLUMNS), sep="\t")


def _revoke(client: "Client", args: Namespace) -> None:
    client.request("DELETE", f"/v1/keys/{quote(args.id, safe='')}")
