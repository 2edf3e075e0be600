"""The worker's handle on its child, and the messages between the two.

The child has a thread and a pipe for each lane. The main lane runs any job, with the whole device.
The side lanes run small jobs beside it.
"""

import time
from contextlib import ExitStack, suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from threading import RLock
from typing import Literal, NamedTuple

from workers.runtime.jobs.lifecycle import Result
from workers.runtime.pool.processes import describe_exit, spawn
from workers.settings import Settings
from workers.store.records.jobs import Attempt, Failure, JobRecord
from workers.store.records.workers import Memory


class Task(NamedTuple):
    attempt: Attempt
    room: int
    """The size of the largest table that may go to Redis."""
    workers: int
    """How many the job could be spread over."""


class Weigh(NamedTuple):
    """Asks whether a job suits a side lane. The answer is `Light` or `Heavy`."""

    job: JobRecord


class Light:
    pass


class Heavy:
    """The job needs a main lane."""


class Stop:
    """Asks a lane to give up its task when it next makes progress, and is its answer."""


class Spread(NamedTuple):
    """The job is heavy, and was only planned."""

    shards: list[range]


class ShardDone:
    pass


class Report(NamedTuple):
    """Sent once the device is open, then during and after each job."""

    device: str
    memory: Memory
    progress: float


class Crash(NamedTuple):
    """The lane has ended, and maybe the whole child."""

    cause: str
    silent: bool = False
    """It died without a word, as when it is killed."""


Ending = Result | Spread | ShardDone | Failure | Crash | Light | Heavy | Stop


class EngineProcess:
    def __init__(self, settings: Settings, gpu: str | None, test_all: bool = False) -> None:
        """With `test_all`, it runs every self-test before its first report, whatever has passed before."""
        ours, theirs = zip(*(Pipe() for _ in range(1 + settings.side_lanes)), strict=True)
        with ExitStack() as stack:
            pipes = [*map(stack.enter_context, theirs)]
            self._process = spawn("workers.runtime.pool.engine_main:main", pipes, settings, gpu, test_all)
        self.lanes = [Lane(self, pipe) for pipe in ours]
        self.main, self.pid = self.lanes[0], self._process.pid
        self.alive, self.died = True, False
        """It has `died` if it ended without being killed by us."""
        self._lock = RLock()

    @property
    def report(self) -> Report | None:
        """None until it has started."""
        return self.main.report

    def wait(self, seconds: float) -> Ending | None:
        """For it to start, or to fail while it has no job."""
        return self.main.wait(seconds)

    def reserve(self, lane: "Lane") -> bool:
        """Keep `kill_if_spent` from ending the process under a job that is about to be claimed."""
        with self._lock:
            if self.alive:
                lane.state = "working"
            return self.alive

    def kill_if_spent(self) -> None:
        """A lane that has crashed or will not stop needs a new process, but not at the cost of another's work."""
        with self._lock:
            states = {lane.state for lane in self.lanes}
            if states & {"stopping", "crashed"} and "working" not in states:
                self.kill()

    def kill(self) -> None:
        """The only way to stop a kernel, and to recover from a CUDA fault."""
        with self._lock:
            self.alive = False
            self._process.kill()
            self._process.join()

    def explain_silence(self) -> Crash:
        with self._lock:
            self.died |= self.alive
            self._process.join(1)  # so that its own exit status is reported
            self.kill()
        return Crash(f"the engine's process {describe_exit(self._process)}", silent=True)


class Lane:
    """One thread uses each."""

    def __init__(self, engine: EngineProcess, pipe: Connection) -> None:
        self.engine, self._pipe = engine, pipe
        self.state: Literal["idle", "working", "stopping", "crashed"] = "idle"
        self.report: Report | None = None

    def start(self, task: Task) -> None:
        self.state = "working"
        self.report = self.report and self.report._replace(progress=0)
        self._send(task)

    def stop(self) -> None:
        if self.state == "working":
            self.state = "stopping"
            self._send(Stop())

    def weigh(self, job: JobRecord) -> Ending:
        self._send(Weigh(job))
        while (answer := self.wait(60)) is None:
            pass
        return answer

    def wait(self, seconds: float) -> Ending | None:
        """Take in reports until something ends or the time is up. The first report also ends the wait."""
        deadline = time.monotonic() + seconds
        while self._pipe.poll(max(0, deadline - time.monotonic())):
            try:
                message: Report | Ending = self._pipe.recv()
            except (EOFError, OSError):
                message = self.engine.explain_silence()
            if not isinstance(message, Report):
                self.state = "crashed" if isinstance(message, Crash) else "idle"
                return message
            first, self.report = self.report is None, message
            if first:
                break
        return None

    def _send(self, message: Task | Weigh | Stop) -> None:
        with suppress(ConnectionError):  # `wait` will find that it has died
            self._pipe.send(message)
