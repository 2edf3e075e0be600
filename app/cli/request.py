"""The flags that `run` and `submit` derive from each kind's spec, and the job that they ask for."""

from argparse import SUPPRESS, ArgumentParser, BooleanOptionalAction, Namespace
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from app.cli.console import progress_bar, warn
from app.cli.endings import choose_format
from app.cli.files import STDOUT, check_paths, display_names, input_path, output_path, write_output
from app.cli.out_dir import add_out_dir, paths_in
from app.cli.validation import refusal
from workers.engine.contract.errors import InputError
from workers.engine.contract.job import Outcome
from workers.engine.contract.spec import Kind, Params, Role
from workers.engine.kinds import KINDS
from workers.engine.output.renderings import COMMON, Rendering, find_format, format_names
from workers.engine.output.views import View


@dataclass(frozen=True)
class Request:
    kind: Kind
    inputs: dict[str, list[Path]]
    names: dict[Path, str]
    params: Params
    rendering: Rendering
    output: Path
    summary: Path | None
    plot: Path | None
    view: View
    out_files: list[Path]
    """Where to put the files that the job gives back, if they are wanted."""

    def deliver(self, outcome: Outcome, table: Iterable[bytes], draw: Callable[[View], bytes]) -> None:
        warn(outcome.warnings)
        # A bar would tangle with rows that reach the same terminal.
        with nullcontext() if self.output == STDOUT else progress_bar(f"Writing {self.output}"):
            write_output(self.output, table)
        if self.summary:
            write_output(self.summary, [outcome.summary.model_dump_json(indent=2).encode(), b"\n"])
        if self.plot:
            write_output(self.plot, [draw(self.view)])


def kind_commands(parser: ArgumentParser, **device_flag: Any) -> Iterator[tuple[Kind, ArgumentParser]]:
    kinds = parser.add_subparsers(title="kinds", metavar="KIND", required=True)
    for kind in KINDS.values():
        command = kinds.add_parser(kind.name, help=kind.purpose, description=kind.purpose, allow_abbrev=False)
        command.set_defaults(kind=kind)
        command.add_argument("--device", **device_flag)
        yield kind, command


def add_kinds(parser: ArgumentParser, **device_flag: Any) -> None:
    for kind, command in kind_commands(parser, **device_flag):
        add_roles(command, kind.roles)
        add_params(command, kind)
        _add_outputs(command, kind)


def read_request(args: Namespace) -> Request:
    kind: Kind = args.kind
    inputs = read_roles(args, kind.roles)
    paths = [path for paths in inputs.values() for path in paths]
    outputs = args.output, args.summary, args.plot
    names = display_names(paths)
    reads, others = [names[path] for path in inputs[kind.roles[0].name]], [*filter(None, outputs)]
    out_files = paths_in(args.out_dir, reads, [*paths, *others]) if args.out_dir else []
    check_paths(paths, others)
    rendering = find_format(kind, args.table, choose_format(args.output, format_names(kind), args.format))
    if args.summary:
        choose_format(args.summary, ["json"])
    params = read_params(kind, args, rendering.wants)
    rendering.check(params)
    rendering.check_roles(inputs)
    return Request(kind, inputs, names, params, rendering, *outputs, _read_view(args), out_files)


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def add_roles(command: ArgumentParser, roles: Iterable[Role]) -> None:
    group = command.add_argument_group("inputs", "Each takes one file or several; - is standard input.")
    for role in roles:
        group.add_argument(
            _flag(role.name),
            action="extend",
            nargs="+",
            type=input_path,
            required=not role.optional,
            metavar="FILE",
            help=f"Optional. {role.description}" if role.optional else role.description,
        )


def read_roles(args: Namespace, roles: Iterable[Role]) -> dict[str, list[Path]]:
    return {role.name: paths for role in roles if (paths := getattr(args, role.name))}


def add_params(command: ArgumentParser, kind: Kind) -> None:
    """Values stay text here: pydantic converts and checks them, as it does for the API."""
    group = command.add_argument_group("parameters")
    for name, schema in kind.params.model_json_schema()["properties"].items():
        default = "" if schema.get("default") is None else f" Default: {schema['default']}."
        meaning = (schema.get("description", "") + default).replace("%", "%%")
        group.add_argument(_flag(name), default=SUPPRESS, help=meaning, **_value_style(schema))


def _value_style(schema: dict[str, Any]) -> dict[str, Any]:
    value = schema.get("anyOf", [schema])[0]
    if value["type"] == "boolean":
        return {"action": BooleanOptionalAction}
    return {"metavar": "|".join(map(str, value.get("enum", [value["type"].upper()])))}


def _add_outputs(command: ArgumentParser, kind: Kind) -> None:
    tables = "; ".join(f"{table.name}: {table.description}" for table in kind.tables)
    formats = "".join(f"; {own.name}: {own.description}" for own in kind.formats)
    add_out_dir(group := command.add_argument_group("outputs"), kind)
    add = group.add_argument
    add("-o", "--output", type=output_path, default=STDOUT, metavar="FILE", help="Default: standard output")
    add("--table", metavar="NAME", help=f"{tables}. Default: the first")
    add("--format", help=f"{', '.join(COMMON)}{formats}. Default: the suffix of -o, or else tsv")
    add("--summary", type=output_path, metavar="FILE", help="Where to write the job's summary, as JSON")
    add("--plot", type=Path, metavar="FILE", help=f"{kind.plot.description}, as .svg or .png")
    add("--plot-theme", choices=["light", "dark"], default="light", help="Default: light")
    if kind.plot.region:
        add("--plot-region", metavar="REGION", help=kind.plot.region)


def _read_view(args: Namespace) -> View:
    region = getattr(args, "plot_region", None)
    if not args.plot:
        if region is not None:
            raise InputError("--plot-region needs --plot")
        return View()
    suffix = args.plot.suffix.lower()
    if suffix not in (".svg", ".png"):
        raise InputError("a plot's name must end in .svg or .png", str(args.plot))
    return View(format=suffix[1:], theme=args.plot_theme, region=region)


def read_params(kind: Kind, args: Namespace, wanted: Iterable[str]) -> Params:
    """What the output wants is switched on, unless a flag says otherwise."""
    given = {name: value for name, value in vars(args).items() if name in kind.params.model_fields}
    try:
        return kind.params.model_validate(dict.fromkeys(wanted, True) | given)
    except ValidationError as error:
        raise refusal(error, _flag) from error
