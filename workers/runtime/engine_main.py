"""The worker's child: it holds the device and its caches, and never talks to Redis."""

import logging
import os
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from multiprocessing.connection import Connection

import pyarrow as pa

from workers.engine.device import Device, open_device
from workers.engine.errors import DeviceError, InputError
from workers.engine.job import Job
from workers.engine.kinds import KINDS
from workers.engine.pipeline import execute, execute_shard, merge_shards, plan
from workers.engine.rehearsal import rehearse
from workers.runtime.engine_process import Crash, Ending, Report, ShardDone, Spread, Task
from workers.runtime.lifecycle import Result
from workers.settings import Settings
from workers.store.blobs import DISK_FULL, Blobs
from workers.store.directory import SCRATCH, TABLES
from workers.store.inputs import Inputs, open_inputs
from workers.store.records.jobs import Attempt, Failure
from workers.store.records.workers import Memory
from workers.store.shards import ShardRows
from workers.store.tables import TableWriter

_REPORT_SECONDS = 0.2

log = logging.getLogger(__name__)


def main(pipe: Connection, settings: Settings, gpu: str | None) -> None:
    os.environ["CUDA_VISIBLE_DEVICES"] = gpu or ""
    try:
        device = open_device("cuda:0" if gpu else "cpu", threads=settings.threads, memory_budget=settings.memory_budget)
        rehearse(device, partial(log.info, "compiling the kernels of %s, which later starts will find cached"))
        _Engine(pipe, settings, device).serve()
    except DeviceError as error:
        pipe.send(Crash(str(error)))
    except Exception as error:
        log.exception("the engine failed")
        pipe.send(_crash(error))


class _Engine:
    def __init__(self, pipe: Connection, settings: Settings, device: Device) -> None:
        self._pipe, self._settings, self._device = pipe, settings, device
        self._blobs = Blobs(settings.data_dir)
        self._compressors = ThreadPoolExecutor(device.threads, "zstd")
        self._reported = 0.0

    def serve(self) -> None:
        while True:
            self._device.trim()
            self._report(0)
            if not self._pipe.poll(self._settings.idle_seconds):
                self._device.release()
                self._report(0)
            task: Task = self._pipe.recv()
            self._reported = time.monotonic()  # so that a short job never stops to report
            job_log = logging.LoggerAdapter(log, {"job": task.attempt.job.id, "worker": task.attempt.step.worker})
            try:
                self._pipe.send(self._device.within_memory(partial(self._run, task), job_log.warning))
            except InputError as error:
                self._pipe.send(Failure(cause=error.cause, bad_input=True, file=error.file, line=error.line))
            except DeviceError as error:
                self._pipe.send(Failure(cause=str(error)))
            except Exception as error:
                if not (isinstance(error, OSError) and error.errno in DISK_FULL):
                    job_log.exception("the engine failed")
                    return self._pipe.send(_crash(error))
                self._pipe.send(Failure(cause="the server's disk is full"))

    def _report(self, progress: float) -> None:
        used, total = self._device.memory()
        self._pipe.send(Report(self._device.description, Memory(used=used, total=total), progress))
        self._reported = time.monotonic()

    def _progress(self, attempt: Attempt, share: float) -> None:
        """`share` is of the whole job. Shards are about equal, so each has its own stretch of that."""
        if time.monotonic() - self._reported >= _REPORT_SECONDS:
            if attempt.step.shard:
                share = share * (len(attempt.job.steps) - 1) - attempt.job.steps.index(attempt.step)
            self._report(round(min(max(float(share), 0), 1), 4))

    def _run(self, task: Task) -> Ending:
        with open_inputs(task.attempt.job, self._blobs, digest=not task.attempt.step.shard) as inputs:
            return self._run_on(task, inputs)

    def _run_on(self, task: Task, inputs: Inputs) -> Ending:
        attempt, blobs, device = task.attempt, self._blobs, self._device
        record, kind = attempt.job, KINDS[attempt.job.kind]
        tables, scratch = f"{TABLES}/{attempt.name}", f"{SCRATCH}/{attempt.name}"
        for folder in (tables, scratch):  # of a try that ran out of memory
            blobs.delete(folder)
        blobs.path(scratch).mkdir()
        params = kind.params.model_validate(record.params)
        job = Job(kind, inputs.roles, params, self._settings.limits, blobs.path(scratch))
        progress = partial(self._progress, attempt)
        if attempt.step.shard:
            rows = ShardRows(blobs, attempt)
            execute_shard(job, device, range(*attempt.step.shard), rows.write, progress)
            rows.finish()
            return ShardDone()

        writers = {
            table.name: TableWriter(blobs, f"{tables}/{table.name}", task.room, self._compressors)
            for table in kind.tables
        }

        def emit(table: str, batch: pa.RecordBatch) -> None:
            writers[table].write(batch)

        if record.shards:
            files = (ShardRows(blobs, Attempt(record, step)) for step in record.steps[:-1])
            outcome = merge_shards(job, device, (rows for file in files for rows in file.read()), emit)
        elif len(shards := plan(job, device, task.workers, self._settings.shard_seconds)) > 1:
            return Spread(shards)
        else:
            outcome = execute(job, device, emit, progress)
        written = {name: writer.finish() for name, writer in writers.items()}
        return Result(outcome.summary.model_dump(mode="json"), outcome.warnings, written, inputs.records())


def _crash(error: Exception) -> Crash:
    """After a CUDA fault the context is unusable, and no other surprise is safer."""
    return Crash(f"{type(error).__name__}: {error}")
