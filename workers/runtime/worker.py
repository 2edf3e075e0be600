"""A worker's parent process: it takes jobs from RQ, watches over its child, and never touches CUDA."""

import logging
import os
import socket
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from typing import TypeVar

import redis

from workers.engine.gpus import Gpu
from workers.runtime.engine_process import Crash, Ending, EngineProcess, ShardDone, Spread, Task
from workers.runtime.leases import lease_cpu_slot, lease_gpu
from workers.runtime.lifecycle import MAX_CRASHES, Lifecycle, Result
from workers.runtime.queues import QueueWorker
from workers.runtime.recovery import DEATH, Rescuer
from workers.settings import Settings
from workers.store import directory
from workers.store.database import OUTAGES, Transaction
from workers.store.errors import SetupError
from workers.store.records.jobs import Attempt, Failure
from workers.store.records.workers import WorkerRecord

T = TypeVar("T")

_TICK_SECONDS = 0.25
"""How soon a running job's progress shows, and its cancellation is noticed."""
_HEARTBEAT_SECONDS = 1
_RETRY_SECONDS = 60

log = logging.getLogger(__name__)


def main(settings: Settings, gpu: Gpu | None) -> None:
    try:
        name, lease = _await_gpu(settings, gpu) if gpu else lease_cpu_slot(settings)
        with lease:
            Worker(settings, name, gpu).serve()
    except (SetupError, redis.RedisError) as error:
        log.error("the worker cannot go on: %s", error)
        sys.exit(1)


def _await_gpu(settings: Settings, gpu: Gpu) -> tuple[str, ExitStack]:
    """The worker's id, and its lease."""
    if not (lease := lease_gpu(settings, gpu)):
        log.warning("%s already has a worker, of this service or another; standing by until that ends", gpu.uuid)
    while not lease:
        time.sleep(_HEARTBEAT_SECONDS)
        lease = lease_gpu(settings, gpu)
    return f"{socket.gethostname()}-{gpu.uuid[:12]}", lease


class Worker:
    def __init__(self, settings: Settings, worker_id: str, gpu: Gpu | None) -> None:
        self._settings = settings
        self._lifecycle = Lifecycle(settings)
        self._store = self._lifecycle.store
        self._record = WorkerRecord(
            id=worker_id,
            host=socket.gethostname(),
            pid=os.getpid(),
            queue="gpu" if gpu else "cpu",
            gpu=gpu.uuid if gpu else None,
            device=gpu.model if gpu else "CPU",
        )
        self._log = logging.LoggerAdapter(log, {"worker": worker_id})
        self._rescuer = Rescuer(self._lifecycle)
        queue = self._lifecycle.queues[self._record.queue]
        self._rq = QueueWorker(queue, run=self._run, tend=self._tend, recover=self._recover)
        self._engine = EngineProcess(settings, self._record.gpu)
        self._next_heartbeat, self._claim_in_doubt = 0.0, False

    def serve(self) -> None:
        """Until a signal, or an error, after which the supervisor starts a new worker."""
        try:
            # Its predecessor had the same id, and has let go of the lock, so no lease need be waited out.
            for attempt in self._own_attempts():
                self._lifecycle.crash(attempt, DEATH)
            self._rq.serve()
        finally:
            self._engine.kill()
            with suppress(redis.RedisError):
                self._store.pool.leave(self._record.id)

    def _tend(self) -> None:
        """Return once the child is ready for a job, replacing it as often as need be."""
        failed_starts = 0
        while True:
            if not self._engine.alive:
                # Or a host that has lost its mount would crash each job in the queue three times.
                while cause := directory.why_unwritable(self._settings.data_dir):
                    self._sit_out(cause)
                self._engine = EngineProcess(self._settings, self._record.gpu)
            if self._engine.report:
                if self._engine.wait(0) is None:
                    return self._heartbeat(state="ready", error=None, device=self._engine.report.device)
                self._log.warning("the engine's process died while idle")
            elif crash := self._await_engine():
                failed_starts += 1
                if not crash.silent or failed_starts >= MAX_CRASHES:  # one kill says nothing of the device
                    self._sit_out(crash.cause)

    def _await_engine(self) -> Crash | None:
        while not self._engine.report:
            # A device that has failed stays out of the pool until it passes.
            self._heartbeat(state="failed" if self._record.error else "starting")
            if isinstance(ending := self._engine.wait(_HEARTBEAT_SECONDS), Crash):
                return ending
        self._log.info("ready on %s", self._engine.report.device)
        return None

    def _sit_out(self, cause: str) -> None:
        self._log.error("cannot run jobs on its %s: %s", self._record.device, cause)
        for _ in range(_RETRY_SECONDS // _HEARTBEAT_SECONDS):
            self._heartbeat(state="failed", error=cause)
            time.sleep(_HEARTBEAT_SECONDS)

    def _heartbeat(self, **changes: object) -> None:
        """Write the worker's record if it is due, or has changed in more than its memory."""
        engine = self._engine
        record = self._record.model_copy(update=changes | {"engine_pid": engine.pid if engine.alive else None})
        if record == self._record and time.monotonic() < self._next_heartbeat:
            return
        record = record.model_copy(update={"memory": engine.report and engine.report.memory})

        def steps(tx: Transaction) -> None:
            self._store.pool.announce(tx, record)
            self._rq.stay_registered(tx.writes)

        with suppress(*OUTAGES):
            self._store.transact(steps)
        self._record, self._next_heartbeat = record, time.monotonic() + _HEARTBEAT_SECONDS

    def _recover(self) -> None:
        self._rescuer.requeue_lost()
        if self._record.takes_jobs and not self._store.pool.is_drained(self._record.id):
            self._rescuer.adopt(self._record.queue)

    def _own_attempts(self) -> list[Attempt]:
        return [attempt for attempt in self._lifecycle.running() if attempt.step.worker == self._record.id]

    def _run(self, job_id: str) -> None:
        task = self._persist(partial(self._claim, job_id))
        if task is None:
            return self._persist(self._rest_while_drained)
        self._engine.start(task)
        return self._persist(partial(self._commit, task.attempt, self._watch(task.attempt)))

    def _claim(self, job_id: str) -> Task | None:
        room, pool = self._store.results.room(), self._store.pool.workers()
        # If Redis went away before it answered, the claim may have been made.
        made = self._own_attempts() if self._claim_in_doubt else []
        self._claim_in_doubt = True
        attempt = made[0] if made else self._lifecycle.claim(job_id, self._record)
        self._claim_in_doubt = False
        workers = sum(each.takes_jobs and each.queue == self._record.queue for each in pool)
        return Task(attempt, room, workers) if attempt else None

    def _rest_while_drained(self) -> None:
        while self._store.pool.is_drained(self._record.id) and not self._rq.stopping:
            self._rescuer.requeue_lost()  # which returns the ticket that this worker popped
            self._tend()
            time.sleep(_TICK_SECONDS)

    def _watch(self, attempt: Attempt) -> Ending | None:
        """How the attempt ended; None if the worker is stopping or the step is no longer its own."""
        while (ending := self._engine.wait(_TICK_SECONDS)) is None:
            self._heartbeat()
            if self._rq.stopping or not self._renew(attempt):
                self._engine.kill()
                break
            if attempt.seconds > self._settings.job_timeout:
                self._engine.kill()
                limit = f"{self._settings.job_timeout:g} seconds (SEQWARP_JOB_TIMEOUT)"
                return Failure(cause=f"the job ran for longer than the limit of {limit}")
        return ending

    def _renew(self, attempt: Attempt) -> bool:
        try:
            return self._lifecycle.renew(attempt, self._engine.report.progress if self._engine.report else 0)
        except OUTAGES:
            return True  # the work goes on without Redis, and its commit is fenced

    def _commit(self, attempt: Attempt, ending: Ending | None) -> None:
        match ending:
            case Result():
                self._lifecycle.succeed(attempt, ending)
            case Spread(shards):
                self._lifecycle.spread(attempt, shards)
            case ShardDone():
                self._lifecycle.finish_shard(attempt)
            case Failure():
                self._lifecycle.fail(attempt, ending)
            case Crash(cause) if not self._rq.stopping:  # systemd signals the child too
                self._lifecycle.crash(attempt, cause)
            case _:
                self._lifecycle.hand_back(attempt)

    def _persist(self, action: Callable[[], T]) -> T:
        """Wait out an outage of Redis, unless told to stop."""
        warned = False
        while True:
            try:
                return action()
            except OUTAGES as error:
                if self._rq.stopping:
                    raise
                if not warned:
                    self._log.warning("waiting for Redis: %s", error)
                warned = True
                time.sleep(_TICK_SECONDS)
