"""Files that stay where they are, under a project's import directories."""

import hashlib
import os
import re
import stat
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from io import BufferedReader
from pathlib import Path, PurePosixPath
from typing import BinaryIO

from workers.engine.input.samples.folders import files_under
from workers.store.errors import InvalidRequestError
from workers.store.records import new_id
from workers.store.records.files import Stamp, check_name

_LOOK_IN = getattr(os, "O_PATH", os.O_RDONLY) | os.O_DIRECTORY | os.O_NOFOLLOW
_END_BYTES = 2**14
_UNUSABLE = re.compile("[\0\ud800-\udfff]")


def open_without_links(path: Path) -> BufferedReader:
    """Open a path that was resolved earlier. Each step refuses a link, so none can have been swapped in since."""
    folder = os.open(path.root, _LOOK_IN)
    try:
        for name in path.parts[1:-1]:
            parent, folder = folder, os.open(name, _LOOK_IN, dir_fd=folder)
            os.close(parent)
        if not stat.S_ISREG(os.stat(path.name, dir_fd=folder, follow_symlinks=False).st_mode):
            raise OSError(0, "Not a regular file")
        return os.fdopen(os.open(path.name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder), "rb")
    finally:
        os.close(folder)


def digest_ends(file: BinaryIO, size: int) -> str:
    """Cheap for a file of any size, and a compressed one ends in a checksum."""
    ends = (os.pread(file.fileno(), _END_BYTES, start) for start in (0, max(size - _END_BYTES, 0)))
    return hashlib.sha256(b"".join(ends)).hexdigest()[:16]


@dataclass(frozen=True)
class InPlace:
    """A file as it was found."""

    name: str
    path: Path
    stamp: Stamp
    sha256: str | None = None
    ends: str | None = None
    id: str = field(default_factory=new_id)


class Imports:
    """One project's view of the server's file system."""

    def __init__(self, folders: Sequence[Path], data_dir: Path) -> None:
        self._roots = [Path(os.path.realpath(folder)) for folder in folders]
        self._data_dir = data_dir.resolve()

    def resolve(self, path: str) -> Path:
        """The path without links or `..`. The refusal of one that leads outside does not tell what is there."""
        if not self._roots:
            raise InvalidRequestError(
                "this project has no import directories: SEQWARP_IMPORT_DIRS sets the first project's, "
                "and PUT /v1/projects/{project} another's"
            )
        if path.startswith("/") and not _UNUSABLE.search(path):
            real = Path(os.path.realpath(path))
            inside = any(map(real.is_relative_to, self._roots)) and not real.is_relative_to(self._data_dir)
            if inside and not _UNUSABLE.search(str(real)):
                return real
        roots = ", ".join(map(str, self._roots))
        raise InvalidRequestError(f"{path!r} does not lead into the project's import directories ({roots})")

    def file(self, path: str, name: str | None = None, *, digest: bool) -> InPlace:
        real = self.resolve(path)
        try:
            with open_without_links(real) as file:
                found = InPlace(check_name(name or Path(path).name), real, Stamp.of(file))
                if digest:
                    found = replace(found, sha256=hashlib.file_digest(file, "sha256").hexdigest())
                else:
                    found = replace(found, ends=digest_ends(file, found.stamp.size))
                if Stamp.of(file) != found.stamp:
                    raise InvalidRequestError(f"{path!r} is still being written")
                return found
        except OSError as error:
            raise InvalidRequestError(f"cannot read {path!r}: {error.strerror}") from error

    def lacks_file(self, path: str) -> bool:
        """Only of a path that leads inside. If it can't be told, `file` gives the cause."""
        try:
            return not stat.S_ISREG(self.resolve(path).stat().st_mode)
        except (FileNotFoundError, NotADirectoryError):
            return True
        except (OSError, InvalidRequestError):
            return False

    def check_folder(self, folder: str) -> None:
        if not os.path.isdir(self.resolve(folder)):  # noqa: PTH112, as Path.is_dir raises for a name that is too long
            raise InvalidRequestError(f"there is no folder {folder!r}")

    def walk(self, folder: str) -> Iterator[PurePosixPath]:
        """The files under a folder, relative to it."""
        found = files_under(self.resolve(folder), leaving_out=self._data_dir)
        return (path for path in found if not _UNUSABLE.search(str(path)))
