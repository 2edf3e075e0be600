"""A job, and what it leaves."""

from datetime import datetime
from typing import Literal, NamedTuple

from pydantic import Field, JsonValue

from workers.store.records import Hardware, Model, Project, now
from workers.store.records.files import File, FileRecord

Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]
DeviceChoice = Literal["auto", Hardware]

SMALL_JOB_BYTES = 512 * 2**20
"""Of all its inputs. They are only a first sieve: the engine weighs a job before it gets a side lane."""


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


class Shards(Model):
    total: int
    done: int
    workers: list[str]
    """Those that have run one, or are running one."""


class PublicJob(Model):
    id: str
    kind: str
    status: Status = "queued"
    progress: float = 0
    """From 0 to 1."""
    attempts: int = 0
    """Times that a worker has started it; if it is spread, the most for any one shard."""
    shards: Shards | None = None
    """If it is spread over several workers."""
    params: dict[str, JsonValue]
    metadata: dict[str, JsonValue]
    callback_url: str | None = None
    batch: str | None = None
    """The batch that it is a sample of."""
    replaces: str | None = None
    """If a repair of its batch made it, the sample's job before that."""
    replaced_by: str | None = None
    """The job with which a repair ran its sample again. The batch then no longer counts this one."""
    references: dict[str, list[str]] = Field({})
    """For each role that has any, the named references that its files are from."""
    summary: dict[str, JsonValue] | None = None
    warnings: list[str] = Field([])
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


class ShownJob(PublicJob):
    queue_position: int | None
    """While it is queued, the number of jobs ahead of it."""
    stuck: str | None
    """While no worker has it, why none could take it even in its turn."""
    inputs: dict[str, list[File]]
    outputs: list[File] = Field([])
    """Once it has succeeded, the files that it gave back, if its kind does: one for each of the first role's."""
    tables: dict[str, TableSize]
    """Once it has succeeded, the size of each table."""


class Idempotency(Model):
    key: str
    request: str
    """Digests of the caller's key, and of what was asked under it."""


class Step(Model):
    """What one worker does at a time: a whole job, or a shard of one, or the merge of its shards."""

    shard: tuple[int, int] | None = None
    status: Literal["waiting", "running", "done"] = "waiting"
    claim: int = 0
    """Of all the job's claims, the number of its latest."""
    attempts: int = 0
    crashes: int = 0
    """Attempts that died. One that a stopping worker handed back is no crash."""
    progress: float = 0
    started_at: datetime | None = None
    finished_at: datetime | None = None
    worker: str | None = None
    device: str | None = None
    lane: int = 0
    """Of that worker: 0 is the main one, and the others run small jobs beside it."""

    @property
    def seconds(self) -> float:
        """Of its latest attempt, so far."""
        return ((self.finished_at or now()) - self.started_at).total_seconds() if self.started_at else 0


class JobRecord(PublicJob):
    project: Project
    inputs: dict[str, list[FileRecord]]
    outputs: list[FileRecord] = Field([])
    tables: dict[str, TableRecord] = Field({})
    queue: Hardware
    steps: list[Step] = Field([Step()])
    """Any shards, and then the step that makes the result. None are kept once the job has ended."""
    claims: int = 0
    heavy: bool = False
    """It has turned out to need a main lane."""
    idempotency: Idempotency | None = None

    @property
    def files(self) -> list[FileRecord]:
        return [file for files in self.inputs.values() for file in files]

    @property
    def small(self) -> bool:
        """It may run beside another job, which one that has crashed could take down."""
        if self.heavy or self.shards or any(step.crashes for step in self.steps):
            return False
        return sum(file.size for file in self.files) <= SMALL_JOB_BYTES

    @property
    def running_steps(self) -> list[Step]:
        return [step for step in self.steps if step.status == "running"]

    @property
    def waiting(self) -> bool:
        """A spread job may be, between shards, although its status is `running`."""
        return not (self.ended or self.running_steps)

    @property
    def next_step(self) -> Step | None:
        """The one that a worker could start now."""
        to_do = [step for step in self.steps[:-1] if step.status != "done"] or self.steps[-1:]
        return next((step for step in to_do if step.status == "waiting"), None)

    def needs(self, attempt_name: str) -> bool:
        """Whether that attempt is still running, or is a finished shard."""
        return any(Attempt(self, step).name == attempt_name and step.status != "waiting" for step in self.steps)


class Attempt(NamedTuple):
    """One worker's go at one step. The number of its claim is what fences it."""

    job: JobRecord
    step: Step

    @property
    def name(self) -> str:
        """Each writes to disk under its own, so one that has lost its step cannot touch the result."""
        return f"{self.job.id}.{self.step.claim}"

    @property
    def seconds(self) -> float:
        """That the job has held this worker, in this step and in the shards that it finished. Waiting is not in it."""
        done = (step for step in self.job.steps if step.status == "done" and step.worker == self.step.worker)
        return self.step.seconds + sum(step.seconds for step in done)
