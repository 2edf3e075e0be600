"""The files that a command reads and writes."""

import os
import shutil
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from itertools import chain
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import BinaryIO

from workers.engine.contract.errors import InputError
from workers.engine.contract.job import Input

STDIN, STDOUT = Path("/dev/stdin"), Path("/dev/stdout")
CHUNK_BYTES = 2**20


def input_path(word: str) -> Path:
    return STDIN if word == "-" else Path(word)


def output_path(word: str) -> Path:
    return STDOUT if word == "-" else Path(word)


def display_names(paths: Iterable[Path]) -> dict[Path, str]:
    """What results and messages call each file: its base name, after as many folders as tell it apart.

    Each is valid Unicode, whatever bytes its path holds.
    """
    tails = {path: [Path(*path.parts[-n:]) for n in range(1, len(path.parts) + 1)] for path in paths}
    uses = Counter(chain.from_iterable(tails.values()))
    shortest = {path: next((tail for tail in own if uses[tail] == 1), path) for path, own in tails.items()}
    return {path: os.fsencode(tail).decode(errors="replace") for path, tail in shortest.items()}


def check_paths(inputs: Sequence[Path], outputs: Sequence[Path] = ()) -> None:
    """Refuse now what would fail, or destroy an input, after a long job."""
    for path in inputs:
        if path != STDIN:
            _check_access(path, os.R_OK)
        if not is_regular(path) and inputs.count(path) > 1:
            raise InputError("a pipe can be read only once", str(path))
    for number, path in enumerate(outputs):
        if path.exists():
            _check_access(path, os.W_OK)
        if _is_replaceable(path) and not (path.parent.is_dir() and os.access(path.parent, os.W_OK)):
            raise InputError("its directory is missing or read-only", str(path))
        if path.is_file() and any(map(path.samefile, inputs)):
            raise InputError("is both an input and an output", str(path))
        if _is_replaceable(path) and path.resolve() in map(Path.resolve, outputs[:number]):
            raise InputError("is named for two outputs", str(path))


def open_input(path: Path) -> AbstractContextManager[BinaryIO]:
    return nullcontext(sys.stdin.buffer) if path == STDIN else path.open("rb")


@contextmanager
def engine_input(path: Path, name: str) -> Iterator[Input]:
    """The engine reads a file at several places at once, so a pipe goes to a temporary file first."""
    if is_regular(path):
        yield Input(name, path)
        return
    with open_input(path) as pipe, NamedTemporaryFile(prefix="seqwarp-") as spool:
        shutil.copyfileobj(pipe, spool, CHUNK_BYTES)
        spool.flush()
        yield Input(name, Path(spool.name))


def write_output(path: Path, chunks: Iterable[bytes]) -> None:
    """A regular file appears whole or not at all. Links, pipes and devices are written through."""
    if not _is_replaceable(path):
        with nullcontext(sys.stdout.buffer) if path == STDOUT else path.open("wb") as stream:
            stream.writelines(chunks)
        return
    partial = path.with_name(f".seqwarp-{os.urandom(8).hex()}.part")
    try:
        with partial.open("xb") as stream:
            if path.exists():
                shutil.copymode(path, partial)
            stream.writelines(chunks)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def is_regular(path: Path) -> bool:
    return path != STDIN and path.is_file()


def _is_replaceable(path: Path) -> bool:
    return path != STDOUT and not path.is_symlink() and (path.is_file() or not path.exists())


def _check_access(path: Path, mode: int) -> None:
    if not path.exists():
        raise InputError("no such file", str(path))
    if path.is_dir():
        raise InputError("is a directory", str(path))
    if path != STDOUT and not os.access(path, mode):
        raise InputError("permission denied", str(path))
