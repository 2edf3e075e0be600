"""What follows from a job's change of status: its callback, and its batch's tally, end and callback.

A job's callback and the tally are written in its own transaction. A batch is ended just after that of its last job,
or by the janitor if the process is killed in between. So no crash can lose or repeat a callback.
"""

from contextlib import suppress
from functools import partial

from pydantic_core import to_json

from workers.runtime.jobs.batch_outcome import concluded
from workers.store.backends.database import Transaction
from workers.store.errors import NotFoundError
from workers.store.records.batches import BatchRecord, PublicBatch
from workers.store.records.deliveries import DeliveryRecord
from workers.store.records.jobs import JobRecord, PublicJob
from workers.store.store import Store


def on_change(store: Store, tx: Transaction, before: JobRecord, job: JobRecord | None) -> None:
    """`job` is None if it is being deleted."""
    if job and job.status == before.status:
        return
    if job and job.ended:
        store.files.add_digests(tx, before.files, job.files)
        _call_back(store, tx, job)
    if job is None:
        tx.afterwards.append(partial(_discard_outlived, store, before))
    if before.batch:
        store.batches.recount(tx, before.batch, before, job)
        if job is None or job.ended:
            tx.afterwards.append(partial(settle_batch, store, before.batch))


def _discard_outlived(store: Store, deleted: JobRecord) -> None:
    """A file that has outlived the job or batch that it came with goes with the last job that has it."""
    jobs = {file.job for file in deleted.files} - {deleted.id}
    batches = {file.batch for file in deleted.files} - {deleted.batch}
    gone = {id_ for id_ in jobs if id_ and not store.jobs.exists(id_)}
    gone |= {id_ for id_ in batches if id_ and not store.batches.find(id_)}
    store.files.discard([file.id for file in deleted.files if gone & {file.job, file.batch}], spare_inputs=True)


def settle_batch(store: Store, batch_id: str) -> None:
    """End it if all its jobs have ended, and delete it if they are all deleted."""

    def steps(tx: Transaction) -> None:
        batch = store.batches.find(batch_id, tx)
        if batch is None or batch.counts["queued"] or batch.counts["running"]:
            return
        if batch.counts["deleted"] == batch.jobs and not batch.replaced:
            own_files = store.batches.contents(batch).own_files
            tx.afterwards.append(partial(store.files.discard, own_files, spare_inputs=True))
            store.batches.remove(tx, batch)
        elif not batch.ended:
            batch = concluded(store, batch)
            store.batches.save(tx, batch)
            _call_back(store, tx, batch)

    with suppress(NotFoundError):  # another process has just deleted it
        store.transact(steps)


def _call_back(store: Store, tx: Transaction, subject: JobRecord | BatchRecord) -> None:
    if subject.callback_url:
        noun, shown = ("job", PublicJob) if isinstance(subject, JobRecord) else ("batch", PublicBatch)
        event = f"{noun}.{subject.status}"
        data = subject.model_dump(include=set(shown.model_fields))
        body = to_json({"type": event, "timestamp": subject.finished_at, "data": data}).decode()
        delivery = DeliveryRecord(
            project=subject.project, type=event, subject=subject.id, url=subject.callback_url, body=body
        )
        store.deliveries.save(tx, delivery)
