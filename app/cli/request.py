"""The flags that `run` and `submit` derive from each kind's spec, and the job that they ask for."""

from argparse import SUPPRESS, ArgumentParser, BooleanOptionalAction, Namespace
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from app.cli.outputs import Outputs, add_outputs, paths_in, read_outputs
from app.cli.paths import Given, given_file, local
from app.cli.validation import flag, refusal
from seqwarp.paths import display_names
from workers.engine.contract.spec import Kind, Params, Role
from workers.engine.kinds import KINDS
from workers.engine.output.renderings import COMMON, Rendering, find_format, format_names


@dataclass(frozen=True)
class Request:
    kind: Kind
    inputs: dict[str, list[Given]]
    names: dict[Path, str]
    """Of the inputs that are on this host."""
    params: Params
    rendering: Rendering
    outputs: Outputs


def kind_commands(parser: ArgumentParser, **device_flag: Any) -> Iterator[tuple[Kind, ArgumentParser]]:
    """Only the kind that the command line names, if it names one: the others' specs would be slow to load."""
    kinds, named = parser.add_subparsers(title="kinds", metavar="KIND", required=True), parser.get_default("next_word")
    for kind in [KINDS[named]] if named in KINDS else KINDS.values():
        command = kinds.add_parser(kind.name, help=kind.purpose, description=kind.purpose, allow_abbrev=False)
        command.set_defaults(kind=kind)
        command.add_argument("--device", **device_flag)
        yield kind, command


def job_commands(parser: ArgumentParser, **device_flag: Any) -> list[ArgumentParser]:
    commands = []
    for kind, command in kind_commands(parser, **device_flag):
        add_roles(command, kind.roles)
        add_params(command, kind)
        add_outputs(
            command,
            table="; ".join(f"{table.name}: {table.description}" for table in kind.tables),
            format="; ".join([", ".join(COMMON), *(f"{own.name}: {own.description}" for own in kind.formats)]),
            summary=True,
            plot=kind.plot.description,
            region=kind.plot.region,
            files=kind.outputs,
        )
        commands.append(command)
    return commands


def read_request(args: Namespace) -> Request:
    kind: Kind = args.kind
    inputs = read_roles(args, kind.roles)
    names = display_names(paths := local(*inputs.values()))
    outputs = read_outputs(args, format_names(kind), paths)
    if outputs.out_dir:
        reads = [names[path] for path in local(inputs[kind.roles[0].name])]
        paths_in(outputs.out_dir, reads, [*paths, *outputs.paths])
    rendering = find_format(kind, outputs.table, outputs.format)
    params = read_params(kind, args, rendering.wants)
    rendering.check(params)
    rendering.check_roles(inputs)
    rendering.check_query(outputs.query)
    return Request(kind, inputs, names, params, rendering, outputs)


def add_roles(command: ArgumentParser, roles: Iterable[Role]) -> None:
    about = "Each takes one or several: a path, - for standard input, or a server's NAME@VERSION or file's id."
    group = command.add_argument_group("inputs", about)
    for role in roles:
        group.add_argument(
            flag(role.name),
            action="extend",
            nargs="+",
            type=given_file,
            required=not role.optional,
            metavar="FILE",
            help=f"Optional. {role.description}" if role.optional else role.description,
        )


def read_roles(args: Namespace, roles: Iterable[Role]) -> dict[str, list[Given]]:
    return {role.name: paths for role in roles if (paths := getattr(args, role.name))}


def add_params(command: ArgumentParser, kind: Kind) -> None:
    """Values stay text here: pydantic converts and checks them, as it does for the API."""
    group = command.add_argument_group("parameters")
    for name, schema in kind.params.model_json_schema()["properties"].items():
        default = "" if schema.get("default") is None else f" Default: {schema['default']}."
        meaning = (schema.get("description", "") + default).replace("%", "%%")
        group.add_argument(flag(name), default=SUPPRESS, help=meaning, **_value_style(schema))


def _value_style(schema: dict[str, Any]) -> dict[str, Any]:
    value = schema.get("anyOf", [schema])[0]
    if value["type"] == "boolean":
        return {"action": BooleanOptionalAction}
    return {"metavar": "|".join(map(str, value.get("enum", [value["type"].upper()])))}


def read_params(kind: Kind, args: Namespace, wanted: Iterable[str]) -> Params:
    """What the output wants is switched on, unless a flag says otherwise."""
    given = {name: value for name, value in vars(args).items() if name in kind.params.model_fields}
    try:
        return kind.params.model_validate(dict.fromkeys(wanted, True) | given)
    except ValidationError as error:
        raise refusal(error, flag) from error
