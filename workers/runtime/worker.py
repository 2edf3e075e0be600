"""A worker's parent process: it takes jobs from RQ, watches over its child, and never touches CUDA."""

import logging
import os
import socket
import sys
import time
from contextlib import suppress

import redis

from workers.engine.device.gpus import Gpu
from workers.runtime.engine_process import Crash, EngineProcess, Task
from workers.runtime.lifecycle import Lifecycle, Result
from workers.runtime.queues import QueueWorker
from workers.settings import Settings
from workers.store.database import Transaction
from workers.store.errors import SetupError
from workers.store.records.jobs import Failure, JobRecord
from workers.store.records.workers import WorkerRecord

_TICK_SECONDS = 0.25
"""How soon a running job's progress shows, and its cancellation is noticed."""
_HEARTBEAT_SECONDS = 1
_DEVICE_RETRY_SECONDS = 60

log = logging.getLogger(__name__)


def main(settings: Settings, worker_id: str, gpu: Gpu | None) -> None:
    try:
        Worker(settings, worker_id, gpu).serve()
    except (SetupError, redis.RedisError) as error:
        sys.exit(f"worker {worker_id}: {error}")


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
        self._rq = QueueWorker(
            self._lifecycle.queues[self._record.queue],
            run=self._run,
            tend=self._tend,
            recover=lambda: self._lifecycle.recover(self._record),
        )
        self._engine = EngineProcess(settings, self._record.gpu)
        self._next_heartbeat = 0.0

    def serve(self) -> None:
        """Until a signal, or an error, after which the supervisor starts a new worker."""
        try:
            self._rq.serve()
        finally:
            self._engine.kill()
            with suppress(redis.RedisError):
                self._store.pool.leave(self._record.id)

    def _tend(self) -> None:
        """Return once the child is ready for a job, replacing it as often as need be."""
        while True:
            if not self._engine.alive:
                self._engine = EngineProcess(self._settings, self._record.gpu)
            if self._engine.report:
                if self._engine.wait(0) is None:
                    return self._heartbeat(state="ready", error=None, device=self._engine.report.device)
                log.warning("worker %s: the engine's process died while idle", self._record.id)
            else:
                self._await_engine()

    def _await_engine(self) -> None:
        while not self._engine.report:
            # A device that has failed stays out of the pool until it passes.
            self._heartbeat(state="failed" if self._record.error else "starting")
            if isinstance(ending := self._engine.wait(_HEARTBEAT_SECONDS), Crash):
                return self._sit_out(ending.cause)
        log.info("worker %s is ready on %s", self._record.id, self._engine.report.device)
        return None

    def _sit_out(self, cause: str) -> None:
        log.error("worker %s cannot use its %s: %s", self._record.id, self._record.device, cause)
        for _ in range(_DEVICE_RETRY_SECONDS // _HEARTBEAT_SECONDS):
            self._heartbeat(state="failed", error=cause)
            self._lifecycle.recover(self._record)  # there may be no healthy worker to do it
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

        self._store.transact(steps)
        self._record, self._next_heartbeat = record, time.monotonic() + _HEARTBEAT_SECONDS

    def _run(self, job_id: str) -> None:
        room = self._store.results.room()
        attempt = self._lifecycle.claim(job_id, self._record)
        if attempt is None:
            return
        self._engine.start(Task(attempt, self._store.results.scratch(attempt), room))
        match self._watch(attempt):
            case Result() as result:
                self._lifecycle.succeed(attempt, result)
            case Failure() as failure:
                self._lifecycle.fail(attempt, failure)
            case Crash(cause):
                self._lifecycle.crash(attempt, cause)
            case None:
                self._lifecycle.hand_back(attempt)

    def _watch(self, attempt: JobRecord) -> Result | Failure | Crash | None:
        """How the attempt ended; None if the worker is stopping or the job is no longer its own."""
        deadline = time.monotonic() + self._settings.job_timeout
        while not (ending := self._engine.wait(_TICK_SECONDS)):
            self._heartbeat()
            progress = self._engine.report.progress if self._engine.report else 0
            if self._rq.stopping or not self._lifecycle.renew(attempt, progress):
                self._engine.kill()
                break
            if time.monotonic() > deadline:
                self._engine.kill()
                limit = f"{self._settings.job_timeout:g} seconds (SEQWARP_JOB_TIMEOUT)"
                return Failure(cause=f"the job ran for longer than the limit of {limit}")
        return ending
