"""Housekeeping, on a thread of each API process. All of it may be cut off, repeated, or done by several at once."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from threading import Event, Thread

from workers.runtime.jobs.hooks import settle_batch
from workers.runtime.jobs.lifecycle import Lifecycle
from workers.runtime.jobs.recovery import Rescuer
from workers.runtime.maintenance.compaction import Compactor
from workers.store.backends import directory
from workers.store.backends.database import OUTAGES, Transaction
from workers.store.durability.witness import RedisBehindError
from workers.store.errors import ConflictError
from workers.store.records import now
from workers.store.store import Store

_DAY = 24 * 3600
_SWEEP_SECONDS = 30

log = logging.getLogger(__name__)


@contextmanager
def housekeeping(lifecycle: Lifecycle) -> Iterator[None]:
    stop = Event()
    store = lifecycle.store
    chores = (
        (Rescuer(lifecycle).requeue_lost, 1),  # workers do too, but not while they are all busy, or all gone
        (Compactor(store, lifecycle.settings).tend, 1),
        (partial(sweep, lifecycle), _SWEEP_SECONDS),
        (partial(_add_checksums, store, stop), _SWEEP_SECONDS),
        (partial(_report_loss, store), _SWEEP_SECONDS),
    )
    for chore, seconds in chores:
        Thread(target=_repeat, args=(chore, seconds, stop), name="janitor", daemon=True).start()
    try:
        yield
    finally:
        stop.set()


def _repeat(chore: Callable[[], None], seconds: float, stop: Event) -> None:
    while not stop.is_set():
        try:
            chore()
        except OUTAGES:
            pass
        except Exception:
            log.exception("housekeeping failed")
        stop.wait(seconds)


def _add_checksums(store: Store, stop: Event) -> None:
    while not stop.is_set() and store.results.add_checksums():
        pass


def _report_loss(store: Store) -> None:
    try:
        store.redis.ping()
    except RedisBehindError as error:
        log.error("%s", error)


def sweep(lifecycle: Lifecycle) -> None:
    """Delete what killed processes left on disk, and what is past its retention."""
    store, settings = lifecycle.store, lifecycle.settings
    store.blobs.sweep(store.redis)
    for attempt_name in store.results.unsettled():
        lifecycle.tidy(attempt_name)
    # A form's first file lies untouched for as long as the others take to arrive.
    drop_uploads(store, directory.abandoned_uploads(settings.data_dir, _DAY))
    store.partial.expire(settings.upload_expiry)
    store.deliveries.forget_old()
    for batch_id in store.batches.unended():
        settle_batch(store, batch_id)
    if settings.keep_jobs_days:
        _expire_jobs(lifecycle, time.time() - settings.keep_jobs_days * _DAY)
    if settings.keep_files_days:
        store.files.discard(store.files.stored_before(time.time() - settings.keep_files_days * _DAY))


def drop_uploads(store: Store, ids: list[str]) -> None:
    """A draft marks its blob as in doubt, so it goes last."""
    store.files.settle_doubts({f"{directory.FILES}/{id_}" for id_ in ids})
    for id_ in ids:
        store.blobs.delete(f"{directory.UPLOADS}/{id_}")


def _expire_jobs(lifecycle: Lifecycle, timestamp: float) -> None:
    store = lifecycle.store

    def steps(job_id: str, tx: Transaction) -> None:
        if not (job := store.jobs.find(job_id, tx)):
            return
        # A batch's outcome and tables are made from all its jobs. A repair opens it again.
        batch = store.batches.find(job.batch, tx) if job.batch else None
        if batch and (end := (batch.finished_at or now()).timestamp()) > timestamp:
            store.jobs.age_from(tx, job, end)
        else:
            lifecycle.delete_in(tx, job)

    for job_id in store.jobs.ended_before(timestamp):
        with suppress(ConflictError):  # an unfinished job reads a file that came with it
            store.transact(partial(steps, job_id))
