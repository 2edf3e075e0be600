"""`seqwarp batch`: a job for each sample of a sheet, through a server."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

from app.cli.connecting import connect
from app.cli.console import warn
from app.cli.delivery import follow
from app.cli.outputs import paths_in
from app.cli.paths import check_paths, given_file, local
from app.cli.remote import DEVICE_FLAG, add_batch_outputs, add_options, read_batch_outputs, read_options, sources
from app.cli.request import add_params, add_roles, kind_commands, read_params, read_roles
from seqwarp.paths import as_text, display_names
from workers.engine.contract.errors import InputError
from workers.engine.input.samples.folders import files_under

if TYPE_CHECKING:
    from workers.engine.input.samples.reads import Assignment


def configure(parser: ArgumentParser) -> None:
    for kind, command in kind_commands(parser, **DEVICE_FLAG):
        samples = command.add_argument_group("samples", f"Each sample's files are one job's {kind.roles[0].name}.")
        samples.add_argument(
            "--sheet",
            type=given_file,
            metavar="FILE",
            help="Default: the run folder's. MinKNOW's reads and assemblies need none",
        )
        where = samples.add_mutually_exclusive_group().add_argument
        where("--run-folder", type=Path, metavar="DIR", help="A folder that the server reads in place")
        where(
            "--files",
            action="extend",
            nargs="+",
            type=given_file,
            default=[],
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
        add_batch_outputs(command, [kind])
        add_options(command)


def main(args: Namespace) -> None:
    if not (args.sheet or args.run_folder or args.files or args.from_batch):
        raise InputError("say where the samples are, with --sheet, --run-folder, --files or --from-batch")
    if args.from_batch and args.sheet:
        raise InputError("--from-batch brings its own samples: leave --sheet out")
    roles = read_roles(args, args.kind.roles[1:])
    names = display_names(others := local([args.sheet], *roles.values()))
    outputs = read_batch_outputs(args, args.kind, others)
    arguments = read_options(args, outputs) | read_params(args.kind, args, ()).model_dump(mode="json")
    reads, stored, warnings = _find_reads(args)
    check_paths([*reads], outputs.paths)
    if args.out_dir:
        paths_in(args.out_dir, [*reads.values()], [*reads, *others])
    arguments |= {role: sources(files, names) for role, files in roles.items()}
    with connect() as client:
        batch = client.submit_batch(
            args.kind.name,
            sample_sheet=args.sheet and sources([args.sheet], names)[0],
            files=sources([*reads, *stored], reads),
            run_folder=args.run_folder,
            from_batch=args.from_batch,
            **arguments,
        )
        warn(warning for warning in warnings if warning not in batch.warnings)
        follow(batch, args, outputs, [*reads, *others])
    if args.kind.outputs and not (args.out_dir or args.no_wait):
        warn([f"without --out-dir, the reads stay on the server: go on with --from-batch {batch.id}"])


def _find_reads(args: Namespace) -> tuple[dict[Path, str], list[str], list[str]]:
    """Those to upload, with their names; those that the server has; and what looked odd."""
    from workers.store.records.files import MAX_FILES

    places, stored = local(args.files), [each for each in args.files if isinstance(each, str)]
    if args.run_folder or args.from_batch:
        return {}, [], []
    if stored or isinstance(args.sheet, str):  # only the server knows all that the sheet needs
        if any(place.is_dir() for place in places):
            raise InputError("beside a stored sheet or stored files, --files takes no folder: name each file")
        return {place: as_text(place) for place in places}, stored, []
    folder, found = _assign_local_files(args.sheet, places)
    reads = {folder / path: as_text(path) for paths in found.files.values() for path in paths}
    if len(reads) > MAX_FILES:
        raise InputError(f"a batch may upload at most {MAX_FILES:,} files: split the sheet, or use --run-folder")
    return reads, [], found.warnings


def _assign_local_files(sheet_path: Path | None, places: list[Path]) -> tuple[Path, "Assignment"]:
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
        assignment = assign_files(sheet, [*map(PurePosixPath, dict.fromkeys(_files_in(places)))])
    if assignment.problems:
        cause = "\n  ".join(["some files are missing or ambiguous:", *assignment.problems])
        raise InputError(cause, sheet_path.name if sheet_path else None)
    return folder, assignment


def _files_in(places: list[Path]) -> Iterator[Path]:
    for place in places:
        if not place.exists():
            raise InputError("no such file or folder", str(place))
        yield from (place / path for path in files_under(place)) if place.is_dir() else [place]
