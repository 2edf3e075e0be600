"""The worker's child: it holds the device and its caches, and never talks to Redis."""

import logging
import os
import signal
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path
from threading import Thread

import pyarrow as pa

from workers.engine.contract.errors import DeviceError, InputError, OverBudgetError, SelfTestError
from workers.engine.contract.job import Job
from workers.engine.contract.pipeline import execute, execute_shard, load_pipeline, merge_shards, plan
from workers.engine.device import Device, open_device
from workers.engine.device.base import LEAST_BUDGET
from workers.engine.device.speed.cuda import calibrate
from workers.engine.kinds import KINDS
from workers.engine.kinds.self_test import self_test
from workers.runtime.jobs.lifecycle import Result
from workers.runtime.pool.engine_process import (
    Crash,
    Ending,
    Heavy,
    Light,
    Report,
    ShardDone,
    Spread,
    Stop,
    Task,
    Weigh,
)
from workers.runtime.pool.readiness import Readiness
from workers.settings import Settings
from workers.store.backends.blobs import DISK_FULL, Blobs
from workers.store.backends.directory import SCRATCH, TABLES
from workers.store.errors import DamagedError
from workers.store.input.inputs import Inputs, open_inputs
from workers.store.output.files import Output, OutputWriter
from workers.store.output.shards import ShardRows
from workers.store.output.tables import TableWriter
from workers.store.records.jobs import Attempt, Failure, JobRecord
from workers.store.records.workers import Memory

_REPORT_SECONDS = 0.2
_LIGHT_SECONDS, _LIGHT_LETTERS_PER_THREAD = 1, 10**8
"""The most computing and reading that a job in a side lane may be guessed to need."""
_SIDE_SHARE = 1 / 32
"""Of the main lane's memory budget. Each side lane has this on top, so that large jobs lose none."""

log = logging.getLogger(__name__)


class _StoppedError(Exception):
    pass


def main(pipes: list[Connection], settings: Settings, gpu: str | None, test_all: bool) -> None:
    os.environ["CUDA_VISIBLE_DEVICES"] = gpu or ""
    pipe, *side_pipes = pipes
    open_ = partial(open_device, "cuda:0" if gpu else "cpu", threads=settings.threads)

    def serve_beside(pipe: Connection, whole: Device, readiness: Readiness) -> None:
        with _reporting_crash(pipe):
            device = open_(memory_budget=max(int(whole.memory_budget * _SIDE_SHARE), LEAST_BUDGET), urgent=True)
            device.cells_per_second = whole.cells_per_second
            _SideLane(pipe, settings, device, readiness).serve()

    with _reporting_crash(pipe):
        device = open_(memory_budget=settings.memory_budget)
        if gpu:
            calibrate(device)
        readiness = Readiness(device, gpu)
        if test_all:
            self_test(device)
        else:
            readiness.retry_failures()
            readiness.test_ahead()
        for side_pipe in side_pipes:
            Thread(target=serve_beside, args=(side_pipe, device, readiness), name="lane", daemon=True).start()
        _Lane(pipe, settings, device, readiness).serve()
    signal.pause()  # the parent ends this process, once the other lanes have finished


@contextmanager
def _reporting_crash(pipe: Connection) -> Iterator[None]:
    try:
        yield
    except DeviceError as error:
        pipe.send(Crash(str(error)))
    except Exception as error:
        log.exception("the engine failed")
        pipe.send(_crash(error))


class _Lane:
    def __init__(self, pipe: Connection, settings: Settings, device: Device, readiness: Readiness) -> None:
        self._pipe, self._settings, self._device, self._readiness = pipe, settings, device, readiness
        self._blobs = Blobs(settings.data_dir)
        self._compressors = ThreadPoolExecutor(device.threads, "zstd")
        self._reported = 0.0

    def serve(self) -> None:
        """Until a job crashes."""
        while True:
            if isinstance(task := self._next_message(), Task):  # a `Stop` here came too late
                self._pipe.send(ending := self._attempt(task))
                if isinstance(ending, Crash):
                    return

    def _next_message(self) -> object:
        self._device.trim()
        self._report(0)
        if not self._pipe.poll(self._settings.idle_seconds):
            self._device.release()
            self._report(0)
        return self._pipe.recv()

    def _attempt(self, task: Task) -> Ending:
        self._reported = time.monotonic()  # so that a short job never stops to report
        job_log = logging.LoggerAdapter(log, {"job": task.attempt.job.id, "worker": task.attempt.step.worker})
        try:
            return self._device.within_memory(partial(self._run, task), job_log.warning)
        except _StoppedError:
            return Stop()
        except SelfTestError as error:
            return Crash(str(error))
        except (OverBudgetError, DeviceError) as error:
            return self._out_of_room(error)
        except InputError as error:
            return _failure(error)
        except DamagedError as error:
            return Failure(cause=str(error))
        except Exception as error:
            if isinstance(error, OSError) and error.errno in DISK_FULL:
                return Failure(cause="the server's disk is full: delete old jobs or files, and submit the job again")
            job_log.exception("the engine failed")
            return _crash(error)

    def _out_of_room(self, error: OverBudgetError | DeviceError) -> Ending:
        return _failure(error) if isinstance(error, InputError) else Failure(cause=str(error))

    def _report(self, progress: float) -> None:
        used, total = self._device.memory()
        self._pipe.send(Report(self._device.description, Memory(used=used, total=total), progress))
        self._reported = time.monotonic()

    def _progress(self, attempt: Attempt, share: float) -> None:
        """`share` is of the whole job. Shards are about equal, so each has its own stretch of that."""
        if time.monotonic() - self._reported >= _REPORT_SECONDS:
            if self._pipe.poll():  # only a `Stop` comes during a task
                raise _StoppedError
            if attempt.step.shard:
                share = share * (len(attempt.job.steps) - 1) - attempt.job.steps.index(attempt.step)
            self._report(round(min(max(float(share), 0), 1), 4))

    def _job(self, record: JobRecord, inputs: Inputs, scratch: Path | None = None) -> Job:
        kind = KINDS[record.kind]
        params = kind.params.model_validate(record.params)
        return Job(kind, inputs.roles, params, self._settings.limits, scratch, takes_packed=True)

    def _run(self, task: Task) -> Ending:
        self._readiness.require(task.attempt.job.kind)
        digest = not task.attempt.step.shard
        with open_inputs(task.attempt.job, self._blobs, digest) as inputs, ExitStack() as writing:
            return self._run_on(task, inputs, writing)

    def _run_on(self, task: Task, inputs: Inputs, writing: ExitStack) -> Ending:
        attempt, blobs, device = task.attempt, self._blobs, self._device
        record, kind = attempt.job, KINDS[attempt.job.kind]
        tables, scratch = f"{TABLES}/{attempt.name}", f"{SCRATCH}/{attempt.name}"
        for folder in (tables, scratch):  # of a try that ran out of memory
            blobs.delete(folder)
        blobs.path(scratch).mkdir()
        job = self._job(record, inputs, blobs.path(scratch))
        progress = partial(self._progress, attempt)
        if attempt.step.shard:
            rows = ShardRows(blobs, attempt)
            execute_shard(job, device, range(*attempt.step.shard), rows.write, progress)
            rows.finish()
            return ShardDone()

        writers = {
            table.name: writing.enter_context(
                TableWriter(blobs, f"{tables}/{table.name}", task.room, self._compressors)
            )
            for table in kind.tables
        }

        def emit(table: str, batch: pa.RecordBatch) -> None:
            writers[table].write(batch)

        outputs: list[Output] = []
        if kind.outputs:
            with OutputWriter(blobs, attempt.name, record.inputs[kind.roles[0].name]) as writer:
                outcome = execute(replace(job, write=writer.write), device, emit, progress)
                outputs = writer.finish()
        elif record.shards:
            files = (ShardRows(blobs, Attempt(record, step)) for step in record.steps[:-1])
            outcome = merge_shards(job, device, (rows for file in files for rows in file.read()), emit)
        elif len(shards := plan(job, device, task.workers, self._settings.shard_seconds)) > 1:
            return Spread(shards)
        else:
            outcome = execute(job, device, emit, progress)
        written = {name: writer.finish() for name, writer in writers.items()}
        return Result(outcome.summary.model_dump(mode="json"), outcome.warnings, written, inputs.records(), outputs)


class _SideLane(_Lane):
    def _next_message(self) -> object:
        """It leaves trimming to the main lane, as a card's free blocks are shared."""
        if self._reported and not self._pipe.poll(self._settings.idle_seconds):
            self._device.release()
        if isinstance(message := self._pipe.recv(), Weigh):
            self._pipe.send(self._weigh(message.job))
        return message

    def _weigh(self, record: JobRecord) -> Light | Heavy:
        if not self._readiness.has_passed(record.kind):
            return Heavy()  # compiling here would slow the main lane's job
        try:
            with open_inputs(record, self._blobs, digest=False) as inputs:
                job = self._job(record, inputs)
                pipeline = load_pipeline(job.kind)(job, self._device, lambda _: None)
                letters = sum(map(pipeline.letters, job.inputs)) / self._device.threads
                light = letters <= _LIGHT_LETTERS_PER_THREAD and pipeline.seconds() <= _LIGHT_SECONDS
        except InputError:
            return Light()  # it will fail as quickly
        except Exception:
            return Heavy()  # it had better crash in its own turn
        return Light() if light else Heavy()

    def _out_of_room(self, error: OverBudgetError | DeviceError) -> Ending:
        return Heavy()


def _failure(error: InputError) -> Failure:
    return Failure(cause=error.cause, bad_input=True, file=error.file, line=error.line)


def _crash(error: Exception) -> Crash:
    """After a CUDA fault the context is unusable, and no other surprise is safer."""
    return Crash(f"{type(error).__name__}: {error}")
