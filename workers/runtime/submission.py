"""Accepting a job: its record, its uploads and its ticket are stored together or not at all."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pydantic import JsonValue

from workers.engine.spec import Kind, Params
from workers.runtime.lifecycle import Lifecycle
from workers.store.database import Transaction, digest
from workers.store.errors import ConflictError, InvalidRequestError, NotFoundError, NotReadyError, QueueFullError
from workers.store.records import Hardware, new_id
from workers.store.records.files import FileRecord
from workers.store.records.jobs import DeviceChoice, Idempotency, JobRecord
from workers.store.records.workers import WorkerRecord
from workers.store.uploads import Upload


@dataclass(frozen=True)
class Submission:
    project: str
    kind: Kind
    inputs: Mapping[str, Sequence[str | Upload]]
    """For each role, the ids of stored files or the files that came with the request."""
    params: Params
    metadata: dict[str, JsonValue]
    device: DeviceChoice
    idempotency_key: str | None

    @property
    def idempotency(self) -> Idempotency | None:
        if self.idempotency_key is None:
            return None
        inputs = {
            role: [source if isinstance(source, str) else (source.name, source.sha256) for source in sources]
            for role, sources in self.inputs.items()
        }
        # Without defaults, so that a retry is still the same request once a new version adds a parameter.
        params = self.params.model_dump(mode="json", exclude_defaults=True)
        request = [self.kind.name, inputs, params, self.metadata, self.device]
        return Idempotency(key=digest(self.idempotency_key), request=digest(request))


def why_not_ready(workers: Sequence[WorkerRecord]) -> str:
    states = (f"{worker.device} on {worker.host}: {worker.error or worker.state}" for worker in workers)
    return f"no worker can run a job ({'; '.join(states) or 'the pool is empty'})"


def why_stuck(job: JobRecord, workers: Sequence[WorkerRecord]) -> str | None:
    """Why a queued job cannot start, even in its turn."""
    suitable = [worker for worker in workers if job.requested_device in ("auto", worker.queue)]
    if any(worker.state != "failed" for worker in suitable):
        return None
    return why_not_ready(suitable) if suitable or not workers else _lacks(job.requested_device)


def _lacks(device: DeviceChoice) -> str:
    return f"the job asks for a {device.upper()}, but the pool has no such worker"


def choose_queue(device: DeviceChoice, workers: Sequence[WorkerRecord]) -> Hardware:
    """An empty pool takes any job, since its workers may only be restarting."""
    usable = {worker.queue for worker in workers if worker.state != "failed"}
    if workers and not usable:
        raise NotReadyError(why_not_ready(workers))
    if device == "auto":
        return "cpu" if usable == {"cpu"} else "gpu"
    if usable and device not in usable:
        raise ConflictError(_lacks(device))
    return device


def submit(lifecycle: Lifecycle, request: Submission) -> JobRecord:
    """The new job, or the one that was made under the same idempotency key."""
    store, limits, idempotency = lifecycle.store, lifecycle.settings, request.idempotency

    def accept(tx: Transaction) -> JobRecord:
        if idempotency and (earlier := store.jobs.find_submitted(tx, request.project, idempotency.key)):
            if earlier.idempotency != idempotency:
                raise InvalidRequestError(f"this Idempotency-Key was used for another request: job {earlier.id}")
            return earlier
        if sum(lifecycle.queues.lengths().values()) >= limits.max_queued_jobs:
            raise QueueFullError(f"the queue is at its limit of {limits.name('max_queued_jobs')}")
        job_id = new_id()
        job = JobRecord(
            id=job_id,
            project=request.project,
            kind=request.kind.name,
            params=request.params.model_dump(mode="json"),
            metadata=request.metadata,
            requested_device=request.device,
            queue=choose_queue(request.device, store.pool.workers()),
            inputs=gather_inputs(tx, job_id),
            idempotency=idempotency,
        )
        lifecycle.create(tx, job)
        return job

    def gather_inputs(tx: Transaction, job_id: str) -> dict[str, list[FileRecord]]:
        sources = [source for sources in request.inputs.values() for source in sources]
        files: dict[str | Upload, FileRecord] = {}
        try:
            files |= {id_: store.files.get(request.project, id_, tx) for id_ in sources if isinstance(id_, str)}
        except NotFoundError as error:
            raise InvalidRequestError(str(error)) from None
        uploads = [source for source in sources if isinstance(source, Upload)]
        files.update(zip(uploads, store.files.add(tx, request.project, uploads, job_id), strict=True))
        return {role: [files[source] for source in sources] for role, sources in request.inputs.items()}

    return store.transact(accept)
