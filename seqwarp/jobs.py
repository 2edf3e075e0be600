"""A job, and what it made."""

from datetime import datetime
from pathlib import Path
from typing import Any, Self, Unpack

from pydantic import Field

from seqwarp.errors import InputError, JobError
from seqwarp.files import File, save_together
from seqwarp.paths import StrPath
from seqwarp.resource import Record
from seqwarp.tables import Query, Table, as_params
from seqwarp.work import Work


class Failure(Record):
    cause: str
    bad_input: bool
    file: str | None
    line: int | None


class TableSize(Record):
    rows: int


class Job(Work):
    """Its fields are those of the HTTP API. `wait` and `refresh` update them."""

    _collection = "jobs"

    inputs: dict[str, list[File]]
    outputs: list[File]
    """The files that it gave back, if its kind does: one for each of the first role's."""
    summary_if_any: dict[str, Any] | None = Field(alias="summary")
    tables: dict[str, TableSize]
    error: Failure | None
    batch: str | None
    queue_position: int | None
    stuck: str | None
    """While it is queued, why no worker could take it."""
    attempts: int
    started_at: datetime | None
    device: str | None
    worker: str | None
    version: str | None

    @property
    def summary(self) -> dict[str, Any]:
        """Its headline figures. Unless it has succeeded, this raises the cause."""
        return self.raise_for_status().summary_if_any or {}

    def raise_for_status(self) -> Self:
        if self.error and self.error.bad_input:
            raise InputError(self.error.cause, self.error.file, self.error.line)
        if self.status != "succeeded":
            raise JobError(f"{self._name} " + (f"failed: {self.error.cause}" if self.error else f"is {self.status}"))
        return self

    def table(self, name: str | None = None, **query: Unpack[Query]) -> Table:
        """One of its tables: by default the main one, or the one that a format of the kind's own is for."""
        params, formats = {"table": name, **as_params(query)}, [*self._connection.kind(self.kind)["formats"]]
        return Table(self._connection, f"{self._route}/result", params, formats, self.input_files)

    def save_outputs(self, folder: StrPath) -> list[Path]:
        """Write the files that it gave back into `folder`, under their own names. None appears until all are whole."""
        if not self.raise_for_status().outputs:
            raise InputError(f"a job of {self.kind} gives no files back: save one of its tables")
        paths = [Path(folder, Path(file.name).name) for file in self.outputs]
        save_together(self.outputs, paths, self.input_files)
        return paths

    @property
    def input_files(self) -> list[File]:
        return [file for files in self.inputs.values() for file in files]
