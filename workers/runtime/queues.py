"""Every use of RQ, whose version is pinned because this module relies on its internals.

An RQ job is only a ticket that bears the id of our record. Its place follows the record's status,
in the same transaction: a queued job is in its queue (or, just popped, in RQ's intermediate list),
and a running one is in the started registry, under the number of its attempt, until its lease ends.
"""

import logging
from collections.abc import Callable
from typing import get_args

from redis import Redis
from redis.client import Pipeline
from rq import Queue, SimpleWorker
from rq.executions import Execution
from rq.job import Job as Ticket
from rq.serializers import JSONSerializer
from rq.utils import now
from rq.worker import WorkerStatus
from rq.worker_registration import clean_worker_registry

from workers.store.pool import LEASE_SECONDS
from workers.store.records import Hardware
from workers.store.records.jobs import JobRecord

HARDWARE: tuple[Hardware, ...] = get_args(Hardware)


class Queues:
    def __init__(self, client: Redis) -> None:
        self._redis = client
        self._queues = {name: Queue(f"seqwarp-{name}", client, serializer=JSONSerializer) for name in HARDWARE}

    def __getitem__(self, name: Hardware) -> Queue:
        return self._queues[name]

    def withdraw(self, writes: Pipeline, job: JobRecord) -> None:
        """Take the ticket from where the job's status had put it."""
        queue = self[job.queue]
        if job.status == "queued":
            writes.lrem(queue.intermediate_queue_key, 1, job.id)
            queue.remove(job.id, writes)
            writes.delete(Ticket.key_for(job.id))
        elif job.status == "running":
            queue.started_job_registry.remove_execution(self._execution(job), pipeline=writes)

    def place(self, writes: Pipeline, job: JobRecord) -> None:
        """Put the ticket where the job's status says. For a running job, this starts a fresh lease."""
        queue = self[job.queue]
        if job.status == "queued":
            queue.enqueue(job.kind, job_id=job.id, at_front=job.attempts > 0, pipeline=writes)
        elif job.status == "running":
            queue.started_job_registry.add_execution(self._execution(job), writes, LEASE_SECONDS)

    def _execution(self, job: JobRecord) -> Execution:
        return Execution(str(job.attempts), job.id, self._redis)

    def lengths(self) -> dict[Hardware, int]:
        return {name: queue.count for name, queue in self._queues.items()}

    def waiting(self, name: Hardware) -> list[str]:
        return self[name].get_job_ids()

    def position(self, job: JobRecord) -> int | None:
        """The number of jobs ahead of a queued one."""
        return (self[job.queue].get_job_position(job.id) or 0) if job.status == "queued" else None

    def running(self) -> list[str]:
        registries = (queue.started_job_registry for queue in self._queues.values())
        return [job_id for registry in registries for job_id in registry.get_job_ids(cleanup=False)]

    def expired(self, job: JobRecord) -> bool:
        registry = self[job.queue].started_job_registry
        deadline = self._redis.zscore(registry.key, self._execution(job).composite_key)
        return deadline is not None and deadline <= now().timestamp()

    def return_popped(self) -> None:
        """Put back tickets whose worker may have died between popping and claiming them.

        If it is alive no harm is done: only one claim can succeed, and it withdraws the ticket.
        """
        for queue in self._queues.values():
            while self._redis.lmove(queue.intermediate_queue_key, queue.key, "RIGHT", "LEFT"):
                pass


class QueueWorker(SimpleWorker):
    """RQ's loop, registration and signals, around our own way to run, heartbeat and recover.

    Left alone, RQ makes a dozen writes of its own for each job, and each waits for an fsync.
    """

    dequeue_timeout = 1
    max_connection_wait_time = 2.0

    def __init__(
        self, queue: Queue, *, run: Callable[[str], None], tend: Callable[[], None], recover: Callable[[], None]
    ) -> None:
        """Between jobs `tend` is called at every turn, and `recover` about once a second."""
        super().__init__([queue], connection=queue.connection, serializer=JSONSerializer, maintenance_interval=1)
        self._run, self._tend, self._recover = run, tend, recover

    @property
    def stopping(self) -> bool:
        return self._stop_requested

    def serve(self) -> None:
        self.work(logging_level=logging.getLevelName(logging.WARNING))

    def stay_registered(self, writes: Pipeline) -> None:
        super().heartbeat(LEASE_SECONDS, writes)
        writes.hset(self.key, mapping=self.serialize())
        super().set_state(self._state, writes)

    def execute_job(self, job: Ticket, queue: Queue) -> None:
        self.set_state(WorkerStatus.BUSY)  # a signal now sets `stopping`, where it would have raised
        self._run(job.id)
        self.set_state(WorkerStatus.IDLE)

    def heartbeat(self, timeout: int | None = None, pipeline: Pipeline | None = None) -> None:
        if not self.stopping:
            self._tend()

    def set_state(self, state: str, pipeline: Pipeline | None = None) -> None:
        self._state = state

    def run_maintenance_tasks(self) -> None:
        self._recover()
        clean_worker_registry(self.queues[0])
        self.last_cleaned_at = now()  # type: ignore[assignment]
