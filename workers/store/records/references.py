"""Files under a `name@version` that never changes its meaning."""

import re
from datetime import datetime

from pydantic import Field, computed_field

from workers.store.records import Model, Project, new_id, now
from workers.store.records.files import File

WORD = re.compile("[A-Za-z0-9][A-Za-z0-9._-]{0,63}")
"""A name, or a version."""
LABEL = re.compile(f"{WORD.pattern}@{WORD.pattern}")


class Reference(Model):
    id: str = Field(default_factory=new_id)
    name: str
    version: str
    description: str
    shared: bool
    """Whether every project may use it."""
    size: int
    """Of all its files."""
    file_count: int
    created_at: datetime = Field(default_factory=now)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def label(self) -> str:
        """`name@version`, which a request takes in place of a file's id."""
        return f"{self.name}@{self.version}"


class ShownReference(Reference):
    files: list[File]


class ReferenceRecord(Reference):
    project: Project
    """The one that published it, and holds its content."""
    content: str
    """A digest of its files' names and digests, in order."""
    deleted: bool = False
    """The record stays, so that its label is never given to other files."""
