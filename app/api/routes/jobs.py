"""/v1/jobs: listing, following, cancelling and deleting jobs."""

from collections.abc import AsyncIterator
from contextlib import aclosing, suppress
from typing import Annotated

from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse
from fastapi.sse import EventSourceResponse
from pydantic import StringConstraints
from pydantic_core import to_json

from app.api.context import Caller, Cursor, PageSize, Project, Service, Wait, Watching
from app.api.schemas import JobResponse, Page
from workers.engine.kinds import KINDS
from workers.runtime.jobs.lifecycle import Lifecycle
from workers.store.backends.database import Transaction
from workers.store.errors import NotFoundError
from workers.store.records.jobs import JobRecord, Status

router = APIRouter(prefix="/v1/jobs", tags=["jobs"])


def _stored_job(service: Service, project: Project, job_id: str) -> JobRecord:
    return service.store.jobs.get(project, job_id)


StoredJob = Annotated[JobRecord, Depends(_stored_job)]


_listing = CapacityLimiter(2)


async def answer(service: Lifecycle, job: JobRecord) -> JobResponse:
    if job.status == "queued":  # only then is Redis asked
        return await run_in_threadpool(JobResponse.of, job, service)
    return JobResponse.of(job, service)


@router.get("", response_model=Page[JobResponse])
def list_jobs(
    service: Service,
    project: Project,
    status: Status | None = None,
    kind: Annotated[str | None, Query(pattern=f"^({'|'.join(KINDS)})$")] = None,
    metadata: Annotated[
        tuple[Annotated[str, StringConstraints(pattern="=")], ...],
        Query(max_length=16, description="`NAME=VALUE`; repeat it to require several"),
    ] = (),
    batch: Annotated[str | None, Query(description="The id of their batch")] = None,
    file: Annotated[str | None, Query(description="The id of one of their inputs")] = None,
    search: Annotated[
        str, Query(max_length=1024, description="Words that are all in its sample, name, files' names or id")
    ] = "",
    oldest_first: bool = False,
    cursor: Cursor = None,
    limit: PageSize = 100,
) -> Response:
    """Newest first, by default."""
    pairs = [pair.partition("=")[::2] for pair in metadata]
    ids, following = service.store.jobs.page_of_ids(
        project,
        cursor,
        limit,
        status=status,
        kind=kind,
        metadata=pairs,
        batch=batch,
        file=file,
        search=search,
        oldest_first=oldest_first,
    )
    groups = service.store.jobs.in_groups(ids)

    def items(group: list[str]) -> bytes:
        jobs = [job for job in service.store.jobs.find_all(group) if status in (None, job.status)]
        return to_json(JobResponse.of_all(jobs, service))[1:-1]

    async def pieces() -> AsyncIterator[bytes]:
        """A page of jobs with thousands of files each is far too large to hold."""
        yield opening
        comma = b""
        for group in groups:
            if text := await to_thread.run_sync(items, group, limiter=_listing):
                yield comma + text
                comma = b","
        yield closing

    opening, closing = b'{"items":[', b'],"next":%b}' % to_json(following)
    if len(groups) > 1:
        return StreamingResponse(pieces(), media_type="application/json")
    return Response(opening + items(ids) + closing, media_type="application/json")


@router.get("/{job_id}")
async def get_job(service: Service, watcher: Watching, request: Request, job: StoredJob, wait: Wait = 0) -> JobResponse:
    return await answer(service, await watcher.wait(job, wait, request))


@router.get("/{job_id}/events", response_class=EventSourceResponse)
async def follow_job(
    service: Service, watcher: Watching, request: Request, job: StoredJob
) -> AsyncIterator[JobResponse]:
    """The job now and after each change, as server-sent events, until it has ended or is deleted,
    or the key is revoked."""
    sent = None
    with suppress(NotFoundError, HTTPException):
        async with aclosing(watcher.follow(job, request)) as states:
            async for state in states:
                if (shown := await answer(service, state)) != sent:
                    yield (sent := shown)


@router.post("/{job_id}/cancel")
def cancel_job(service: Service, caller: Caller, job_id: str) -> JobResponse:
    def steps(tx: Transaction) -> JobRecord:
        service.store.audit.record(tx, caller, "job.cancel", job_id)
        return service.cancel_in(tx, service.store.jobs.get(caller.project, job_id, tx))

    return JobResponse.of(service.store.transact(steps), service)


@router.delete("/{job_id}", status_code=204)
def delete_job(service: Service, caller: Caller, job_id: str) -> None:
    """Delete the job, its tables, and the files that it was uploaded with or gave back. An unfinished job is stopped.

    A file that other jobs have as an input stays until the last of them is deleted."""

    def steps(tx: Transaction) -> None:
        service.store.audit.record(tx, caller, "job.delete", job_id)
        service.delete_in(tx, service.store.jobs.get(caller.project, job_id, tx))

    service.store.transact(steps)
