"""What follows from a job's change of status: its callback, and its batch's tally, end and callback.

All are written in the job's own transaction, so that no crash can lose or repeat one.
"""

from functools import partial

from pydantic_core import to_json

from workers.store import Store
from workers.store.database import Transaction
from workers.store.records import now
from workers.store.records.batches import Batch, BatchRecord, SampleStatus
from workers.store.records.deliveries import DeliveryRecord
from workers.store.records.jobs import Job, JobRecord, Status


def follow_up(store: Store, tx: Transaction, before: JobRecord, job: JobRecord | None) -> None:
    """`job` is None if it is being deleted."""
    if job and job.status == before.status:
        return
    if job and job.ended:
        store.files.add_digests(tx, before.files, job.files)
        _call_back(store, tx, job, Job)
    if before.batch:
        batch = store.batches.get(before.project, before.batch, tx)
        _tally(store, tx, batch, before.status, job.status if job else "deleted")


def _tally(store: Store, tx: Transaction, batch: BatchRecord, old: SampleStatus, new: SampleStatus) -> None:
    counts = batch.counts | {old: batch.counts[old] - 1, new: batch.counts[new] + 1}
    if counts["deleted"] == batch.samples:
        own_files = store.batches.contents(batch).own_files
        store.batches.remove(tx, batch)
        tx.afterwards.append(partial(store.files.discard, own_files))
        return
    unfinished = counts["queued"] + counts["running"]
    batch = batch.model_copy(update={"counts": counts, "progress": round(1 - unfinished / batch.samples, 4)})
    if unfinished:
        batch = batch.model_copy(update={"status": "queued" if counts["queued"] == batch.samples else "running"})
    elif not batch.ended:
        batch = batch.model_copy(update={"status": _outcome(batch), "finished_at": now()})
        _call_back(store, tx, batch, Batch)
    store.batches.save(tx, batch)


def _outcome(batch: BatchRecord) -> Status:
    if batch.counts["succeeded"] == batch.samples:
        return "succeeded"
    return "cancelled" if batch.cancelled else "failed"


def _call_back(store: Store, tx: Transaction, subject: JobRecord | BatchRecord, shown: type[Job | Batch]) -> None:
    if subject.callback_url:
        event = f"{shown.__name__.lower()}.{subject.status}"
        data = subject.model_dump(include=set(shown.model_fields))
        body = to_json({"type": event, "timestamp": subject.finished_at, "data": data}).decode()
        delivery = DeliveryRecord(
            project=subject.project, type=event, subject=subject.id, url=subject.callback_url, body=body
        )
        store.deliveries.save(tx, delivery)
