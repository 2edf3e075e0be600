"""Accepting a job: its record, its uploads and its ticket are stored together or not at all."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import httpx
from pydantic import JsonValue

from workers.engine.contract.spec import Kind, Params
from workers.runtime.jobs.lifecycle import Lifecycle
from workers.runtime.jobs.routing import choose_queue
from workers.runtime.jobs.sources import expanded, fingerprint, gather_files
from workers.runtime.webhooks.ssrf import Guard
from workers.store.backends.database import Transaction, digest
from workers.store.errors import InvalidRequestError, QueueFullError
from workers.store.input.uploads import Upload
from workers.store.records import Hardware, new_id
from workers.store.records.batches import BatchRecord, RepairRecord
from workers.store.records.files import FileRecord
from workers.store.records.jobs import DeviceChoice, Idempotency, JobRecord
from workers.store.records.keys import Key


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
