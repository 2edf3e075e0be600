"""Commands made of small actions on what a server keeps, such as `seqwarp jobs list`."""

import re
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any

import seqwarp
from app.cli.connecting import connect

if TYPE_CHECKING:
    from seqwarp.resource import Resource

Action = Callable[["seqwarp.Client", Namespace], object]
Finder = Callable[["seqwarp.Client", str], Any]

STATUSES = ["queued", "running", "succeeded", "failed", "cancelled"]


class Actions:
    def __init__(self, parser: ArgumentParser) -> None:
        self._actions = parser.add_subparsers(title="actions", metavar="ACTION", required=True)

    def add(self, name: str, purpose: str, act: Action) -> ArgumentParser:
        action = self._actions.add_parser(name, help=purpose, description=purpose, allow_abbrev=False)
        action.set_defaults(act=act)
        return action

    def add_each(self, name: str, purpose: str, find: Finder, metavar: str = "ID") -> None:
        """An action that calls the method `name` of each thing that is named. A wrong name stops it before any."""

        def act(client: "seqwarp.Client", args: Namespace) -> None:
            for thing in [find(client, word) for word in dict.fromkeys(args.names)]:
                getattr(thing, name)()

        self.add(name, purpose, act).add_argument("names", nargs="+", metavar=metavar)

    def add_show(self, find: Finder, metavar: str = "ID") -> None:
        def act(client: "seqwarp.Client", args: Namespace) -> None:
            print(find(client, args.name).model_dump_json(indent=2))

        self.add("show", "Print one as JSON", act).add_argument("name", metavar=metavar)


def main(args: Namespace) -> None:
    with connect() as client:
        args.act(client, args)


def print_list(things: Iterable["Resource | Mapping[str, object]"], *columns: str) -> None:
    """As TSV. A wrong request prints nothing."""
    rows = [thing if isinstance(thing, Mapping) else thing.model_dump(mode="json") for thing in things]
    print(*columns, sep="\t")
    for row in rows:
        print(*(_cell(row[column]) for column in columns), sep="\t")


def _cell(value: object) -> str:
    if isinstance(value, dict):
        value = " ".join(f"{name}={each}" for name, each in value.items())
    return "" if value is None else re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", str(value))
