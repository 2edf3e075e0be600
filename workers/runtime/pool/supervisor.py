"""Keeps processes alive: a worker for each GPU, and the private Redis."""

import logging
import math
import signal
import socket
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from threading import Thread
from typing import NamedTuple

from workers.engine.contract.errors import DeviceError
from workers.engine.host import resources as host
from workers.engine.host.gpus import Gpu, find_gpus
from workers.runtime.logs import configure_logging
from workers.runtime.pool.processes import describe_exit, spawn
from workers.settings import MIN_MEMORY_BUDGET, Settings
from workers.store.errors import SetupError
from workers.store.store import Store

_RESTART_SECONDS = 1
_GRACE_SECONDS = 10

log = logging.getLogger(__name__)


class Program(NamedTuple):
    target: str
    args: tuple[object, ...]
    orphaned: signal.Signals = signal.SIGKILL


def plan_workers(settings: Settings, cpu_workers: int | None) -> dict[str, Program]:
    """One for each GPU, and `cpu_workers` more: by default one on a host with no GPU."""
    try:
        gpus = find_gpus()
    except DeviceError as error:
        if not cpu_workers:
            raise SetupError(f"{error}. To run on the CPU instead, pass --cpu-workers 1") from error
        log.error("no GPU will be used: %s", error)
        gpus = []
    if cpu_workers is None:
        cpu_workers = 0 if gpus else 1
    workers: dict[str, tuple[Settings, Gpu | None]] = {f"the worker on {gpu.uuid}": (settings, gpu) for gpu in gpus}
    workers |= {f"CPU worker {i + 1}": (_cpu_share(settings, cpu_workers), None) for i in range(cpu_workers)}
    # One whose supervisor is killed can still hand its job back, and leave the pool.
    return {name: Program("workers.runtime.pool.worker:main", args, signal.SIGTERM) for name, args in workers.items()}


def _cpu_share(settings: Settings, workers: int) -> Settings:
    """Unless they are told what to use, CPU workers divide what a lone one would."""
    threads = math.ceil(host.cores() / workers)
    budget = max(host.memory_budget() // workers, MIN_MEMORY_BUDGET)
    return settings.model_copy(
        update={"threads": settings.threads or threads, "memory_budget": settings.memory_budget or budget}
    )


@contextmanager
def supervise(programs: Mapping[str, Program]) -> Iterator[None]:
    """Run the programs for the length of the block, starting again any that ends."""
    stop, request_stop = Pipe(duplex=False)
    thread = Thread(target=_keep_alive, args=(programs, stop), name="supervisor", daemon=True)
    thread.start()
    try:
        yield
    finally:
        request_stop.close()
        thread.join()


def _keep_alive(programs: Mapping[str, Program], stop: Connection) -> None:
    def start(name: str) -> BaseProcess:
        target, args, orphaned = programs[name]
        return spawn(target, *args, orphaned=orphaned)

    processes = {name: start(name) for name in programs}
    while stop not in (ended := wait([stop, *(process.sentinel for process in processes.values())])):
        for name, process in processes.items():
            if process.sentinel in ended:
                process.join()
                log.warning("%s %s; starting it again", name, describe_exit(process))
                try:
                    processes[name] = start(name)
                except OSError as error:  # the end of this thread would be the end of all the others
                    log.error("cannot start %s yet: %s", name, error)
        stop.poll(_RESTART_SECONDS)
    for process in processes.values():
        process.terminate()
    deadline = time.monotonic() + _GRACE_SECONDS
    for process in processes.values():
        process.join(max(0, deadline - time.monotonic()))
        process.kill()
        process.join()


@contextmanager
def until_signalled() -> Iterator[None]:
    """SIGINT or SIGTERM ends the block quietly, unwinding whatever it has entered."""
    previous = {s: signal.signal(s, signal.default_int_handler) for s in (signal.SIGINT, signal.SIGTERM)}
    try:
        with suppress(KeyboardInterrupt):
            yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


def run_workers(settings: Settings, cpu_workers: int | None) -> None:
    """This host's workers, until SIGINT or SIGTERM."""
    configure_logging(settings.log_level)
    Store(settings)  # refuse a bad set-up once, here, rather than in each worker for ever
    workers = plan_workers(settings, cpu_workers)
    if not workers:
        raise SetupError("this host has no GPU, and no CPU worker was asked for")
    with until_signalled(), supervise(workers):
        while True:
            signal.pause()


def check_workers(settings: Settings) -> None:
    """For a container's health check."""
    own = [worker for worker in Store(settings).pool.workers() if worker.host == socket.gethostname()]
    if all(worker.error or worker.state == "starting" for worker in own):
        states = "; ".join(f"{worker.id}: {worker.error or worker.state}" for worker in own)
        raise SetupError(f"this host has no sound worker in the pool ({states or 'none has joined'})")
