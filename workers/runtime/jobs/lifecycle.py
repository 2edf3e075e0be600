"""Every change of a job's state. Each is one transaction over its record, its files, its ticket and its leases.

A worker's changes are fenced: they apply only while the stored record is still running its attempt.
So any of them may be repeated, if it is not known to have committed.
"""

import logging
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from pydantic import JsonValue

from workers import __version__
from workers.runtime.jobs.hooks import on_change
from workers.runtime.jobs.queues import HARDWARE, Queues
from workers.settings import Settings
from workers.store.backends.database import Transaction
from workers.store.errors import ConflictError, NotReadyError
from workers.store.output.files import Output, blobs_in_doubt
from workers.store.output.results import WrittenTable
from workers.store.records import Hardware, now
from workers.store.records.files import FileRecord
from workers.store.records.jobs import Attempt, Failure, JobRecord, Shards, Step
from workers.store.records.workers import WorkerRecord
from workers.store.store import Store

MAX_CRASHES = 3

log = logging.getLogger(__name__)


class Result(NamedTuple):
    summary: dict[str, JsonValue]
    warnings: list[str]
    tables: dict[str, WrittenTable]
    inputs: dict[str, list[FileRecord]]
    """With the digests that files in place lacked."""
    outputs: Sequence[Output] = ()


class Lifecycle:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.store = Store(settings)
        self.queues = Queues(self.store.redis)
        self.store.upgrades.run("queues", partial(self.queues.upgrade, self.store.jobs.each))
        self.store.upgrades.run("shards", self.restart_spread)

    def create(self, tx: Transaction, job: JobRecord) -> None:
        self.store.results.check_room()
        self.store.jobs.save(tx, None, job)
        self.store.files.hold(tx, job)
        self.queues.follow(tx.writes, None, job)
        _log_afterwards(tx, job, f"queued for a {job.queue.upper()}")

    def cancel_in(self, tx: Transaction, job: JobRecord) -> JobRecord:
        """It takes effect at once: the workers that have the job find themselves fenced out."""
        if job.status == "cancelled":
            return job
        if job.ended:
            raise ConflictError(f"the job has already {job.status}")
        return self._change(tx, job, status="cancelled")

    def delete_in(self, tx: Transaction, job: JobRecord) -> None:
        self.store.jobs.remove(tx, job)
        self.store.results.remove(tx, job)
        self._let_go(tx, job)
        self.store.files.remove_own(tx, job)
        self.queues.follow(tx.writes, job, None)
        on_change(self.store, tx, job, None)
        _log_afterwards(tx, job, "deleted")

    def reroute(self, job_id: str, queue: Hardware) -> None:
        def steps(tx: Transaction) -> None:
            job = self.store.jobs.find(job_id, tx)
            if job and job.next_step:
                self._change(tx, job, queue=queue)

        self.store.transact(steps)

    def mark_heavy(self, job_id: str) -> None:
        """Keep it out of side lanes. It keeps its turn."""

        def steps(tx: Transaction) -> None:
            if (job := self.store.jobs.find(job_id, tx)) and not job.ended:
                self._change(tx, job, heavy=True)

        self.store.transact(steps)

    def claim(self, job_id: str, worker: WorkerRecord, lane: int = 0) -> Attempt | None:
        """The job's next step, if it still has one for this lane of this worker."""

        def steps(tx: Transaction) -> Attempt | None:
            job = self.store.jobs.find(job_id, tx)
            if not (job and (step := job.next_step) and job.queue == worker.queue):
                return None
            if (lane and not job.small) or self.store.pool.is_drained(worker.id, tx):
                return None
            start = {"claim": job.claims + 1, "attempts": step.attempts + 1, "started_at": now(), "lane": lane}
            mine = step.model_copy(update=start | {"status": "running", "worker": worker.id, "device": worker.device})
            steps = [mine if each is step else each for each in job.steps]
            job = self._change(
                tx,
                job,
                steps=steps,
                status="running",
                claims=mine.claim,
                attempts=max(job.attempts, mine.attempts),
                started_at=job.started_at if job.status == "running" else mine.started_at,
                worker=worker.id,
                device="; ".join(sorted({each.device for each in steps if each.device})),
                version=__version__,
            )
            _log_afterwards(tx, job, f"{_describe(job, mine)} started, attempt {mine.attempts}", worker=worker.id)
            return Attempt(job, mine)

        return self.store.transact(steps)

    def renew(self, attempt: Attempt, progress: float) -> bool:
        """Extend the lease. False if the job has ended or is deleted, or the step was given to another worker."""

        def change(tx: Transaction, job: JobRecord, step: Step) -> None:
            self.queues.renew(tx.writes, Attempt(job, step))
            # Each write of the record makes the other shards' transactions, and a cancel, start again.
            if progress > step.progress + (0.05 if step.shard else 0):
                self._change(tx, job, steps=_with(job, step, progress=progress))

        return self._fenced(attempt, change)

    def spread(self, attempt: Attempt, shards: list[range]) -> None:
        steps = [*(Step(shard=(shard.start, shard.stop)) for shard in shards), Step()]
        self._end(attempt, lambda tx, job, _: self._change(tx, job, steps=steps))

    def finish_shard(self, attempt: Attempt) -> None:
        def change(tx: Transaction, job: JobRecord, step: Step) -> None:
            self._change(tx, job, steps=_with(job, step, status="done", progress=1, finished_at=now()))

        self._end(attempt, change)

    def succeed(self, attempt: Attempt, result: Result) -> None:
        def change(tx: Transaction, job: JobRecord, _: Step) -> None:
            tables = {name: table.record for name, table in result.tables.items()}
            outcome = {"summary": result.summary, "warnings": result.warnings, "tables": tables}
            outputs = self.store.files.add(tx, job.project, result.outputs, job=job.id)
            self._change(tx, job, status="succeeded", progress=1.0, inputs=result.inputs, outputs=outputs, **outcome)
            self.store.results.add(tx, job, result.tables)

        try:
            self.store.blobs.space.expect_write(sum(len(table.content) for table in result.tables.values()))
            self._fenced(attempt, change)
        except (OSError, NotReadyError) as error:
            self._fenced(attempt, partial(self._crash, f"its files could not be stored: {error}"))
        for output in result.outputs:
            self.store.files.settle(attempt.job.project, output)
        self.tidy(attempt.name)

    def fail(self, attempt: Attempt, failure: Failure) -> None:
        self._end(attempt, lambda tx, job, _: self._change(tx, job, status="failed", error=failure))

    def hand_back(self, attempt: Attempt) -> None:
        self._end(attempt, self._requeue)

    def crash(self, attempt: Attempt, cause: str) -> None:
        self._end(attempt, partial(self._crash, cause))

    def _crash(self, cause: str, tx: Transaction, job: JobRecord, step: Step) -> None:
        self.store.jobs.count_crash(tx, job)
        _log_afterwards(tx, job, f"{_describe(job, step)} crashed: {cause}", logging.WARNING, step.worker)
        if (crashes := step.crashes + 1) < MAX_CRASHES:
            self._requeue(tx, job, step, crashes=crashes)
        else:
            failure = Failure(cause=f"the job crashed {crashes} times; the last time, {cause}")
            self._change(tx, job, status="failed", error=failure)

    def restart_spread(self) -> None:
        """Shards tell their merge what only the version that ran them understands."""

        def steps(job_id: str, tx: Transaction) -> None:
            if (job := self.store.jobs.find(job_id, tx)) and job.steps[:-1]:
                self._change(tx, job, steps=[Step()], shards=None, status="queued")
                tx.afterwards += (partial(self.tidy, Attempt(job, step).name) for step in job.steps if step.claim)

        for job_id in self.queues.running().union(*map(self.queues.waiting, HARDWARE)):
            self.store.transact(partial(steps, job_id))

    def running(self) -> list[Attempt]:
        jobs = self.store.jobs.find_all(self.queues.running())
        return [Attempt(job, step) for job in jobs for step in job.running_steps]

    def tidy(self, attempt_name: str) -> None:
        job = self.store.jobs.find(attempt_name.partition(".")[0])
        if not (job and job.needs(attempt_name)):
            self.store.files.settle_doubts(blobs_in_doubt(self.store.blobs, attempt_name))
            self.store.results.tidy(attempt_name, job)

    def _requeue(self, tx: Transaction, job: JobRecord, step: Step, **changes: object) -> None:
        steps = _with(job, step, status="waiting", progress=0, **changes)
        self._change(tx, job, steps=steps, status="running" if len(job.running_steps) > 1 else "queued")

    def _end(self, attempt: Attempt, change: Callable[[Transaction, JobRecord, Step], object]) -> None:
        self._fenced(attempt, change)
        self.tidy(attempt.name)

    def _fenced(self, attempt: Attempt, change: Callable[[Transaction, JobRecord, Step], object]) -> bool:
        def steps(tx: Transaction) -> bool:
            if job := self.store.jobs.find(attempt.job.id, tx):
                for step in job.running_steps:
                    if step.claim == attempt.step.claim:
                        change(tx, job, step)
                        return True
            return False

        return self.store.transact(steps)

    def _change(self, tx: Transaction, before: JobRecord, **changes: object) -> JobRecord:
        job = before.model_copy(update=changes)
        if job.ended:
            job = job.model_copy(update={"finished_at": now(), "steps": []})
            self._let_go(tx, before)
            _log_afterwards(tx, job, f"failed: {job.error.cause}" if job.error else job.status)
        else:
            job = job.model_copy(update=_summed_up(job.steps))
        self.store.jobs.save(tx, before, job)
        self.queues.follow(tx.writes, before, job)
        on_change(self.store, tx, before, job)
        return job

    def _let_go(self, tx: Transaction, job: JobRecord) -> None:
        """Of its inputs, and its finished shards' rows. A running attempt is tidied once it has stopped writing."""
        self.store.files.release(tx, job)
        done = (Attempt(job, step) for step in job.steps if step.status == "done")
        tx.afterwards += (partial(self.store.results.tidy, attempt.name, None) for attempt in done)


def _with(job: JobRecord, step: Step, **changes: object) -> list[Step]:
    return [each.model_copy(update=changes) if each is step else each for each in job.steps]


def _summed_up(steps: list[Step]) -> dict[str, object]:
    """What users see of a job's steps."""
    if not (shards := steps[:-1]):
        return {"progress": steps[0].progress}
    done = sum(shard.status == "done" for shard in shards)
    workers = sorted({shard.worker for shard in shards if shard.worker})
    progress = round(sum(shard.progress for shard in shards) / len(shards), 4)
    return {"progress": progress, "shards": Shards(total=len(shards), done=done, workers=workers)}


def _describe(job: JobRecord, step: Step) -> str:
    if step.shard:
        return f"shard {job.steps.index(step) + 1} of {len(job.steps) - 1}"
    return "merge" if job.shards else job.kind


def _log_afterwards(
    tx: Transaction, job: JobRecord, event: str, level: int = logging.INFO, worker: str | None = None
) -> None:
    fields = {"job": job.id, "project": job.project, "worker": worker}
    tx.afterwards.append(partial(log.log, level, event, extra=fields))
