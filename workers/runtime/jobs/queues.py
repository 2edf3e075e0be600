"""Every use of RQ, whose version is pinned because this module relies on its internals.

An RQ job is only a ticket that bears the id of our record, and changes in the same transaction.
While a job has a step that could start, it has one ticket, and waits its turn. RQ's list offers the
few whose turns are next, but for those just popped, which are in its intermediate list. Each running
step has a lease in the started registry, under its claim's number.
"""

import logging
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cached_property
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

from workers.runtime.jobs.turns import FIRST, Turns, line_of
from workers.store.backends.database import OUTAGES, texts
from workers.store.records import Hardware
from workers.store.records.jobs import Attempt, JobRecord, Step
from workers.store.work.pool import LEASE_SECONDS

HARDWARE: tuple[Hardware, ...] = get_args(Hardware)

_OFFERED = 4
"""So that workers need not wait for each other's claims."""
_OFFER = (
    FIRST
    + f"""
local ids = first_not_in(KEYS[3], {_OFFERED})
if table.concat(ids) ~= table.concat(redis.call('LRANGE', KEYS[2], 0, -1)) then
    redis.call('DEL', KEYS[2])
    if #ids > 0 then redis.call('RPUSH', KEYS[2], unpack(ids)) end
end
"""
)


class _Place(NamedTuple):
    """Where a job waits. Each claim uses one up."""

    queue: Hardware
    claims: int
    line: str
    small: bool


def _place(job: JobRecord | None) -> _Place | None:
    if job is None or job.next_step is None:
        return None
    return _Place(job.queue, job.claims, line_of(job), job.small)


def _leases(job: JobRecord | None) -> dict[tuple[Hardware, int], Attempt]:
    return {(job.queue, step.claim): Attempt(job, step) for step in job.running_steps} if job else {}


class _Queue(Queue):
    """One list for all projects, as a worker on two queues can lose a job."""

    @cached_property
    def turns(self) -> Turns:
        return Turns(self.connection, self.name, "all")

    @cached_property
    def small_turns(self) -> Turns:
        """For side lanes. Counted apart, or a project's small jobs would use up the turns of its large ones."""
        return Turns(self.connection, self.name, "small")

    def add(self, writes: Pipeline, job: JobRecord) -> None:
        self.enqueue(job.kind, job_id=job.id, pipeline=writes)
        self.turns.join(writes, job)
        if job.small:
            self.small_turns.join(writes, job)

    def withdraw(self, writes: Pipeline, job: JobRecord, claimed: Step | None) -> None:
        self.turns.leave(writes, job, served=claimed is not None and not claimed.lane)
        if job.small:
            self.small_turns.leave(writes, job, served=claimed is not None)
        writes.lrem(self.intermediate_queue_key, 0, job.id)
        writes.delete(Ticket.key_for(job.id))

    def offer(self, writes: Pipeline) -> None:
        writes.eval(_OFFER, 3, self.turns.name, self.key, self.intermediate_queue_key)

    def push_job_id(self, job_id: str, pipeline: Pipeline | None = None, at_front: bool = False) -> None:
        """`offer` fills the list."""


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
            claimed = (step for step in job.running_steps if step.claim > before.claims) if job else iter(())
            self[was.queue].withdraw(writes, before, next(claimed, None))
        if job and place and was != place:
            self[place.queue].add(writes, job)
        reordered = {each.queue for each in (was, place) if each and was != place}
        held, holds = _leases(before), _leases(job)
        for lease in held.keys() - holds.keys():
            attempt, queue = held[lease], self[lease[0]]
            queue.started_job_registry.remove_execution(self._execution(attempt), pipeline=writes)
            if not attempt.step.lane and (seconds := int(attempt.step.seconds)) > 0:
                queue.turns.charge(writes, attempt.job.project, seconds)
                reordered.add(lease[0])
        for name in reordered:
            self[name].offer(writes)
        for lease in holds.keys() - held.keys():
            self.renew(writes, holds[lease])

    def renew(self, writes: Pipeline, attempt: Attempt) -> None:
        self[attempt.job.queue].started_job_registry.add_execution(self._execution(attempt), writes, LEASE_SECONDS)

    def _execution(self, attempt: Attempt) -> Execution:
        return Execution(str(attempt.step.claim), attempt.job.id, self._redis)

    def lengths(self) -> dict[Hardware, int]:
        with self._redis.pipeline(transaction=False) as reads:
            for queue in self._queues.values():
                queue.turns.count(reads)
            return dict(zip(self._queues, reads.execute(), strict=True))

    def waiting(self, name: Hardware, most: int | None = None) -> Sequence[str]:
        """The next to start, or else all by age."""
        queue = self[name]
        return queue.turns.first(most, queue.intermediate_queue_key) if most else queue.turns.members()

    def waiting_small(self, name: Hardware, most: int) -> Sequence[str]:
        return self[name].small_turns.first(most, self[name].intermediate_queue_key)

    def positions(self, jobs: Sequence[JobRecord]) -> list[int | None]:
        """For each that is queued, the number of jobs ahead of it."""
        queued = [job for job in jobs if job.status == "queued"]
        with self._redis.pipeline(transaction=False) as reads:
            for job in queued:
                self[job.queue].turns.locate(reads, job)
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
            if self._redis.exists(queue.intermediate_queue_key):
                self._offer_again(queue)

    def upgrade(self, find: Callable[[list[str]], Iterable[JobRecord]]) -> None:
        """In format 1 RQ's list held every ticket, and a second list named those of batches."""
        for queue in self._queues.values():
            lists = queue.intermediate_queue_key, queue.key
            for job in filter(_place, find([id_ for name in lists for id_ in texts(self._redis.lrange(name, 0, -1))])):
                with self._redis.pipeline() as writes:
                    queue.add(writes, job)
                    writes.execute()
            self._redis.delete(f"{queue.key}:batched")
            self._offer_again(queue)

    def _offer_again(self, queue: _Queue) -> None:
        with self._redis.pipeline() as writes:
            writes.delete(queue.intermediate_queue_key)
            queue.offer(writes)
            writes.execute()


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
