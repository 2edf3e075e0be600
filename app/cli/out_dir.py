"""`--out-dir`: where the files go that a job gives back."""

from argparse import _ArgumentGroup
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from workers.engine.contract.errors import InputError
from workers.engine.contract.spec import Kind
from workers.engine.output.reads.names import output_names


def add_out_dir(group: _ArgumentGroup, kind: Kind) -> None:
    group.set_defaults(out_dir=None)
    if kind.outputs:
        meaning = f"{kind.outputs}, under their inputs' names, ending in .gz"
        group.add_argument("--out-dir", type=Path, metavar="DIR", help=meaning)


def paths_in(folder: Path, input_names: Sequence[str]) -> list[Path]:
    """Of those inputs' outputs. The folder is made if need be."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"--out-dir cannot be a folder here: {error.strerror}", str(folder)) from error
    return [folder / name for name in output_names(input_names)]


@contextmanager
def writing(paths: Sequence[Path]) -> Iterator[Callable[[int, bytes], None]]:
    """Append to files of one folder, by number. None appears until all are whole, so mates are never of two runs."""
    with TemporaryDirectory(prefix=".seqwarp-", dir=paths[0].parent) as drafts:

        def append(number: int, content: bytes) -> None:
            with Path(drafts, paths[number].name).open("ab") as draft:
                draft.write(content)

        yield append
        for path in paths:
            Path(drafts, path.name).replace(path)
