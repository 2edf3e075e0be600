"""Every use of RQ, whose version is pinned because this module relies on its internals.

An RQ job is only a ticket that bears the id of our record, and changes in the same transaction.
While a job has a step that could start, one ticket is in its queue (or, just popped, in RQ's
intermediate list). Each running step has a lease in the started registry, under its claim's number.
"""

import logging
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple, cast, get_args

from redis import Redis
from redis.client import Pipeline
from rq import Queue, SimpleWorker
from rq.executions import Execution
from rq.job import Job as Ticket
from rq.serializers import JSONSerializer
from rq.utils import now
from rq.worker import WorkerStatus
from rq.worker_registration import clean_worker_registry

from workers.store.database import OUTAGES
from workers.store.pool import LEASE_SECONDS
from workers.store.records import Hardware
from workers.store.records.jobs import Attempt, JobRecord

HARDWARE: tuple[Hardware, ...] = get_args(Hardware)


# A ticket that has just been popped is no longer there to go before.
_JOIN_BEFORE_BATCHES = """
for at = 0, redis.call('LLEN', KEYS[2]) - 1 do
    if redis.call('LINSERT', KEYS[1], 'BEFORE', redis.call('LINDEX', KEYS[2], at), ARGV[1]) > 0 then return end
end
redis.call('RPUSH', KEYS[1], ARGV[1])
"""
# Each part is nearly in the order of its ids, so bisection spares most searches the whole list.
_LOCATE = """
local id, low, high = ARGV[1], 0, redis.call('LLEN', KEYS[1])
local singles = math.max(high - redis.call('LLEN', KEYS[2]), 0)
if ARGV[2] == '' then high = singles else low = singles end
while high - low > 1 do
    local middle = math.floor((low + high) / 2)
    if redis.call('LINDEX', KEYS[1], middle) <= id then low = middle else high = middle end
end
local first = math.max(low - 16, 0)
for at, near in ipairs(redis.call('LRANGE', KEYS[1], first, low + 16)) do
    if near == id then return first + at - 1 end
end
return redis.call('LPOS', KEYS[1], id)
"""


class _Place(NamedTuple):
    """Where a job's ticket was put. Each claim uses one up."""

    queue: Hardware
    claims: int
    at_front: bool


def _place(job: JobRecord | None) -> _Place | None:
    """A job that has started is first in line for one worker, and takes its turn for any more."""
    if job is None or job.next_step is None:
        return None
    return _Place(job.queue, job.claims, at_front=job.claims > 0 and not job.running_steps)


def _leases(job: JobRecord | None) -> dict[tuple[Hardware, int], Attempt]:
    return {(job.queue, step.claim): Attempt(job, step) for step in job.running_steps} if job else {}


class _Queue(Queue):
    """One list in two parts, as a worker on two queues can lose a job: single jobs, and then those of batches."""

    @property
    def _batched(self) -> str:
        """Lists the second part."""
        return f"{self.key}:batched"

    def add(self, writes: Pipeline, job: JobRecord, at_front: bool) -> None:
        self.enqueue(job.kind, job_id=job.id, pipeline=writes)
        if at_front and not job.batch:
            writes.lpush(self.key, job.id)
        elif at_front or not job.batch:
            writes.eval(_JOIN_BEFORE_BATCHES, 2, self.key, self._batched, job.id)
        else:
            writes.rpush(self.key, job.id)
        if job.batch:
            (writes.lpush if at_front else writes.rpush)(self._batched, job.id)

    def withdraw(self, writes: Pipeline, job: JobRecord) -> None:
        for place in (self.intermediate_queue_key, self.key, *([self._batched] if job.batch else [])):
            writes.lrem(place, 1, job.id)
        writes.delete(Ticket.key_for(job.id))

    def locate(self, reads: Pipeline, job: JobRecord) -> None:
        reads.eval(_LOCATE, 2, self.key, self._batched, job.id, job.batch or "")

    def push_job_id(self, job_id: str, pipeline: Pipeline | None = None, at_front: bool = False) -> None:
        """`add` chooses the place."""


class Queues:
    def __init__(self, client: Redis) -> None:
        self._redis = client
        self._queues = {name: _Queue(f"seqwarp-{name}", client, serializer=JSONSerializer) for name in HARDWARE}

    def __getitem__(self, name: Hardware) -> _Queue:
        return self._queues[name]

    def follow(self, writes: Pipeline, before: JobRecord | None, job: JobRecord | None) -> None:
        """Bring the ticket and the leases into line with a change of the record."""
        was, place = _place(before), _place(job)
        if before and was and was != place:
            self[was.queue].withdraw(writes, before)
        if job and place and was != place:
            self[place.queue].add(writes, job, place.at_front)
        held, holds = _leases(before), _leases(job)
        for lease in held.keys() - holds.keys():
            self[lease[0]].started_job_registry.remove_execution(self._execution(held[lease]), pipeline=writes)
        for lease in holds.keys() - held.keys():
            self.renew(writes, holds[lease])

    def renew(self, writes: Pipeline, attempt: Attempt) -> None:
        self[attempt.job.queue].started_job_registry.add_execution(self._execution(attempt), writes, LEASE_SECONDS)

    def _execution(self, attempt: Attempt) -> Execution:
        return Execution(str(attempt.step.claim), attempt.job.id, self._redis)

    def lengths(self) -> dict[Hardware, int]:
        with self._redis.pipeline(transaction=False) as reads:
            for queue in self._queues.values():
                reads.llen(queue.key)
            return dict(zip(self._queues, reads.execute(), strict=True))

    def waiting(self, name: Hardware, most: int = -1) -> list[str]:
        return self[name].get_job_ids(0, most)

    def positions(self, jobs: Sequence[JobRecord]) -> list[int | None]:
        """For each that is queued, the number of jobs ahead of it."""
        queued = [job for job in jobs if job.status == "queued"]
        with self._redis.pipeline(transaction=False) as reads:
            for job in queued:
                self[job.queue].locate(reads, job)
            found = {job.id: at or 0 for job, at in zip(queued, reads.execute(), strict=True)}
        return [found.get(job.id) for job in jobs]

    def running(self) -> set[str]:
        registries = (queue.started_job_registry for queue in self._queues.values())
        return {job_id for registry in registries for job_id in registry.get_job_ids(cleanup=False)}

    def lapsed(self) -> list[tuple[str, float]]:
        """The name of each attempt whose lease has run out, and when it did."""
        keys, end = (queue.started_job_registry.key for queue in self._queues.values()), now().timestamp()
        leases = (lease for key in keys for lease in self._redis.zrangebyscore(key, 0, end, withscores=True))
        return [(name.decode().replace(":", "."), end) for name, end in cast(Iterable[tuple[bytes, float]], leases)]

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

    def subscribe(self) -> None:
        """RQ's commands can be lost on the way. Cancelling and draining are in our records."""

    def check_for_suspension(self, burst: bool) -> None:
        pass

    def set_shutdown_requested_date(self) -> None:
        """It would talk to Redis from a signal handler."""

    def run_maintenance_tasks(self) -> None:
        with suppress(*OUTAGES):
            self._recover()
            clean_worker_registry(self.queues[0])
        self.last_cleaned_at = now()  # type: ignore[assignment]
