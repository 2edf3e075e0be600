"""The flags that say what to write of a result, and where."""

import os
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from pydantic import ValidationError
from pydantic_core import to_json

from app.cli.console import progress_bar
from app.cli.paths import STDOUT, check_paths, local, output_path, write_output
from app.cli.validation import flag, refusal
from seqwarp.endings import choose_format, choose_picture
from seqwarp.paths import DRAFTS
from workers.engine.contract.errors import InputError
from workers.engine.output.queries import Query
from workers.engine.output.reads.names import output_names
from workers.engine.output.views import View


@dataclass(frozen=True)
class Outputs:
    output: Path
    table: str | None
    format: str
    query: Query
    summary: Path | None
    record: Path | None
    plot: Path | None
    view: View
    out_dir: Path | None

    @property
    def paths(self) -> list[Path]:
        return local([self.output, self.summary, self.record, self.plot])

    def write(
        self, table: Iterable[bytes | memoryview], summary: object, record: object, draw: Callable[[View], bytes]
    ) -> None:
        # A bar would tangle with rows that reach the same terminal.
        with nullcontext() if self.output == STDOUT else progress_bar(f"Writing {self.output}"):
            write_output(self.output, table)
        for path, content in (self.summary, summary), (self.record, record):
            if path:
                write_json(path, content)
        if self.plot:
            write_output(self.plot, [draw(self.view)])


def write_json(path: Path, content: object) -> None:
    write_output(path, [to_json(content, indent=2), b"\n"])


def add_outputs(
    command: ArgumentParser,
    *,
    table: str | None,
    format: str,
    summary: bool,
    plot: str | None,
    region: str | None,
    files: str | None,
) -> None:
    """Each text is a flag's help. Without one, the command lacks that flag."""
    command.set_defaults(table=None, summary=None, plot=None, plot_region=None, out_dir=None)
    add = command.add_argument_group("outputs").add_argument
    if files:
        add("--out-dir", type=Path, metavar="DIR", help=f"{files}, under their inputs' names, ending in .gz")
    add("-o", "--output", type=output_path, default=STDOUT, metavar="FILE", help="Default: standard output")
    if table:
        add("--table", metavar="NAME", help=f"{table}. Default: the first")
    add("--format", help=f"{format}. Default: by the name of -o, or else tsv")
    if summary:
        add("--summary", type=output_path, metavar="FILE", help="Where to write the job's summary, as JSON")
    about = "Where to write how the result was made, as JSON: its inputs, parameters and warnings"
    add("--record", type=output_path, metavar="FILE", help=about)
    if plot:
        add("--plot", type=Path, metavar="FILE", help=f"{plot}, as .svg or .png")
        add("--plot-theme", choices=["light", "dark"], default="light", help="Default: light")
    if region:
        add("--plot-region", metavar="REGION", help=region)

    add = command.add_argument_group("rows and columns", "They choose what is written of the table.").add_argument
    for name, metavar, action in _QUERY_FLAGS:
        add(flag(name), action=action, metavar=metavar, help=Query.model_fields[name].description)


_QUERY_FLAGS = (
    ("filter", "CONDITION", "append"),
    ("search", "TEXT", "store"),
    ("columns", "NAMES", "append"),
    ("sort", "NAMES", "append"),
    ("offset", "N", "store"),
    ("limit", "N", "store"),
)


def read_outputs(args: Namespace, formats: Sequence[str], inputs: Sequence[Path]) -> Outputs:
    check_paths(inputs, local([args.output, args.summary, args.record, args.plot]))
    if args.plot_region is not None and not args.plot:
        raise InputError("--plot-region needs --plot")
    view = (
        View(format=choose_picture(args.plot), theme=args.plot_theme, region=args.plot_region) if args.plot else View()
    )
    format = choose_format(args.output, formats, args.format)
    for path in filter(None, [args.summary, args.record]):
        choose_format(path, ["json"])
    try:
        query = Query(**{name: value for name in Query.model_fields if (value := getattr(args, name)) is not None})
    except ValidationError as error:
        raise refusal(error, flag) from error
    return Outputs(args.output, args.table, format, query, args.summary, args.record, args.plot, view, args.out_dir)


def paths_in(folder: Path, input_names: Sequence[str], spared: Iterable[Path]) -> list[Path]:
    """Of those inputs' outputs. The folder is made if need be. They may replace files, but none that are `spared`."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        TemporaryDirectory(prefix=DRAFTS, dir=folder).cleanup()
    except OSError as error:
        raise InputError(f"--out-dir cannot be written to: {error.strerror}", str(folder)) from error
    paths, taken = [folder / name for name in output_names(input_names)], {*map(os.path.realpath, spared)}
    for path in paths:
        if path.is_dir() or os.path.realpath(path) in taken:
            raise InputError("it would be replaced by the reads that are kept: choose another --out-dir", str(path))
    return paths
