"""The files that a command reads and writes."""

import os
import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from tempfile import NamedTemporaryFile

from seqwarp.paths import CHUNK_BYTES, check_access, check_output, is_replaceable, names_stored, write_whole
from workers.engine.contract.errors import InputError
from workers.engine.contract.job import Input

STDIN, STDOUT = Path("/dev/stdin"), Path("/dev/stdout")

Given = Path | str
"""A file here, or else the server's name for a stored file or a reference."""


def input_path(word: str) -> Path:
    return STDIN if word == "-" else Path(word)


def output_path(word: str) -> Path:
    return STDOUT if word == "-" else Path(word)


def given_file(word: str) -> Given:
    return word if names_stored(word) else input_path(word)


def local(*groups: Iterable[Given | None]) -> list[Path]:
    return [each for group in groups for each in group if isinstance(each, Path)]


def check_paths(inputs: Sequence[Path], outputs: Sequence[Path] = ()) -> None:
    """Refuse now what would fail, or destroy an input, after a long job."""
    for path in inputs:
        if path != STDIN:
            check_access(path, os.R_OK)
        if not _is_regular(path) and inputs.count(path) > 1:
            raise InputError("a pipe can be read only once", str(path))
    for number, path in enumerate(outputs):
        if path.is_file() and any(map(path.samefile, inputs)):
            raise InputError("is both an input and an output", str(path))
        if path != STDOUT:
            check_output(path)
            if is_replaceable(path) and path.resolve() in map(Path.resolve, outputs[:number]):
                raise InputError("is named for two outputs", str(path))


@contextmanager
def engine_input(path: Path, name: str) -> Iterator[Input]:
    """The engine reads a file at several places at once, so a pipe goes to a temporary file first."""
    if _is_regular(path):
        yield Input(name, path)
        return
    opened = nullcontext(sys.stdin.buffer) if path == STDIN else path.open("rb")
    with opened as pipe, NamedTemporaryFile(prefix="seqwarp-") as spool:
        shutil.copyfileobj(pipe, spool, CHUNK_BYTES)
        spool.flush()
        yield Input(name, Path(spool.name))


def write_output(path: Path, chunks: Iterable[bytes | memoryview]) -> None:
    if path == STDOUT:
        sys.stdout.buffer.writelines(chunks)
    else:
        write_whole(path, chunks)


def _is_regular(path: Path) -> bool:
    return path != STDIN and path.is_file()
