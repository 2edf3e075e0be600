"""A file that jobs can take as input."""

from datetime import datetime

from pydantic import Field

from workers.store.records import Model, Project, now


class File(Model):
    id: str
    name: str
    size: int
    sha256: str
    job: str | None = None
    """The job that it was uploaded with, and will be deleted with."""
    created_at: datetime = Field(default_factory=now)


class FileRecord(File):
    project: Project
    blob: str
