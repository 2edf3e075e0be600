"""/v1/jobs: listing, following, cancelling and deleting jobs, and reading their results."""

from collections.abc import AsyncIterator, Collection, Iterator
from contextlib import ExitStack, aclosing, suppress
from functools import partial
from typing import Annotated

from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse
from fastapi.sse import EventSourceResponse
from pydantic import StringConstraints
from pydantic_core import to_json

from app.api.context import Caller, Cursor, PageSize, Project, Service, Wait, Watching
from app.api.http.credentials import check_caller
from app.api.http.downloads import Download, Turns
from app.api.http.problems import FailedJobError
from app.api.schemas import JobResponse, Page
from workers.engine.kinds import KINDS
from workers.engine.output.formats import Batches, Result
from workers.engine.output.renderings import find_format
from workers.runtime.jobs.lifecycle import Lifecycle
from workers.store.backends.database import Transaction
from workers.store.errors import ConflictError, NotFoundError
from workers.store.records.jobs import JobRecord, Status

router = APIRouter(prefix="/v1/jobs", tags=["jobs"])


def _stored_job(service: Service, project: Project, job_id: str) -> JobRecord:
    return service.store.jobs.get(project, job_id)


StoredJob = Annotated[JobRecord, Depends(_stored_job)]


_RESULTS, _PAGES = Turns(3), Turns(2)
"""Apart, so that a page in the dashboard never waits for large downloads."""
_PAGE_BYTES = 2**18
"""As stored."""
_listing = CapacityLimiter(2)


def _until_sent() -> Iterator[ExitStack]:
    with ExitStack() as stack:
        yield stack


UntilSent = Annotated[ExitStack, Depends(_until_sent)]


def as_attachment(name: str) -> dict[str, str]:
    return {"Content-Disposition": f'attachment; filename="{name}"', "X-Content-Type-Options": "nosniff"}


async def answer(service: Lifecycle, job: JobRecord) -> JobResponse:
    if job.status == "queued":  # only then is Redis asked
        return await run_in_threadpool(JobResponse.of, job, service)
    return JobResponse.of(job, service)


def stored_result(service: Lifecycle, job: JobRecord, offset: int = 0, limit: int | None = None) -> Result:
    if error := job.error:
        raise FailedJobError(error.cause, error.file, error.line)
    if job.status != "succeeded":
        raise ConflictError(f"the job is {job.status}, so it has no result")

    kind = KINDS[job.kind]

    def read(name: str, offset: int = 0, limit: int | None = None, columns: Collection[str] = ()) -> Batches:
        schema = next(table.schema for table in kind.tables if table.name == name)
        numbers = [*map(schema.get_field_index, columns)]
        return service.store.results.rows(job, name, offset, limit, numbers)

    params, summary = kind.params.model_validate(job.params), kind.summary.model_validate(job.summary)
    return Result(params, summary, partial(read, offset=offset, limit=limit), read, offset)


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


@router.get("/{job_id}/result", response_class=StreamingResponse)
def get_result(
    service: Service,
    caller: Caller,
    job: StoredJob,
    request: Request,
    until_sent: UntilSent,
    table: Annotated[str | None, Query(description="By default the format's own, or else the main one")] = None,
    format: Annotated[str, Query(description="One of those that /v1/kinds lists")] = "tsv",
    offset: Annotated[int, Query(ge=0, description="Rows to skip")] = 0,
    limit: Annotated[int | None, Query(ge=0, description="The most rows to send")] = None,
) -> Response:
    """Stream a table. `X-Total-Count` is the number of rows in all of it."""
    rendering = find_format(KINDS[job.kind], table, format)
    result, table = stored_result(service, job, offset, limit), rendering.table.name
    rendering.check(result.params)
    rendering.check_roles(job.inputs)
    if table not in job.tables:
        raise ConflictError(f"the job is older than the {table} table: run it again")
    headers = as_attachment(f"{job.kind}-{job.id}-{table}.{rendering.name}")
    headers["X-Total-Count"] = str(job.tables[table].rows)
    # Afterwards, so that no download waits for an fsync.
    until_sent.callback(service.store.audit.record_now, caller, "job.download", job.id, table)
    stored = job.tables[table]
    wanted = stored.size if limit is None else stored.size * min(limit, stored.rows) // max(stored.rows, 1)
    turns = _PAGES if wanted <= _PAGE_BYTES else _RESULTS
    render, check = partial(rendering.write, result), partial(check_caller, request)
    return Download(render, turns, service.store.blobs, check, headers, rendering.media_type)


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
