"""Batches: a job for each sample of a sheet, accepted together or not at all."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

from pydantic_core import to_json

from workers.runtime.jobs.batch_files import BatchFiles, SampleLocation, UnclearFilesError
from workers.runtime.jobs.batch_outcome import without_jobs
from workers.runtime.jobs.hooks import settle_batch
from workers.runtime.jobs.lifecycle import Lifecycle
from workers.runtime.jobs.sources import fingerprint, gather_files
from workers.runtime.jobs.submission import Submission, admit, check_repeated, references_in
from workers.store.backends.database import Transaction
from workers.store.errors import ConflictError, TooLargeError
from workers.store.records import Hardware, new_id
from workers.store.records.batches import BatchContents, BatchRecord, BatchSample, BatchSources
from workers.store.records.files import FileRecord
from workers.store.records.jobs import JobRecord
from workers.store.records.keys import Key

_MAX_REPEATED_BYTES = 2**26
_JOBS_AT_ONCE = 20
"""In a transaction that ends or deletes them. With many more, a running job's renewals would keep undoing it."""


def submit_batch(lifecycle: Lifecycle, request: Submission, where: SampleLocation) -> BatchRecord:
    """The new batch, or the one that was made under the same idempotency key.

    The request is what all the jobs share. Each sample's files fill the kind's first role.
    """
    store, project = lifecycle.store, request.by.project
    sheet = where.sample_sheet and fingerprint(where.sample_sheet)
    earlier_batch = filter(None, [where.from_batch])  # so that a request of an older version keeps its digest
    idempotency = request.idempotency(sheet, where.run_folder, [*map(fingerprint, where.files)], *earlier_batch)

    def accept(tx: Transaction) -> BatchRecord:
        if idempotency and (earlier := store.batches.find_submitted(tx, project, idempotency.key)):
            check_repeated(earlier, idempotency)
            return earlier
        found = BatchFiles(store, project, where, request.inputs)
        if found.problems:
            raise UnclearFilesError(*found.problems)
        jobs = {sample: new_id() for sample, reads in found.reads.items() if reads}
        samples = [each.model_copy(update={"job": jobs.get(each.id)}) for each in found.samples]
        queue, batch_id = admit(lifecycle, request, len(jobs)), new_id()
        files = gather_files(store, tx, project, found.sources, batch=batch_id)
        shared = {role: [files[source] for source in sources] for role, sources in found.shared.items()}
        if len(samples) * len(to_json([shared, request.metadata])) > _MAX_REPEATED_BYTES:
            raise TooLargeError("every job holds the batch's metadata and inputs: send fewer of those, or of samples")
        batch = BatchRecord(
            id=batch_id,
            project=project,
            kind=request.kind.name,
            samples=len(samples),
            params=request.params.model_dump(mode="json"),
            references=references_in(shared),
            metadata=request.metadata,
            callback_url=request.callback_url,
            requested_device=request.device,
            warnings=found.warnings,
            idempotency=idempotency,
            **without_jobs(samples),
        )
        for sample in (sample for sample in samples if sample.job):
            own = [files[source] for source in found.reads[sample.id]]
            lifecycle.create(tx, sample_job(request, queue, batch.id, sample, own, shared))
        sources = BatchSources(
            sample_sheet=files[found.sheet_file].id if found.sheet_file else None,
            run_folder=found.folder,
            files=[files[source].id for reads in found.reads.values() for source in reads if where.files],
            from_batch=where.from_batch,
            inputs={role: [file.id for file in records] for role, records in shared.items()},
        )
        own_files = [file.id for file in files.values() if file.batch == batch.id]
        contents = BatchContents(
            sources=sources, samples=samples, titles=found.titles, left_out=found.left_out, own_files=own_files
        )
        store.batches.add(tx, batch, contents)
        store.audit.record(tx, request.by, "batch.submit", batch.id, f"{batch.kind} of {batch.samples} samples")
        return batch.counted({"queued": batch.jobs})

    return store.transact(accept)


def sample_job(
    request: Submission,
    queue: Hardware,
    batch_id: str,
    sample: BatchSample,
    files: list[FileRecord],
    shared: Mapping[str, list[FileRecord]],
    replaces: str | None = None,
) -> JobRecord:
    inputs = {request.kind.roles[0].name: files, **shared}
    metadata = sample.labels(request.metadata) | {"sample": sample.id}
    return request.job(queue, inputs, id=sample.job, metadata=metadata, batch=batch_id, replaces=replaces)


def cancel_batch(lifecycle: Lifecycle, by: Key, batch_id: str) -> BatchRecord:
    """Its jobs that have ended keep their results, and those of a repair that comes after this are left to run."""
    store = lifecycle.store

    def mark(tx: Transaction) -> list[str]:
        batch = store.batches.get(by.project, batch_id, tx)
        if batch.ended and not batch.cancelled:
            raise ConflictError(f"the batch has already {batch.status}")
        store.batches.save(tx, batch.model_copy(update={"cancelled": True}))
        store.audit.record(tx, by, "batch.cancel", batch.id)
        return [sample.job for sample in store.batches.contents(batch).samples if sample.job]

    def cancel(tx: Transaction, job: JobRecord) -> None:
        if not job.ended:
            lifecycle.cancel_in(tx, job)

    _for_each_job(lifecycle, batch_id, store.transact(mark), cancel)
    return store.batches.get(by.project, batch_id)


def delete_batch(lifecycle: Lifecycle, by: Key, batch_id: str) -> None:
    """The batch goes with the last of its jobs, and makes no callback."""
    store = lifecycle.store

    def mark(tx: Transaction) -> list[str]:
        batch = store.batches.get(by.project, batch_id, tx)
        store.batches.save(tx, batch.model_copy(update={"callback_url": None, "deleting": True}))
        store.audit.record(tx, by, "batch.delete", batch.id)
        replaced = (rerun.earlier_job for repair in store.batches.repairs(batch).items for rerun in repair.reruns)
        return [*filter(None, [*replaced, *(sample.job for sample in store.batches.contents(batch).samples)])]

    _for_each_job(lifecycle, batch_id, store.transact(mark), lifecycle.delete_in)


def _for_each_job(
    lifecycle: Lifecycle, batch_id: str, ids: Sequence[str], act: Callable[[Transaction, JobRecord], None]
) -> None:
    """Last first, so that workers are not given one after another. If it is cut off, it can be asked for again."""
    store, ids = lifecycle.store, ids[::-1]

    def steps(group: Sequence[str], tx: Transaction) -> None:
        for job in filter(None, (store.jobs.find(job_id, tx) for job_id in group)):
            act(tx, job)

    for start in range(0, len(ids), _JOBS_AT_ONCE):
        store.transact(partial(steps, ids[start : start + _JOBS_AT_ONCE]))
    settle_batch(store, batch_id)
