"""The worker's handle on its child, and the messages between the two."""

import time
from contextlib import suppress
from multiprocessing import Pipe
from typing import NamedTuple

from workers.runtime.lifecycle import Result
from workers.runtime.processes import describe_exit, spawn
from workers.settings import Settings
from workers.store.records.jobs import Attempt, Failure
from workers.store.records.workers import Memory


class Task(NamedTuple):
    attempt: Attempt
    room: int
    """The size of the largest table that may go to Redis."""
    workers: int
    """How many the job could be spread over."""


class Spread(NamedTuple):
    """The job is heavy, and was only planned."""

    shards: list[range]


class ShardDone:
    pass


class Report(NamedTuple):
    """Sent once the device is warm, then during and after each job."""

    device: str
    memory: Memory
    progress: float


class Crash(NamedTuple):
    """The child has ended, or is about to."""

    cause: str
    silent: bool = False
    """It died without a word, as when it is killed."""


Ending = Result | Spread | ShardDone | Failure | Crash


class EngineProcess:
    def __init__(self, settings: Settings, gpu: str | None) -> None:
        self._pipe, theirs = Pipe()
        with theirs:
            self._process = spawn("workers.runtime.engine_main:main", theirs, settings, gpu)
        self.pid = self._process.pid
        self.report: Report | None = None

    @property
    def alive(self) -> bool:
        return not self._pipe.closed

    def start(self, task: Task) -> None:
        with suppress(ConnectionError):  # `wait` will find that it has died
            self._pipe.send(task)

    def wait(self, seconds: float) -> Ending | None:
        """Take in reports until something ends or the time is up. The first report also ends the wait."""
        deadline = time.monotonic() + seconds
        while self._pipe.poll(max(0, deadline - time.monotonic())):
            try:
                message: Report | Ending = self._pipe.recv()
            except (EOFError, OSError):
                self._process.join(1)  # so that its own exit status is reported
                self.kill()
                return Crash(f"the engine's process {describe_exit(self._process)}", silent=True)
            if isinstance(message, Crash):
                self.kill()
            if not isinstance(message, Report):
                return message
            first, self.report = self.report is None, message
            if first:
                break
        return None

    def kill(self) -> None:
        """The only way to stop a kernel, and to recover from a CUDA fault."""
        self._process.kill()
        self._process.join()
        self._pipe.close()
