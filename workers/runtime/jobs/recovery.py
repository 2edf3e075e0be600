"""Rescuing the jobs that no worker will otherwise finish."""

import time
from collections.abc import Hashable, Iterable, Sequence
from typing import Generic, TypeVar

from workers.runtime.jobs.lifecycle import Lifecycle
from workers.runtime.jobs.queues import HARDWARE
from workers.store.records import Hardware

T = TypeVar("T", bound=Hashable)

DEATH = "its worker died or stopped answering"
GRACE_SECONDS = 3
"""While Redis is away or stalled, every lease and worker's record runs out. The living get this long to renew."""
_ADOPTED_AT_ONCE = 100


class _Debouncer(Generic[T]):
    def __init__(self) -> None:
        self._since: dict[T, float] = {}

    def confirmed(self, suspects: Iterable[T]) -> list[T]:
        """Those that have been suspects at every look for the whole grace."""
        now = time.monotonic()
        self._since = {suspect: self._since.get(suspect, now) for suspect in suspects}
        return [suspect for suspect, since in self._since.items() if now - since >= GRACE_SECONDS]


class Rescuer:
    """Any number may be at work at once. Each should look about once a second."""

    def __init__(self, lifecycle: Lifecycle) -> None:
        self._lifecycle, self._queues, self._store = lifecycle, lifecycle.queues, lifecycle.store
        self._lapsed = _Debouncer[tuple[str, float]]()
        self._unstaffed = _Debouncer[Hardware]()
        self._pinned: set[str] = set()
        """Waiting jobs that asked for their device, and so are never rerouted."""

    def requeue_lost(self) -> None:
        self._queues.return_popped()
        if lost := {name for name, _ in self._lapsed.confirmed(self._queues.lapsed())}:
            for attempt in self._lifecycle.running():
                if attempt.name in lost:
                    self._lifecycle.crash(attempt, DEATH)

    def adopt(self, own: Hardware) -> None:
        """Take over the other queue's `auto` jobs, which are for a GPU whenever the pool has one."""
        staffed = {worker.queue for worker in self._store.pool.workers() if worker.takes_jobs}
        [other] = set(HARDWARE) - {own}
        if self._unstaffed.confirmed({other} - staffed):
            self._reroute(self._queues.waiting(other), own)
        elif own == "gpu":
            # That queue moves, so its front is enough to look at.
            self._reroute(self._queues.waiting(other, _ADOPTED_AT_ONCE), own)

    def _reroute(self, waiting: Sequence[str], queue: Hardware) -> None:
        self._pinned.intersection_update(waiting)
        unseen = [job_id for job_id in waiting if job_id not in self._pinned]
        for job in self._store.jobs.each(unseen[:_ADOPTED_AT_ONCE]):
            if job.requested_device == "auto":
                self._lifecycle.reroute(job.id, queue)
            else:
                self._pinned.add(job.id)
