"""A file that jobs can take as input."""

import os
import unicodedata
from datetime import datetime
from pathlib import Path
from typing import BinaryIO, NamedTuple

from pydantic import Field

from workers.store.errors import InvalidRequestError
from workers.store.records import Model, Project, now

MAX_NAME = 255
MAX_FILES = 4096
"""In one request."""


def check_name(name: str) -> str:
    """Names end up in cells of TSV, which has no quoting."""
    if not 0 < len(name) <= MAX_NAME or any(unicodedata.category(letter) in ("Cc", "Cs") for letter in name):
        raise InvalidRequestError(f"a file's name must be 1 to {MAX_NAME} characters, with no control codes")
    return name


class Stamp(NamedTuple):
    """What every host that mounts a file sees alike, and any write changes."""

    size: int
    modified_ns: int
    changed_ns: int

    @classmethod
    def of(cls, file: Path | BinaryIO) -> "Stamp":
        status = file.stat() if isinstance(file, Path) else os.fstat(file.fileno())
        return cls(status.st_size, status.st_mtime_ns, status.st_ctime_ns)

    def may_hold_same(self, other: "Stamp") -> bool:
        """chmod, chown and backup programs move the change time alone. So does a write that is covered up."""
        return (self.size, self.modified_ns) == (other.size, other.modified_ns)


class File(Model):
    id: str
    name: str
    size: int
    sha256: str | None
    """Null for a batch's sheet or reads in place, until a job has read it and succeeded."""
    path: str | None = None
    """Where it is, if it was registered in place."""
    job: str | None = None
    """The job that it was uploaded with, or that gave it back, and will be deleted with."""
    batch: str | None = None
    """The batch that it came with, and will be deleted with."""
    reference: str | None = None
    """The `name@version` that it is a file of."""
    output: bool = False
    """Whether a job gave it back."""
    created_at: datetime = Field(default_factory=now)


class FileRecord(File):
    project: Project
    shared: bool = False
    """It is of a reference that every project may use."""
    blob: str | None = None
    stamp: Stamp | None = None
    """An uploaded file has a blob, and one in place a stamp."""
    ends: str | None = None
    """A digest of its first and last bytes, if it was registered without one of them all."""
    upload_metadata: str | None = None
    """If it came by resumable upload."""


class PartialFile(Model):
    """A resumable upload that has not ended."""

    id: str
    project: Project
    name: str
    length: int
    metadata: str
    """Upload-Metadata, as it was sent."""
    offset: int = 0
    """Bytes that are safely on disk."""
    writer: str | None = None
    """Names the one request that may add to it."""
