"""`seqwarp files`: the files that a server keeps."""

from argparse import ArgumentParser, Namespace

import seqwarp
from app.cli.actions import Actions, print_list
from app.cli.actions import main as main
from app.cli.paths import STDOUT, check_paths, input_path, output_path, write_output
from app.cli.remote import sources
from seqwarp.paths import display_names


def configure(parser: ArgumentParser) -> None:
    actions = Actions(parser)
    add = actions.add("upload", "Store files and print their ids, which any role takes", _upload).add_argument
    add("files", nargs="+", type=input_path, metavar="FILE", help="- is standard input")
    actions.add("list", "List files as TSV, newest first", _list)
    actions.add_show(_find)
    add = actions.add("download", "Fetch a file", _download).add_argument
    add("id", metavar="ID")
    add("-o", "--output", type=output_path, default=STDOUT, metavar="FILE", help="Default: standard output")
    actions.add_each("delete", "Delete files that no unfinished job needs", _find)


def _find(client: "seqwarp.Client", id: str) -> "seqwarp.File":
    return client.file(id)


def _upload(client: "seqwarp.Client", args: Namespace) -> None:
    check_paths(args.files)
    for file in client.upload_all(sources(args.files, display_names(args.files))):
        print(file.id)


def _list(client: "seqwarp.Client", args: Namespace) -> None:
    print_list(client.files(), "id", "name", "size", "sha256", "created_at")


def _download(client: "seqwarp.Client", args: Namespace) -> None:
    check_paths([], [args.output])
    write_output(args.output, client.file(args.id).stream())
