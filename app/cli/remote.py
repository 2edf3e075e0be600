"""What the commands that talk to a server share: their files, the options of a submission, and a batch's outputs."""

import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from app.cli.outputs import Outputs, add_outputs, read_outputs
from app.cli.paths import STDIN, Given
from seqwarp.endings import EXPORT_FORMATS
from workers.engine.contract.errors import InputError
from workers.engine.contract.spec import Kind

if TYPE_CHECKING:
    from seqwarp.sources import Source

DEVICE_FLAG: dict[str, Any] = {
    "choices": ["auto", "gpu", "cpu"],
    "default": "auto",
    "help": "Default: a GPU, if the pool has any",
}


def sources(files: Iterable[Given], names: Mapping[Path, str]) -> list["Source"]:
    from seqwarp.sources import Local  # too slow to import for `--help`

    return [
        file if isinstance(file, str) else Local(names[file], sys.stdin.buffer if file == STDIN else file)
        for file in files
    ]


def add_options(command: ArgumentParser, metadata: bool = True) -> None:
    add = command.add_argument_group("on the server").add_argument
    if metadata:
        about = "Kept with each job, which can be found by it"
        add("--metadata", action="append", type=pair, default=[], metavar="NAME=VALUE", help=about)
    add("--callback-url", metavar="URL", help="Where the server posts a signed message at the end")
    add("--idempotency-key", metavar="KEY", help="Repeating the command under one key starts nothing new")
    add("--no-wait", action="store_true", help="Print its id as soon as it is accepted, for `seqwarp result`")


def read_options(args: Namespace, outputs: Outputs) -> dict[str, Any]:
    if args.no_wait and (outputs.out_dir or outputs.summary or outputs.plot):
        raise InputError(
            "--out-dir, --summary and --plot need the result: leave --no-wait out, or use `seqwarp result`"
        )
    options = {"callback_url": args.callback_url, "idempotency_key": args.idempotency_key}
    return options | ({"metadata": dict(args.metadata), "device": args.device} if "metadata" in args else {})


def pair(word: str) -> tuple[str, str]:
    if "=" not in word:
        raise ArgumentTypeError(f"{word!r} is not NAME=VALUE")
    return word.partition("=")[::2]


def add_batch_outputs(command: ArgumentParser, kinds: Sequence[Kind]) -> None:
    """For a batch of any of those kinds."""
    surveyed = any(kind.survey for kind in kinds)
    add_outputs(
        command,
        table="export: a row for each sample; findings: every sample's rows; matrix: who has what" * surveyed,
        format=", ".join(EXPORT_FORMATS),
        summary=False,
        plot="The matrix" * surveyed,
        region=None,
        files=next((kind.outputs for kind in kinds if kind.outputs), None),
    )


def read_batch_outputs(args: Namespace, kind: Kind, inputs: Sequence[Path]) -> Outputs:
    outputs = read_outputs(args, EXPORT_FORMATS, inputs)
    tables = ["export", *["findings", "matrix"] * bool(kind.survey)]
    if outputs.table not in (None, *tables):
        raise InputError(f"a batch of {kind.name} has no table {outputs.table!r}; choose from {', '.join(tables)}")
    if outputs.format not in EXPORT_FORMATS:
        raise InputError(f"a batch has no format {outputs.format!r}; choose from {', '.join(EXPORT_FORMATS)}")
    if outputs.format == "multiqc" and outputs.table not in (None, "export"):
        raise InputError(f"multiqc is a format of the export alone: write --table {outputs.table} as csv or tsv")
    if outputs.out_dir and not kind.outputs:
        raise InputError(f"a batch of {kind.name} gives no files back for --out-dir: write its table with -o")
    if outputs.summary:
        raise InputError("a batch has no --summary: its table has each sample's")
    if outputs.plot and not kind.survey:
        raise InputError(f"a batch of {kind.name} has no --plot: each of its jobs has one")
    return outputs
