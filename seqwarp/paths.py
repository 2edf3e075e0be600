"""Files on this host: what to call them, whether they can be read, and writing them whole."""

import os
import re
import shutil
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

from seqwarp.errors import InputError

StrPath = str | os.PathLike[str]

CHUNK_BYTES = 2**20
DRAFTS = ".seqwarp-"

_STORED = re.compile(r"[0-9a-f]{24}|[^/@]+@[^/@]+")


def names_stored(word: str) -> bool:
    """Whether it is a file's id or a reference's `name@version`. A file or folder here comes first."""
    return bool(_STORED.fullmatch(word)) and not os.path.lexists(word)


def display_names(paths: Iterable[Path]) -> dict[Path, str]:
    """What results and messages call each file: its base name, after as many folders as tell it apart."""
    tails = {path: [Path(*path.parts[-n:]) for n in range(1, len(path.parts) + 1)] for path in paths}
    uses = Counter(chain.from_iterable(tails.values()))
    return {path: as_text(next((tail for tail in own if uses[tail] == 1), path)) for path, own in tails.items()}


def as_text(path: StrPath) -> str:
    """Valid Unicode, whatever bytes the path holds."""
    return os.fsencode(path).decode(errors="replace")


def check_access(path: Path, mode: int) -> None:
    if not path.exists():
        raise InputError("no such file", str(path))
    if path.is_dir():
        raise InputError("is a directory", str(path))
    if not os.access(path, mode):
        raise InputError("permission denied", str(path))


def check_output(path: Path) -> None:
    if path.exists():
        check_access(path, os.W_OK)
    if is_replaceable(path) and not (path.parent.is_dir() and os.access(path.parent, os.W_OK)):
        raise InputError("its directory is missing or read-only", str(path))


def is_replaceable(path: Path) -> bool:
    return not path.is_symlink() and (path.is_file() or not path.exists())


def write_whole(path: Path, chunks: Iterable[bytes | memoryview]) -> None:
    """A regular file appears whole or not at all. Links, pipes and devices are written through."""
    if not is_replaceable(path):
        with path.open("wb") as stream:
            stream.writelines(chunks)
        return
    partial = path.with_name(f"{DRAFTS}{os.urandom(8).hex()}.part")
    try:
        with partial.open("xb") as stream:
            if path.exists():
                shutil.copymode(path, partial)
            stream.writelines(chunks)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def writing(paths: Sequence[Path]) -> Iterator[Callable[[int, bytes], None]]:
    """Append to files of one folder, by number. None appears until all are whole, so mates are never of two runs."""
    with TemporaryDirectory(prefix=DRAFTS, dir=paths[0].parent) as drafts:

        def append(number: int, content: bytes) -> None:
            with Path(drafts, paths[number].name).open("ab") as draft:
                draft.write(content)

        yield append
        for number, path in enumerate(paths):
            append(number, b"")
            Path(drafts, path.name).replace(path)
