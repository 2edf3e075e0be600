"""`--out-dir`: where the files go that a job gives back."""

import os
from argparse import _ArgumentGroup
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from app.cli.console import progress_bar
from workers.engine.contract.errors import InputError
from workers.engine.contract.spec import Kind
from workers.engine.output.reads.names import output_names

if TYPE_CHECKING:
    from app.cli.client import Client
    from workers.store.records.files import File

_DRAFTS = ".seqwarp-"


def add_out_dir(group: _ArgumentGroup, kind: Kind) -> None:
    group.set_defaults(out_dir=None)
    if kind.outputs:
        meaning = f"{kind.outputs}, under their inputs' names, ending in .gz"
        group.add_argument("--out-dir", type=Path, metavar="DIR", help=meaning)


def paths_in(folder: Path, input_names: Sequence[str], spared: Iterable[Path]) -> list[Path]:
    """Of those inputs' outputs. The folder is made if need be. They may replace files, but none that are `spared`."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        TemporaryDirectory(prefix=_DRAFTS, dir=folder).cleanup()
    except OSError as error:
        raise InputError(f"--out-dir cannot be written to: {error.strerror}", str(folder)) from error
    paths, taken = [folder / name for name in output_names(input_names)], {*map(os.path.realpath, spared)}
    for path in paths:
        if path.is_dir() or os.path.realpath(path) in taken:
            raise InputError("it would be replaced by the reads that are kept: choose another --out-dir", str(path))
    return paths


def download(client: "Client", files: Sequence["File"], paths: Sequence[Path]) -> None:
    total, done = sum(file.size for file in files), 0
    with writing(paths) as append, progress_bar(f"Writing {paths[0].parent}") as progress:
        for number, file in enumerate(files):
            for chunk in client.content(file):
                append(number, chunk)
                progress((done := done + len(chunk)) / total)


@contextmanager
def writing(paths: Sequence[Path]) -> Iterator[Callable[[int, bytes], None]]:
    """Append to files of one folder, by number. None appears until all are whole, so mates are never of two runs."""
    with TemporaryDirectory(prefix=_DRAFTS, dir=paths[0].parent) as drafts:

        def append(number: int, content: bytes) -> None:
            with Path(drafts, paths[number].name).open("ab") as draft:
                draft.write(content)

        yield append
        for path in paths:
            Path(drafts, path.name).replace(path)
