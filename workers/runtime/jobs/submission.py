"""Accepting a job: its record, its uploads and its ticket are stored together or not at all."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import httpx
from pydantic import JsonValue

from workers.engine.contract.spec import Kind, Params
from workers.runtime.jobs.lifecycle import Lifecycle
from workers.runtime.webhooks.ssrf import Guard
from workers.store.backends.database import Transaction, digest
from workers.store.errors import (
    ConflictError,
    InvalidRequestError,
    NotFoundError,
    NotReadyError,
    QueueFullError,
    TooLargeError,
)
from workers.store.input.imports import InPlace
from workers.store.input.uploads import Upload
from workers.store.records import Hardware, new_id
from workers.store.records.batches import BatchRecord, RepairRecord
from workers.store.records.files import MAX_FILES, FileRecord
from workers.store.records.jobs import DeviceChoice, Idempotency, JobRecord
from workers.store.records.keys import Key
from workers.store.records.references import LABEL, WORD
from workers.store.records.workers import WorkerRecord
from workers.store.store import Store

Source = str | Upload | InPlace
"""The id of a stored file, or a file that comes with the request."""


def fingerprint(source: str | Upload) -> object:
    """What stays the same when a request is repeated."""
    return source if isinstance(source, str) else (source.name, source.sha256)


@dataclass(frozen=True)
class Submission:
    by: Key
    kind: Kind
    inputs: Mapping[str, Sequence[str | Upload]]
    params: Params
    metadata: dict[str, JsonValue]
    device: DeviceChoice
    callback_url: str | None
    idempotency_key: str | None

    def idempotency(self, *also_asked: object) -> Idempotency | None:
        if self.idempotency_key is None:
            return None
        inputs = {role: [*map(fingerprint, sources)] for role, sources in self.inputs.items()}
        # Without defaults, so that a retry is still the same request once a new version adds a parameter.
        params = self.params.model_dump(mode="json", exclude_defaults=True)
        request = [self.kind.name, inputs, params, self.metadata, self.device, self.callback_url, *also_asked]
        return Idempotency(key=digest(self.idempotency_key), request=digest(request))

    def job(self, queue: Hardware, inputs: dict[str, list[FileRecord]], **fields: Any) -> JobRecord:
        return JobRecord(
            project=self.by.project,
            kind=self.kind.name,
            params=self.params.model_dump(mode="json"),
            requested_device=self.device,
            queue=queue,
            inputs=inputs,
            references=references_in(inputs),
            **fields,
        )


def references_in(inputs: Mapping[str, Sequence[FileRecord]]) -> dict[str, list[str]]:
    labels = {role: [file.reference for file in files if file.reference] for role, files in inputs.items()}
    return {role: [*dict.fromkeys(some)] for role, some in labels.items() if some}


def why_not_ready(workers: Sequence[WorkerRecord]) -> str:
    states = (f"{worker.device} on {worker.host}: {worker.error or worker.state}" for worker in workers)
    return f"no worker can run a job ({'; '.join(states) or 'the pool is empty'})"


def why_stuck(job: JobRecord, workers: Sequence[WorkerRecord]) -> str | None:
    """Why a waiting job cannot start, even in its turn."""
    suitable = [worker for worker in workers if job.requested_device in ("auto", worker.queue)]
    if any(worker.takes_jobs for worker in suitable):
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


def admit(lifecycle: Lifecycle, request: Submission, jobs: int) -> Hardware:
    """The queue for that many new jobs, if the service can take them."""
    settings = lifecycle.settings
    if request.callback_url:
        Guard(settings.webhook_allow).check(httpx.URL(request.callback_url))
    if (waiting := lifecycle.store.jobs.count(request.by.project, "queued")) + jobs > settings.max_queued_jobs:
        raise QueueFullError(
            f"the project has {waiting:,} jobs queued, and {jobs:,} more would pass its limit of "
            f"{settings.name('max_queued_jobs')}: try again when some have started, or send fewer"
        )
    return choose_queue(request.device, lifecycle.store.pool.workers())


def check_repeated(earlier: JobRecord | BatchRecord | RepairRecord, idempotency: Idempotency) -> None:
    if earlier.idempotency != idempotency:
        raise InvalidRequestError(f"this Idempotency-Key was used for another request, which made {earlier.id}")


def expanded(store: Store, project: str, sources: Iterable[str | Upload]) -> list[str | Upload]:
    """With each `name@version` replaced by the ids of its files."""
    files: list[str | Upload] = []
    for source in sources:
        if isinstance(source, str) and LABEL.fullmatch(source):
            try:
                files += store.references.file_ids(store.references.get(project, source))
            except NotFoundError as error:
                raise InvalidRequestError(str(error)) from None
        else:
            files.append(source)
        if len(files) > MAX_FILES:
            raise TooLargeError(f"with those of its references, a role or a field may have at most {MAX_FILES:,} files")
    return files


def stored_file(store: Store, project: str, file_id: str, tx: Transaction | None = None) -> FileRecord:
    try:
        file = store.files.get(project, file_id, tx)
    except NotFoundError as error:
        if WORD.fullmatch(file_id) and (versions := store.references.versions(project, file_id)):
            raise InvalidRequestError(f"the reference {file_id!r} needs a version: choose from {versions}") from None
        raise InvalidRequestError(str(error)) from None
    if file.path:
        store.projects.imports(project).resolve(file.path)  # the project may have lost that directory since
    return file


def gather_files(
    store: Store, tx: Transaction, project: str, sources: Iterable[Source], **owner: str
) -> dict[Source, FileRecord]:
    """Look up the stored files, and store the others as their owner's: a `job` or a `batch`."""
    unique = dict.fromkeys(sources)
    files: dict[Source, FileRecord] = {
        source: stored_file(store, project, source, tx) for source in unique if isinstance(source, str)
    }
    arrivals = [source for source in unique if not isinstance(source, str)]
    return files | dict(zip(arrivals, store.files.add(tx, project, arrivals, **owner), strict=True))


def submit(lifecycle: Lifecycle, request: Submission) -> JobRecord:
    """The new job, or the one that was made under the same idempotency key."""
    store, project, idempotency = lifecycle.store, request.by.project, request.idempotency()

    def accept(tx: Transaction) -> JobRecord:
        if idempotency and (earlier := store.jobs.find_submitted(tx, project, idempotency.key)):
            check_repeated(earlier, idempotency)
            return earlier
        queue, job_id = admit(lifecycle, request, 1), new_id()
        inputs = {role: expanded(store, project, sources) for role, sources in request.inputs.items()}
        files = gather_files(store, tx, project, chain(*inputs.values()), job=job_id)
        job = request.job(
            queue,
            {role: [files[source] for source in sources] for role, sources in inputs.items()},
            id=job_id,
            metadata=request.metadata,
            callback_url=request.callback_url,
            idempotency=idempotency,
        )
        lifecycle.create(tx, job)
        store.audit.record(tx, request.by, "job.submit", job.id, job.kind)
        return job

    return store.transact(accept)
