"""Every change of a job's state. Each is one transaction over its record, its files and its ticket.

A worker names its attempt by the record that `claim` gave it. Its later changes are fenced: they
apply only while the stored record is still running that attempt.
"""

import logging
from functools import partial
from typing import NamedTuple

from pydantic import JsonValue

from workers import __version__
from workers.runtime.queues import HARDWARE, Queues
from workers.settings import Settings
from workers.store import Store
from workers.store.database import Transaction
from workers.store.errors import ConflictError
from workers.store.records import Hardware, now
from workers.store.records.jobs import Failure, JobRecord
from workers.store.records.workers import WorkerRecord
from workers.store.results import WrittenTable

MAX_CRASHES = 3

log = logging.getLogger(__name__)


class Result(NamedTuple):
    summary: dict[str, JsonValue]
    warnings: list[str]
    tables: dict[str, WrittenTable]


class Lifecycle:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.store = Store(settings)
        self.queues = Queues(self.store.redis)

    def create(self, tx: Transaction, job: JobRecord) -> None:
        self.store.jobs.save(tx, None, job)
        self.store.files.hold(tx, job)
        self.queues.place(tx.writes, job)

    def cancel(self, project: str, job_id: str) -> JobRecord:
        """It takes effect at once: a worker that has the job finds itself fenced out."""

        def steps(tx: Transaction) -> JobRecord:
            job = self.store.jobs.get(project, job_id, tx)
            if job.status == "cancelled":
                return job
            if job.ended:
                raise ConflictError(f"the job has already {job.status}")
            tx.afterwards.append(partial(self.store.results.discard, job))
            return self._change(tx, job, status="cancelled")

        return self.store.transact(steps)

    def delete(self, project: str, job_id: str) -> None:
        def steps(tx: Transaction) -> None:
            job = self.store.jobs.get(project, job_id, tx)
            self.store.jobs.remove(tx, job)
            self.store.results.remove(tx, job)
            self.store.files.release(tx, job)
            self.store.files.remove_uploaded_with(tx, job)
            self.queues.withdraw(tx.writes, job)

        self.store.transact(steps)

    def claim(self, job_id: str, worker: WorkerRecord) -> JobRecord | None:
        def steps(tx: Transaction) -> JobRecord | None:
            job = self.store.jobs.find(job_id, tx)
            if job is None or job.status != "queued" or job.queue != worker.queue:
                return None
            provenance = {"worker": worker.id, "device": worker.device, "version": __version__}
            return self._change(tx, job, status="running", attempts=job.attempts + 1, started_at=now(), **provenance)

        return self.store.transact(steps)

    def renew(self, attempt: JobRecord, progress: float) -> bool:
        """Extend the lease. False if the job was cancelled, deleted or given to another worker."""
        return self.store.transact(lambda tx: self._fenced(tx, attempt, progress=progress))

    def succeed(self, attempt: JobRecord, result: Result) -> None:
        def steps(tx: Transaction) -> bool:
            tables = {name: table.record for name, table in result.tables.items()}
            outcome = {"summary": result.summary, "warnings": result.warnings, "tables": tables}
            if held := self._fenced(tx, attempt, status="succeeded", progress=1.0, **outcome):
                self.store.results.add(tx, attempt, result.tables)
            return held

        if self.store.transact(steps):
            self.store.results.clear_scratch(attempt)
        else:
            self.store.results.discard(attempt)

    def fail(self, attempt: JobRecord, failure: Failure) -> None:
        self._abandon(attempt, status="failed", error=failure)

    def hand_back(self, attempt: JobRecord) -> None:
        self._abandon(attempt, status="queued", progress=0.0)

    def crash(self, attempt: JobRecord, cause: str) -> None:
        crashes = attempt.crashes + 1
        log.warning("job %s: attempt %d crashed: %s", attempt.id, attempt.attempts, cause)
        if crashes < MAX_CRASHES:
            self._abandon(attempt, status="queued", progress=0.0, crashes=crashes)
        else:
            self.fail(attempt, Failure(cause=f"the job crashed {crashes} times; the last time, {cause}"))

    def recover(self, idle: WorkerRecord) -> None:
        """On behalf of a worker with no job, rescue those that no other worker will finish."""
        self.queues.return_popped()
        for job in self.store.jobs.find_all(self.queues.running()):
            # A replacement has its predecessor's id, and so need not wait for the lease to end.
            if job.status == "running" and (job.worker == idle.id or self.queues.expired(job)):
                self.crash(job, "its worker died or stopped answering")
        if idle.state != "failed":
            self._adopt_waiting(idle)

    def _adopt_waiting(self, idle: WorkerRecord) -> None:
        staffed = {worker.queue for worker in self.store.pool.workers() if worker.state != "failed"}
        for queue in set(HARDWARE) - staffed - {idle.queue}:
            for job in self.store.jobs.find_all(self.queues.waiting(queue)):
                if job.requested_device == "auto":
                    self.store.transact(partial(self._reroute, job.id, idle.queue))

    def _reroute(self, job_id: str, queue: Hardware, tx: Transaction) -> None:
        job = self.store.jobs.find(job_id, tx)
        if job and job.status == "queued":
            self._change(tx, job, queue=queue)

    def _abandon(self, attempt: JobRecord, **changes: object) -> None:
        def steps(tx: Transaction) -> None:
            self._fenced(tx, attempt, **changes)
            # Recovery can lose a race with the very attempt that it took for dead.
            job = self.store.jobs.find(attempt.id, tx)
            if not (job and job.status == "succeeded" and job.attempts == attempt.attempts):
                tx.afterwards.append(partial(self.store.results.discard, attempt))

        self.store.transact(steps)

    def _fenced(self, tx: Transaction, attempt: JobRecord, **changes: object) -> bool:
        job = self.store.jobs.find(attempt.id, tx)
        if job is None or job.status != "running" or job.attempts != attempt.attempts:
            return False
        self._change(tx, job, **changes)
        return True

    def _change(self, tx: Transaction, before: JobRecord, **changes: object) -> JobRecord:
        job = before.model_copy(update=changes)
        if job.ended:
            job = job.model_copy(update={"finished_at": now()})
            self.store.files.release(tx, job)
        self.store.jobs.save(tx, before, job)
        self.queues.withdraw(tx.writes, before)
        self.queues.place(tx.writes, job)
        return job
