"""The worker's child: it holds the device and its caches, and never talks to Redis."""

import logging
import os
import time
from collections.abc import Callable
from concurrent.futures import Executor, ThreadPoolExecutor
from multiprocessing.connection import Connection

from workers.engine.device import Device, open_device
from workers.engine.errors import DeviceError, InputError
from workers.engine.job import Input, Job
from workers.engine.kinds import KINDS
from workers.engine.pipeline import Progress, execute
from workers.engine.rehearsal import rehearse
from workers.runtime.engine_process import Crash, Report, Task
from workers.runtime.lifecycle import Result
from workers.settings import Settings
from workers.store.blobs import Blobs
from workers.store.records.jobs import Failure
from workers.store.records.workers import Memory
from workers.store.results import blob_prefix
from workers.store.tables import TableWriter

_REPORT_SECONDS = 0.2

log = logging.getLogger(__name__)


def main(pipe: Connection, settings: Settings, gpu: str | None) -> None:
    os.environ["CUDA_VISIBLE_DEVICES"] = gpu or ""
    try:
        device = open_device("cuda:0" if gpu else "cpu", threads=settings.threads, memory_budget=settings.memory_budget)
        rehearse(device)
        _serve(pipe, settings, device)
    except DeviceError as error:
        pipe.send(Crash(str(error)))
    except Exception as error:
        # After a CUDA fault the context is unusable, and no other surprise is safer.
        log.exception("the engine failed")
        pipe.send(Crash(f"{type(error).__name__}: {error}"))


def _serve(pipe: Connection, settings: Settings, device: Device) -> None:
    def report(progress: float) -> None:
        used, total = device.memory()
        pipe.send(Report(device.description, Memory(used=used, total=total), progress))

    compressors = ThreadPoolExecutor(device.threads, "zstd")
    while True:
        report(0)
        task = pipe.recv()
        try:
            pipe.send(_run(task, settings, device, compressors, _throttled(report)))
        except InputError as error:
            pipe.send(Failure(cause=error.cause, bad_input=True, file=error.file, line=error.line))


def _throttled(report: Callable[[float], None]) -> Progress:
    last = time.monotonic()

    def progress(share: float) -> None:
        nonlocal last
        if time.monotonic() - last >= _REPORT_SECONDS:
            last = time.monotonic()
            report(round(float(share), 4))

    return progress


def _run(task: Task, settings: Settings, device: Device, compressors: Executor, progress: Progress) -> Result:
    record, blobs = task.job, Blobs(settings.data_dir)
    kind = KINDS[record.kind]
    inputs = {
        role: [Input(file.name, blobs.path(file.blob), f"{file.project}:{file.sha256}") for file in files]
        for role, files in record.inputs.items()
    }
    writers = {
        table.name: TableWriter(blobs, f"{blob_prefix(record)}/{table.name}", task.room, compressors)
        for table in kind.tables
    }
    task.scratch.mkdir()
    job = Job(kind, inputs, kind.params.model_validate(record.params), settings.limits, task.scratch)
    outcome = execute(job, device, lambda table, batch: writers[table].write(batch), progress)
    tables = {name: writer.finish() for name, writer in writers.items()}
    return Result(outcome.summary.model_dump(mode="json"), outcome.warnings, tables)
