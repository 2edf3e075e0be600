"""`seqwarp batch`: a job for each sample of a sheet, through a server."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from contextlib import closing
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Any

from app.cli.console import CommandError, warn
from app.cli.files import STDOUT, check_paths, display_names, output_path, write_output
from app.cli.request import add_params, add_roles, kind_commands, read_params
from app.cli.submit import DEVICE_FLAG, PROGRESS_SECONDS, following
from app.cli.validation import load_settings
from workers.engine.errors import InputError
from workers.engine.renderings import COMMON
from workers.engine.samples.folders import files_under
from workers.engine.samples.reads import Assignment, assign_files, assign_in_folder
from workers.engine.samples.sheet import MAX_SHEET_BYTES, read_sheet

if TYPE_CHECKING:
    from app.cli.client import Client
    from workers.store.records.batches import Batch

_FORMATS = (*COMMON, "multiqc")


def configure(parser: ArgumentParser) -> None:
    for kind, command in kind_commands(parser, **DEVICE_FLAG):
        samples = command.add_argument_group("samples", f"Each sample's files are one job's {kind.roles[0].name}.")
        samples.add_argument("--sheet", type=Path, metavar="FILE", help="Default: the run folder's SampleSheet.csv")
        where = samples.add_mutually_exclusive_group().add_argument
        where("--run-folder", type=Path, metavar="DIR", help="A folder that the server reads in place")
        where(
            "--files",
            action="extend",
            nargs="+",
            type=Path,
            metavar="PATH",
            help="Files or folders here, of which those that the sheet needs are uploaded. Default: the sheet's folder",
        )
        add_roles(command, kind.roles[1:])
        add_params(command, kind)

        add = command.add_argument_group("outputs").add_argument
        add("-o", "--output", type=output_path, default=STDOUT, metavar="FILE", help="Default: standard output")
        add("--format", choices=_FORMATS, help="Default: by the name of -o, or else tsv")
        add("--metadata", action="append", type=_pair, default=[], metavar="NAME=VALUE", help="For every sample")
        add("--callback-url", metavar="URL", help="Where the server posts a signed message at the end")
        add("--idempotency-key", metavar="KEY", help="Repeating the command under one key gives the same batch")
        add("--no-wait", action="store_true", help="Print the batch's id as soon as it is accepted")


def main(args: Namespace) -> None:
    from app.cli.client import Client  # too slow to import for `--help`

    if not (args.sheet or args.run_folder):
        raise InputError("give --sheet, or a --run-folder that has a SampleSheet.csv")
    with closing(Client(load_settings())) as client:
        batch = _start(client, args)
        if args.no_wait:
            print(batch.id)
            return
        with following(client, f"batch {batch.id}", f"/v1/batches/{batch.id}") as progress:
            while not batch.ended:
                batch = client.wait_for_batch(batch, PROGRESS_SECONDS)
                progress(batch.progress)
        write_output(args.output, client.export(batch, args.format or _format_of(args.output)))
    if batch.status != "succeeded":
        missing = batch.samples - batch.counts["succeeded"]
        raise CommandError(f"{missing} of {batch.samples} samples did not succeed; their rows say why")


def _pair(word: str) -> tuple[str, str]:
    if "=" not in word:
        raise ArgumentTypeError(f"{word!r} is not NAME=VALUE")
    return word.partition("=")[::2]


def _format_of(output: Path) -> str:
    suffix = output.suffix.removeprefix(".")
    return "multiqc" if output.name.endswith("_mqc.json") else suffix if suffix in _FORMATS else "tsv"


def _start(client: "Client", args: Namespace) -> "Batch":
    from app.cli.uploading import RESUMABLE_BYTES, Uploader
    from workers.store.records.files import MAX_FILES

    params = read_params(args.kind, args, ())
    shared = {role.name: getattr(args, role.name) for role in args.kind.roles[1:]}
    others = [*filter(None, [args.sheet]), *(path for paths in shared.values() for path in paths)]
    check_paths(others, [args.output])
    folder, local = (Path(), Assignment()) if args.run_folder else _assign_local_files(args.sheet, args.files)
    reads = {folder / path: str(path) for paths in local.files.values() for path in paths}
    if len(reads) > MAX_FILES:
        raise InputError(f"a batch may upload at most {MAX_FILES:,} files: split the sheet, or use --run-folder")
    check_paths([*reads], [args.output])
    names = display_names(others)
    client.check_key()
    # A repeated request must name the same ids, and only resumable uploads are found again.
    with Uploader(client, 0 if args.idempotency_key else RESUMABLE_BYTES) as uploader:
        body: dict[str, Any] = {
            "kind": args.kind.name,
            "sample_sheet": args.sheet and uploader.send(args.sheet, names[args.sheet]),
            "run_folder": args.run_folder and str(args.run_folder.absolute()),
            "inputs": {role: [uploader.send(path, names[path]) for path in paths] for role, paths in shared.items()},
            "files": [uploader.send(path, name) for path, name in reads.items()],
            "params": params.model_dump(mode="json"),
            "metadata": dict(args.metadata),
            "device": args.device,
            "callback_url": args.callback_url,
        }
        batch = client.submit_batch(body, args.idempotency_key)
    warn(dict.fromkeys(local.warnings + batch.warnings))
    return batch


def _assign_local_files(sheet_path: Path, places: list[Path] | None) -> tuple[Path, Assignment]:
    """The folder that the assignment's paths start from. Under them as names, the server assigns the files alike."""
    with sheet_path.open("rb") as file:
        sheet = read_sheet(file.read(MAX_SHEET_BYTES + 1), sheet_path.name)
    if places:
        found = (place / path for place in places for path in (files_under(place) if place.is_dir() else [""]))
        folder = Path()
        assignment = assign_files(sheet, [*map(PurePosixPath, dict.fromkeys(found))])
    else:
        folder = sheet_path.absolute().parent
        assignment = assign_in_folder(
            sheet, PurePosixPath(folder), lambda path: (folder / path).exists(), lambda: files_under(folder)
        )
    if assignment.problems:
        raise InputError("\n  ".join(["some files are missing or ambiguous:", *assignment.problems]), sheet_path.name)
    return folder, assignment
