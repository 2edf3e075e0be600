"""A member of the pool."""

from typing import Literal

from workers.store.records import Hardware, Model


class Memory(Model):
    used: int
    total: int


class WorkerInfo(Model):
    id: str
    host: str
    pid: int
    engine_pid: int | None = None
    """The child process that holds the device."""
    queue: Hardware
    gpu: str | None
    """The card's UUID."""
    device: str
    error: str | None = None
    """Why the device or the data directory cannot be used."""
    memory: Memory | None = None
    """The device's, in bytes."""


class WorkerRecord(WorkerInfo):
    state: Literal["starting", "ready", "failed", "drained"] = "starting"

    @property
    def takes_jobs(self) -> bool:
        """Now, or once it has started."""
        return self.state in ("starting", "ready")
