"""A job for each sample of a sheet."""

from datetime import datetime
from typing import Literal, Self, get_args

from pydantic import Field, JsonValue

from workers.store.records import Model, Project, now
from workers.store.records.jobs import DeviceChoice, Idempotency, Status

SampleStatus = Literal[Status, "deleted"]
SAMPLE_STATUSES: tuple[SampleStatus, ...] = get_args(SampleStatus)


class Batch(Model):
    id: str
    kind: str
    status: Status = "queued"
    """`succeeded` if every sample's job did. Otherwise it ends as `cancelled`, if it was, or else as `failed`."""
    samples: int
    counts: dict[SampleStatus, int] = Field({})
    """Samples, by the status of their job."""
    progress: float = 0
    """The share of its jobs that have ended."""
    params: dict[str, JsonValue]
    metadata: dict[str, JsonValue]
    callback_url: str | None
    requested_device: DeviceChoice
    warnings: list[str]
    """What looked odd about the sheet and its files."""
    created_at: datetime = Field(default_factory=now)
    finished_at: datetime | None = None

    @property
    def ended(self) -> bool:
        return self.finished_at is not None


class BatchRecord(Batch):
    project: Project
    cancelled: bool = False
    idempotency: Idempotency | None

    def counted(self, counts: dict[SampleStatus, int]) -> Self:
        status = self.status if self.ended or counts["queued"] == self.samples else "running"
        progress = round(1 - (counts["queued"] + counts["running"]) / self.samples, 4)
        return self.model_copy(update={"counts": counts, "status": status, "progress": progress})


class BatchSources(Model):
    """What a batch was made from. Files are named by id, so that it can be submitted again."""

    sample_sheet: str
    run_folder: str | None
    files: list[str]
    inputs: dict[str, list[str]]


class ShownBatch(BatchSources, Batch):
    pass


class BatchSample(Model):
    id: str
    job: str
    columns: dict[str, str]
    """From the sheet."""


class BatchContents(Model):
    """The large part of a batch, which never changes."""

    sources: BatchSources
    samples: list[BatchSample]
    own_files: list[str]
    """Those that go when it does."""
