"""A job for each sample of a sheet."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Literal, Self, get_args

from pydantic import Field, JsonValue

from workers.store.records import Model, Project, new_id, now
from workers.store.records.jobs import DeviceChoice, Idempotency, Status

SampleStatus = Literal[Status, "no_reads", "deleted"]
SAMPLE_STATUSES: tuple[SampleStatus, ...] = get_args(SampleStatus)


class PublicBatch(Model):
    id: str
    kind: str
    status: Status = "queued"
    """`succeeded` if all its jobs did. Otherwise it ends as `cancelled`, if it was, or else as `failed`."""
    samples: int
    counts: dict[SampleStatus, int] = Field({})
    """Samples, by the status of their job. One without a file, or with only empty ones, is under `no_reads`."""
    no_reads: list[str] = Field([])
    """The ids of those samples. Those with empty files are added when it ends."""
    progress: float = 0
    """The share of its jobs that have ended."""
    params: dict[str, JsonValue]
    references: dict[str, list[str]] = Field({})
    """For each role that every sample meets, the named references that its files are from."""
    repairs: int = 0
    """Times that samples have been run again. Of two callbacks, the later has more."""
    metadata: dict[str, JsonValue]
    callback_url: str | None
    requested_device: DeviceChoice
    warnings: list[str]
    """What looked odd about the sheet and its files and, once it has ended, what its jobs warned of."""
    created_at: datetime = Field(default_factory=now)
    finished_at: datetime | None = None

    @property
    def ended(self) -> bool:
        return self.finished_at is not None


class BatchRecord(PublicBatch):
    project: Project
    cancelled: bool = False
    deleting: bool = False
    idempotency: Idempotency | None
    jobless: int = 0
    """Samples without a file."""
    not_passed_on: int = 0
    """Of those, the ones with an `error`."""
    closing_warnings: int = 0
    """How many of its last warnings were added when it ended."""
    replaced: int = 0
    """Jobs that repairs have replaced, and that are still stored."""

    @property
    def jobs(self) -> int:
        return self.samples - self.jobless

    def counted(self, jobs: Mapping[SampleStatus, int], empty: int = 0, replaced: int = 0) -> Self:
        """From its samples' jobs by status, and the number that succeeded on no reads."""
        counts = {status: jobs.get(status, 0) for status in SAMPLE_STATUSES}
        counts["succeeded"] -= empty
        counts["failed"] += self.not_passed_on
        counts["no_reads"] = self.jobless - self.not_passed_on + empty
        status = self.status if self.ended or counts["queued"] == self.jobs else "running"
        progress = round(1 - (counts["queued"] + counts["running"]) / self.samples, 4)
        return self.model_copy(update={"counts": counts, "status": status, "progress": progress, "replaced": replaced})


class BatchSources(Model):
    """What a batch was made from. Files are named by id, so that it can be submitted again."""

    sample_sheet: str | None
    run_folder: str | None
    files: list[str]
    from_batch: str | None = None
    inputs: dict[str, list[str]]


class ShownBatch(BatchSources, PublicBatch):
    pass


class BatchSample(Model):
    id: str
    job: str | None
    """None if it has no file."""
    columns: dict[str, str]
    """From the sheet."""
    warnings: list[str] = Field([])
    """About its files."""
    error: str | None = None
    """Why an earlier batch passed no files on for it. It then counts as failed."""
    by_hand: bool = False
    """A repair gave it files, so a later one does not look for others."""

    def labels(self, metadata: Mapping[str, JsonValue], titles: Iterable[str] = ()) -> dict[str, JsonValue]:
        """The batch's metadata and then its own columns, with null for those of the `titles` that it leaves empty."""
        labels = dict(metadata)
        for title, cell in (dict.fromkeys(titles) | self.columns).items():
            while title in labels:
                title = f"sheet.{title}"
            labels[title] = cell
        return labels


class BatchContents(Model):
    """The large part of a batch, which only a repair changes."""

    sources: BatchSources
    samples: list[BatchSample]
    titles: list[str] = Field([])
    """Of the sheet's columns, in order."""
    left_out: list[str] = Field([])
    """Files of reads that no sample has."""
    own_files: list[str]
    """Those that go when it does."""


class Rerun(Model):
    sample: str
    job: str
    new_files: list[str]
    """The names of its files that the earlier job lacked, or that have changed since."""
    earlier_job: str | None
    earlier_status: SampleStatus
    earlier_error: str | None


class Repair(Model):
    id: str = Field(default_factory=new_id)
    number: int
    """From 1."""
    reason: str
    reruns: list[Rerun]
    created_at: datetime = Field(default_factory=now)


class RepairRecord(Repair):
    idempotency: Idempotency | None
