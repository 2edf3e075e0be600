"""`seqwarp keys`: a server's API keys. It needs an admin's."""

from argparse import ArgumentParser, Namespace
from urllib.parse import quote

import seqwarp
from app.cli.actions import Actions, print_list
from app.cli.actions import main as main


def configure(parser: ArgumentParser) -> None:
    actions = Actions(parser)
    add = actions.add(
        "create", "Make a key and print it, which is the only time that it is shown", _create
    ).add_argument
    add("--project", help="A new name makes a new project. Default: your own")
    add("--role", choices=["read", "submit", "admin"], default="submit", help="Default: %(default)s")
    add("--name", help="Who or what will hold it")
    add = actions.add("list", "List keys as TSV, newest first", _list).add_argument
    add("--project", help="Default: all that you manage")
    add = actions.add("revoke", "Stop a key and its sessions from working", _revoke).add_argument
    add("id", help="As `list` shows it")


def _create(client: "seqwarp.Client", args: Namespace) -> None:
    wanted = {"project": args.project, "role": args.role, "name": args.name}
    print(client.request("POST", "/v1/keys", json=wanted).json()["key"])


def _list(client: "seqwarp.Client", args: Namespace) -> None:
    keys = client.items("/v1/keys", project=args.project or None)
    print_list(keys, "id", "project", "role", "name", "created_at", "revoked_at")


def _revoke(client: "seqwarp.Client", args: Namespace) -> None:
    client.request("DELETE", f"/v1/keys/{quote(args.id, safe='')}")
