"""`seqwarp batch`: a job for each sample of a sheet, through a server."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable, Collection, Iterator
from contextlib import closing
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Any

from app.cli.console import CommandError, progress_bar, warn
from app.cli.endings import choose_format
from app.cli.files import STDOUT, check_paths, display_names, output_path, write_output
from app.cli.out_dir import add_out_dir, download, paths_in
from app.cli.request import add_params, add_roles, kind_commands, read_params, read_roles
from app.cli.submit import DEVICE_FLAG, PROGRESS_SECONDS, following
from app.cli.validation import load_settings
from workers.engine.contract.errors import InputError
from workers.engine.input.samples.folders import files_under
from workers.engine.output.renderings import COMMON

if TYPE_CHECKING:
    from app.cli.client import Client
    from workers.engine.input.samples.reads import Assignment
    from workers.store.records.batches import PublicBatch

_FORMATS = (*COMMON, "multiqc")


def configure(parser: ArgumentParser) -> None:
    for kind, command in kind_commands(parser, **DEVICE_FLAG):
        samples = command.add_argument_group("samples", f"Each sample's files are one job's {kind.roles[0].name}.")
        samples.add_argument(
            "--sheet", type=Path, metavar="FILE", help="Default: the run folder's. MinKNOW's reads need none"
        )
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
        where(
            "--from-batch",
            metavar="ID",
            help="An earlier batch, such as of filter: its samples, with the files that it gave back. It is waited for",
        )
        add_roles(command, kind.roles[1:])
        add_params(command, kind)

        add_out_dir(outputs := command.add_argument_group("outputs"), kind)
        add = outputs.add_argument
        add("-o", "--output", type=output_path, default=STDOUT, metavar="FILE", help="Default: standard output")
        add("--format", choices=_FORMATS, help="Default: by the name of -o, or else tsv")
        command.set_defaults(table="export")
        if kind.survey:
            about = f"A row for each sample (default); every sample's rows; or a sample by {kind.survey.label} matrix"
            add("--table", choices=("export", "findings", "matrix"), default="export", help=about)
        add("--metadata", action="append", type=_pair, default=[], metavar="NAME=VALUE", help="For every sample")
        add("--callback-url", metavar="URL", help="Where the server posts a signed message at the end")
        add("--idempotency-key", metavar="KEY", help="Repeating the command under one key gives the same batch")
        add("--no-wait", action="store_true", help="Print the batch's id as soon as it is accepted")


def main(args: Namespace) -> None:
    from app.cli.client import Client  # too slow to import for `--help`

    if not (args.sheet or args.run_folder or args.files or args.from_batch):
        raise InputError("say where the samples are, with --sheet, --run-folder, --files or --from-batch")
    if args.from_batch and args.sheet:
        raise InputError("--from-batch brings its own samples: leave --sheet out")
    if args.out_dir and args.no_wait:
        raise InputError("--out-dir needs the batch to end: leave --no-wait out")
    for_multiqc = args.output.name.lower().endswith("_mqc.json")
    format = choose_format(args.output, _FORMATS, args.format or ("multiqc" if for_multiqc else None))
    if format == "multiqc" and args.table != "export":
        raise InputError(f"multiqc is a format of the export alone: write --table {args.table} as csv or tsv")
    with closing(Client(load_settings())) as client:
        batch, told, local = _start(client, args)
        if args.no_wait:
            print(batch.id)
            return
        with following(client, f"batch {batch.id}", f"/v1/batches/{batch.id}") as progress:
            batch = _wait(client, batch.id, progress)
        warn(warning for warning in batch.warnings if warning not in told)
        write_output(args.output, client.export(batch, format, args.table))
        if args.out_dir:
            _download_outputs(client, batch, args, local)
        elif args.kind.outputs:
            warn([f"without --out-dir, the reads stay on the server: go on with --from-batch {batch.id}"])
    if batch.status != "succeeded":
        missing = batch.samples - batch.counts["succeeded"] - batch.counts["no_reads"]
        raise CommandError(f"{missing} of {batch.samples} samples did not succeed; their rows say why")


def _wait(client: "Client", batch_id: str, progress: Callable[[float], None]) -> "PublicBatch":
    while not (batch := client.wait_for_batch(batch_id, PROGRESS_SECONDS)).ended:
        progress(batch.progress)
    return batch


def _download_outputs(client: "Client", batch: "PublicBatch", args: Namespace, local: list[Path]) -> None:
    """Where samples share a file's name, theirs goes before it."""
    from workers.store.records.jobs import ShownJob

    jobs = [*map(ShownJob.model_validate, client.items("/v1/jobs", {"batch": batch.id, "oldest_first": "true"}))]
    in_place = [Path(file.path) for job in jobs for files in job.inputs.values() for file in files if file.path]
    if names := [f"{job.metadata['sample']}/{file.name}" for job in jobs for file in job.outputs]:
        paths = paths_in(args.out_dir, names, [*local, *in_place, args.output])
        download(client, [file for job in jobs for file in job.outputs], paths)


def _pair(word: str) -> tuple[str, str]:
    if "=" not in word:
        raise ArgumentTypeError(f"{word!r} is not NAME=VALUE")
    return word.partition("=")[::2]


def _start(client: "Client", args: Namespace) -> tuple["PublicBatch", Collection[str], list[Path]]:
    """The batch, the warnings that have been shown, and the files here that it reads."""
    from app.cli.uploading import RESUMABLE_BYTES, Uploader
    from workers.store.records.files import MAX_FILES

    params = read_params(args.kind, args, ())
    shared = read_roles(args, args.kind.roles[1:])
    others = [*filter(None, [args.sheet]), *(path for paths in shared.values() for path in paths)]
    check_paths(others, [args.output])
    reads, warnings = {}, []
    if not (args.run_folder or args.from_batch):
        folder, local = _assign_local_files(args.sheet, args.files)
        reads = {folder / path: str(path) for paths in local.files.values() for path in paths}
        warnings = local.warnings
    if len(reads) > MAX_FILES:
        raise InputError(f"a batch may upload at most {MAX_FILES:,} files: split the sheet, or use --run-folder")
    check_paths([*reads], [args.output])
    if args.out_dir:
        paths_in(args.out_dir, [*reads.values()], [*reads, *others])
    names = display_names(others)
    client.check_key()
    if args.from_batch:
        with progress_bar(f"Waiting for batch {args.from_batch}") as progress:
            _wait(client, args.from_batch, progress)
    # A repeated request must name the same ids, and only resumable uploads are found again.
    with Uploader(client, 0 if args.idempotency_key else RESUMABLE_BYTES) as uploader:
        body: dict[str, Any] = {
            "kind": args.kind.name,
            "sample_sheet": args.sheet and uploader.send(args.sheet, names[args.sheet]),
            "run_folder": args.run_folder and str(args.run_folder.absolute()),
            "inputs": {role: [uploader.send(path, names[path]) for path in paths] for role, paths in shared.items()},
            "files": uploader.send_all(reads.items()),
            "from_batch": args.from_batch,
            "params": params.model_dump(mode="json"),
            "metadata": dict(args.metadata),
            "device": args.device,
            "callback_url": args.callback_url,
        }
        batch = client.submit_batch(body, args.idempotency_key)
    warn(told := dict.fromkeys(warnings + batch.warnings))
    return batch, told, [*reads, *others]


def _assign_local_files(sheet_path: Path | None, places: list[Path] | None) -> tuple[Path, "Assignment"]:
    """The folder that the assignment's paths start from. Under them as names, the server assigns the files alike."""
    from workers.engine.input.samples.reads import assign_files, assign_in_folder
    from workers.engine.input.samples.sheet import MAX_SHEET_BYTES, read_sheet

    sheet, folder = None, Path()
    if sheet_path:
        with sheet_path.open("rb") as file:
            sheet = read_sheet(file.read(MAX_SHEET_BYTES + 1), sheet_path.name)
    if sheet_path and not places:
        folder = sheet_path.absolute().parent
        assignment = assign_in_folder(
            sheet,
            PurePosixPath(folder),
            lambda path: (folder / path).is_file(),
            lambda path: files_under(folder / path),
        )
    else:
        assignment = assign_files(sheet, [*map(PurePosixPath, dict.fromkeys(_files_in(places or [])))])
    if assignment.problems:
        cause = "\n  ".join(["some files are missing or ambiguous:", *assignment.problems])
        raise InputError(cause, sheet_path.name if sheet_path else None)
    return folder, assignment


def _files_in(places: list[Path]) -> Iterator[Path]:
    for place in places:
        if not place.exists():
            raise InputError("no such file or folder", str(place))
        yield from (place / path for path in files_under(place)) if place.is_dir() else [place]
