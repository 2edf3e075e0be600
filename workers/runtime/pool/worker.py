"""A worker's parent process: it takes jobs from RQ, watches over its child, and never touches CUDA.

RQ's loop feeds the child's main lane. While that has a job, a thread for each side lane takes small ones.
So they pass a long job, and one's claim, reading and commit overlap another's computing.
"""

import logging
import os
import signal
import socket
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from threading import Event, Lock, Thread
from typing import TypeVar

import redis

from workers.engine.host.gpus import Gpu
from workers.runtime.jobs.lifecycle import MAX_CRASHES, Lifecycle, Result
from workers.runtime.jobs.queues import QueueWorker
from workers.runtime.jobs.recovery import DEATH, Rescuer
from workers.runtime.pool.engine_process import (
    Crash,
    Ending,
    EngineProcess,
    Heavy,
    Lane,
    Light,
    ShardDone,
    Spread,
    Task,
)
from workers.runtime.pool.leases import lease_cpu_slot, lease_gpu
from workers.settings import Settings
from workers.store.backends import directory
from workers.store.backends.database import OUTAGES, Transaction
from workers.store.errors import SetupError
from workers.store.records.jobs import Attempt, Failure
from workers.store.records.workers import WorkerRecord

T = TypeVar("T")

_TICK_SECONDS = 0.25
"""How soon a running job's progress shows, and its cancellation is noticed."""
_LOOK_SECONDS = 0.02
"""How often small jobs are looked for, while the main lane is taken."""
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
        self._next_heartbeat = 0.0
        self._claims_in_doubt: set[int] = set()
        self._admitting, self._leaving = Event(), Event()
        self._looking = Lock()
        self._picked: set[str] = set()

    def serve(self) -> None:
        """Until a signal, or an error, after which the supervisor starts a new worker."""
        lanes = range(1, len(self._engine.lanes))
        sides = [Thread(target=self._serve_beside, args=(lane,), name="lane", daemon=True) for lane in lanes]
        for side in sides:
            side.start()
        try:
            # Its predecessor had the same id, and has let go of the lock, so no lease need be waited out.
            for attempt in self._own_attempts():
                self._lifecycle.crash(attempt, DEATH)
            self._rq.serve()
        finally:
            self._leaving.set()
            self._engine.kill()
            self._admitting.set()
            for side in sides:
                side.join()
            with suppress(redis.RedisError):
                self._store.pool.leave(self._record.id)

    @property
    def _stopping(self) -> bool:
        return self._rq.stopping or self._leaving.is_set()

    def _tend(self) -> None:
        """Return once the child is ready for a job, replacing it as often as need be."""
        failed_starts = 0
        while True:
            self._engine.kill_if_spent()
            if not self._engine.alive:
                # Or a host that has lost its mount would crash each job in the queue three times.
                while cause := directory.why_unwritable(self._settings.data_dir):
                    self._sit_out(cause)
                self._engine = EngineProcess(self._settings, self._record.gpu)
            if self._engine.main.state == "crashed":  # and side lanes are still at work
                self._heartbeat()
                time.sleep(_LOOK_SECONDS)
            elif self._engine.report:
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
                self._engine.kill()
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
        task = self._persist(partial(self._claim, job_id, 0))
        if task is None:
            return self._persist(self._rest_while_drained)
        self._engine.main.start(task)
        # A crash counts against every job in the process, so none is given up on unless it crashed alone.
        if task.attempt.step.crashes < MAX_CRASHES - 1:
            self._admitting.set()
        ending = self._watch(self._engine.main, task.attempt)
        self._admitting.clear()
        self._engine.kill_if_spent()
        return self._persist(partial(self._commit, task.attempt, ending))

    def _serve_beside(self, number: int) -> None:
        try:
            while job_id := self._pick_small(number):
                lane = self._engine.lanes[number]
                try:
                    task = self._persist(partial(self._claim_if_light, job_id, lane, number))
                finally:
                    self._picked.remove(job_id)
                if task:
                    lane.start(task)
                    self._persist(partial(self._commit, task.attempt, self._watch(lane, task.attempt)))
        except Exception:
            if not self._stopping:
                self._log.exception("the worker cannot go on")
                os.kill(os.getpid(), signal.SIGTERM)

    def _pick_small(self, number: int) -> str | None:
        """Wait for a small job that an idle main lane would not take. None once the worker is stopping."""
        while not self._stopping:
            if self._engine.lanes[number].state != "idle":  # it has crashed
                time.sleep(_TICK_SECONDS)
                continue
            with self._looking:  # one lane asks Redis, and the others wait behind it
                if self._admitting.wait(_LOOK_SECONDS) and (job_id := self._next_small()):
                    self._picked.add(job_id)
                    return job_id
                self._admitting.wait()
                time.sleep(_LOOK_SECONDS)
        return None

    def _next_small(self) -> str | None:
        with suppress(*OUTAGES):
            picked = self._picked.copy()
            for job_id in self._lifecycle.queues.waiting_small(self._record.queue, len(picked) + 1):
                if job_id not in picked:
                    return None if self._store.pool.is_drained(self._record.id) else job_id
        return None

    def _claim_if_light(self, job_id: str, lane: Lane, number: int) -> Task | None:
        if number not in self._claims_in_doubt:
            if not (job := self._store.jobs.find(job_id)):
                return None
            if not isinstance(answer := lane.weigh(job), Light):
                if isinstance(answer, Heavy) or lane.engine.died:  # which weighing it may have caused
                    self._lifecycle.mark_heavy(job_id)
                return None
            if not lane.engine.reserve(lane):
                return None
        if not (task := self._claim(job_id, number)):
            lane.state = "idle"
        return task

    def _claim(self, job_id: str, lane: int) -> Task | None:
        # If Redis went away before it answered, the claim may have been made.
        in_doubt = lane in self._claims_in_doubt
        self._claims_in_doubt.add(lane)
        room, pool = self._store.results.room(), self._store.pool.workers()
        made = [attempt for attempt in self._own_attempts() if attempt.step.lane == lane] if in_doubt else []
        attempt = made[0] if made else self._lifecycle.claim(job_id, self._record, lane)
        self._claims_in_doubt.remove(lane)
        workers = sum(each.takes_jobs and each.queue == self._record.queue for each in pool)
        return Task(attempt, room, workers) if attempt else None

    def _rest_while_drained(self) -> None:
        while self._store.pool.is_drained(self._record.id) and not self._stopping:
            self._rescuer.requeue_lost()  # which returns the ticket that this worker popped
            self._tend()
            time.sleep(_TICK_SECONDS)

    def _watch(self, lane: Lane, attempt: Attempt) -> Ending | None:
        """How the attempt ended, once it has stopped writing. None if it was given up."""
        unwanted = overdue = False
        while (ending := lane.wait(_TICK_SECONDS)) is None:
            if self._stopping:
                lane.engine.kill()
                return None
            overdue = attempt.seconds > self._settings.job_timeout
            if unwanted := not self._renew(attempt, lane) or overdue:
                lane.stop()
            if lane is lane.engine.main:
                self._heartbeat()
                if unwanted:
                    self._admitting.clear()
                    lane.engine.kill_if_spent()
        if overdue:
            limit = f"{self._settings.job_timeout:g} seconds (SEQWARP_JOB_TIMEOUT)"
            return Failure(cause=f"the job ran for longer than the limit of {limit}")
        return None if unwanted else ending

    def _renew(self, attempt: Attempt, lane: Lane) -> bool:
        try:
            return self._lifecycle.renew(attempt, lane.report.progress if lane.report else 0)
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
            case Heavy():
                self._lifecycle.mark_heavy(attempt.job.id)
                self._lifecycle.hand_back(attempt)
            case Crash(cause) if not self._stopping:  # systemd signals the child too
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
                if self._stopping:
                    raise
                if not warned:
                    self._log.warning("waiting for Redis: %s", error)
                warned = True
                time.sleep(_TICK_SECONDS)
