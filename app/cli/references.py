"""`seqwarp references`: a server's named references."""

from argparse import ArgumentParser, Namespace

import seqwarp
from app.cli.actions import Actions, print_list
from app.cli.actions import main as main
from app.cli.paths import check_paths, given_file, local
from app.cli.remote import sources
from seqwarp.paths import display_names

_LABEL = "NAME@VERSION"


def configure(parser: ArgumentParser) -> None:
    actions = Actions(parser)
    add = actions.add("publish", "Keep files under a name that never changes its meaning", _publish).add_argument
    add("label", metavar=_LABEL)
    add("files", nargs="+", type=given_file, metavar="FILE", help="A file here, or a stored file's id")
    add("--description", default="", metavar="TEXT", help="What it is, and where it came from")
    add("--shared", action="store_true", help="With every project. Default: with your own alone")
    add = actions.add("list", "List references as TSV, newest first", _list).add_argument
    add("name", nargs="?", metavar="NAME", help="Only this one's versions")
    actions.add_show(_find, _LABEL)
    actions.add_each("share", "Let every project use them", _find, _LABEL)
    actions.add_each("delete", "Delete references that no unfinished job needs", _find, _LABEL)


def _find(client: "seqwarp.Client", label: str) -> "seqwarp.Reference":
    return client.reference(label)


def _publish(client: "seqwarp.Client", args: Namespace) -> None:
    check_paths(paths := local(args.files))
    files = sources(args.files, display_names(paths))
    print(client.publish(args.label, files, description=args.description, shared=args.shared).label)


def _list(client: "seqwarp.Client", args: Namespace) -> None:
    print_list(client.references(args.name), "label", "shared", "file_count", "size", "created_at", "description")
