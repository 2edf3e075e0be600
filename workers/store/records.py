"""What is stored. Users see the base classes; each `...Record` adds what only the service needs."""

import secrets
import time
from datetime import UTC, datetime
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, JsonValue

Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]
Hardware = Literal["gpu", "cpu"]
DeviceChoice = Literal["auto", Hardware]
Role = Literal["read", "submit", "admin"]
Project = Annotated[str, Field(pattern=r"^[A-Za-z0-9_.-]{1,64}$")]


def new_id() -> str:
    """Ids sort by age, so an index needs no other order and an id can be a cursor."""
    return f"{time.time_ns() // 1000:014x}{secrets.token_hex(5)}"


def now() -> datetime:
    return datetime.now(UTC)


class Model(BaseModel):
    model_config = ConfigDict(
        frozen=True, use_attribute_docstrings=True, json_schema_serialization_defaults_required=True
    )


class Key(Model):
    id: str = Field(default_factory=new_id)
    project: Project
    role: Role
    created_at: datetime = Field(default_factory=now)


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


class TableSize(Model):
    rows: int


class TableRecord(TableSize):
    index_start: int
    """Where the batches end and their index begins."""
    size: int
    blob: str | None
    """None for a table in Redis."""


class Failure(Model):
    cause: str
    bad_input: bool = False
    """A file or parameter is at fault, so the same job would fail again."""
    file: str | None = None
    line: int | None = None


class Job(Model):
    id: str
    kind: str
    status: Status = "queued"
    progress: float = 0
    """From 0 to 1."""
    attempts: int = 0
    """Times that a worker has started it."""
    params: dict[str, JsonValue]
    metadata: dict[str, JsonValue]
    summary: dict[str, JsonValue] | None = None
    warnings: list[str] = []
    error: Failure | None = None
    created_at: datetime = Field(default_factory=now)
    started_at: datetime | None = None
    finished_at: datetime | None = None
    requested_device: DeviceChoice
    device: str | None = None
    """What it ran on."""
    worker: str | None = None
    version: str | None = None
    """Of the seqwarp that ran it."""

    @property
    def ended(self) -> bool:
        return self.status not in ("queued", "running")


class ShownJob(Job):
    queue_position: int | None
    """While it is queued, the number of jobs ahead of it."""
    stuck: str | None
    """While it is queued, why no worker could take it even in its turn."""
    inputs: dict[str, list[File]]
    tables: dict[str, TableSize]
    """Once it has succeeded, the size of each table."""


class Idempotency(Model):
    key: str
    request: str
    """Digests of the caller's key, and of what was asked under it."""


class JobRecord(Job):
    project: Project
    inputs: dict[str, list[FileRecord]]
    tables: dict[str, TableRecord] = {}
    queue: Hardware
    crashes: int = 0
    """Attempts that died. One that a stopping worker handed back is no crash."""
    idempotency: Idempotency | None = None

    @property
    def files(self) -> list[FileRecord]:
        return [file for files in self.inputs.values() for file in files]


class Memory(Model):
    used: int
    total: int


class WorkerInfo(Model):
    id: str
    host: str
    pid: int
    engine_pid: int | None = None
    """The child process that holds the device."""
    queue: Hardware
    gpu: str | None
    """The card's UUID."""
    device: str
    error: str | None = None
    """Why the device cannot be used."""
    memory: Memory | None = None
    """The device's, in bytes."""


class WorkerRecord(WorkerInfo):
    state: Literal["starting", "ready", "failed"] = "starting"
