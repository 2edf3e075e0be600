"""Waiting for jobs to change. All who wait share one subscription, and hold no thread or connection."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing, contextmanager, suppress

from fastapi import Request
from fastapi.concurrency import run_in_threadpool

from app.api.http.credentials import check_caller
from workers.store.backends.database import OUTAGES
from workers.store.records.jobs import JobRecord
from workers.store.work.jobs import Jobs

_RECHECK_SECONDS = 2
"""Word of a change is lost if Redis restarts, and none is sent when a queue moves up."""


class Watcher:
    def __init__(self, jobs: Jobs) -> None:
        self._jobs = jobs
        self._waiting: defaultdict[str, set[asyncio.Event]] = defaultdict(set)
        self._closed = False

    @contextmanager
    def listening(self) -> Iterator[None]:
        loop = asyncio.get_running_loop()
        with self._jobs.subscribe(lambda job_id: loop.call_soon_threadsafe(self._wake, job_id)):
            yield

    def close(self) -> None:
        """End every wait now, so that the server can stop without dropping requests."""
        self._closed = True
        for job_id in self._waiting:
            self._wake(job_id)

    def _wake(self, job_id: str) -> None:
        for changed in self._waiting.get(job_id, ()):
            changed.set()

    async def follow(self, job: JobRecord, request: Request) -> AsyncGenerator[JobRecord]:
        """The job as it is now, and again whenever it may have changed, until it has ended or the caller may not."""
        changed = asyncio.Event()
        self._waiting[job.id].add(changed)
        try:
            while True:
                changed.clear()
                with suppress(*OUTAGES):
                    job = await run_in_threadpool(self._jobs.get, job.project, job.id)
                await check_caller(request)
                yield job
                if job.ended or self._closed:
                    return
                with suppress(TimeoutError):
                    await asyncio.wait_for(changed.wait(), _RECHECK_SECONDS)
        finally:
            self._waiting[job.id].remove(changed)
            if not self._waiting[job.id]:
                del self._waiting[job.id]

    async def wait(self, job: JobRecord, seconds: float, request: Request) -> JobRecord:
        """The job once it has ended, or as it was last seen when the time ran out or the client left."""
        if seconds and not job.ended:
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds) as timeout, aclosing(self.follow(job, request)) as states:
                    leaving = asyncio.create_task(_expire_on_leaving(request, timeout))
                    try:
                        async for state in states:
                            job = state
                    finally:
                        leaving.cancel()
        return job


async def _expire_on_leaving(request: Request, timeout: asyncio.Timeout) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass
    if not timeout.expired():
        timeout.reschedule(0)
