"""/v1/jobs/{id}/result and /values: queries on a job's tables."""

from collections.abc import Iterator
from functools import cache, partial
from typing import Annotated

import fastapi
from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, BackgroundTasks, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import Field

from app.api.context import Caller, Service, UntilSent
from app.api.http.credentials import check_caller
from app.api.http.downloads import Download, Turns
from app.api.http.naming import disposition, job_stem
from app.api.routes.jobs import StoredJob
from app.api.stored_results import stored_result
from workers.engine.kinds import KINDS
from workers.engine.output.formats import Result
from workers.engine.output.queries import Filters, Query
from workers.engine.output.renderings import Rendering, find_format
from workers.engine.output.selection import Selection, distinct_values
from workers.store.errors import ConflictError
from workers.store.output.sources import StoredTables, scratch_in
from workers.store.records import Model
from workers.store.records.jobs import JobRecord, TableRecord

router = APIRouter(prefix="/v1/jobs", tags=["jobs"])

_PAGES, _SCANS, _DOWNLOADS = Turns(2), Turns(2), Turns(3)
"""Apart, so that a page in the dashboard never waits for large downloads, nor a plain one for filtered ones."""
_PAGE_BYTES = 2**18
"""As stored."""
_listing = CapacityLimiter(2)


class ResultQuery(Query):
    table: str | None = None
    """By default the format's own, or else the main one."""
    format: str = "tsv"
    """One of those that /v1/kinds lists."""


class ValuesQuery(Filters):
    column: str
    table: str | None = None
    """By default the main one."""
    limit: int = Field(100, ge=1, le=1000)
    """The most values to list."""


class Value(Model):
    value: str | int | float | None
    rows: int


class Values(Model):
    items: list[Value]
    more: bool
    """Whether higher ones follow. To list them, add the filter `COLUMN > LAST`, with its blanks."""


def _filled_table(job: JobRecord, result: Result, rendering: Rendering) -> TableRecord:
    rendering.check(result.params)
    rendering.check_roles(job.inputs)
    if rendering.table.name not in job.tables:
        raise ConflictError(f"the job is older than the {rendering.table.name} table: run it again")
    return job.tables[rendering.table.name]


def _turns(table: TableRecord, query: Query) -> Turns:
    rows = table.rows if query.limit is None else min(query.limit, table.rows)
    if table.size * rows > _PAGE_BYTES * table.rows:
        return _DOWNLOADS
    return _SCANS if query.scans and table.size > _PAGE_BYTES else _PAGES


@router.get("/{job_id}/result", response_class=StreamingResponse)
def get_result(
    service: Service,
    caller: Caller,
    job: StoredJob,
    request: Request,
    until_sent: UntilSent,
    query: Annotated[ResultQuery, fastapi.Query()],
) -> Response:
    """Stream a table, or the rows and columns that are asked for. `X-Total-Count` is the number of rows that pass."""
    rendering, result = find_format(KINDS[job.kind], query.table, query.format), stored_result(service, job)
    table, stored, store = rendering.table, _filled_table(job, result, rendering), service.store
    rendering.check_query(query)
    # Afterwards, so that no download waits for an fsync.
    until_sent.callback(store.audit.record_now, caller, "job.download", job.id, table.name)

    @cache
    def select() -> Result:
        """In the download's first turn, which comes before its headers are sent."""
        chosen = Selection(StoredTables(store.results, job), table.name, table.schema, query, scratch_in(store.blobs))
        until_sent.enter_context(chosen)
        headers["X-Total-Count"] = str(stored.rows if chosen.total is None else chosen.total)
        return chosen.result(result.params, result.summary)

    def render() -> Iterator[bytes]:
        return rendering.write(select())

    named = disposition("attachment", f"{job_stem(job)}-{table.name}{'-filtered' * query.filters}.{rendering.name}")
    check = partial(check_caller, request)
    download = Download(render, _turns(stored, query), store.blobs, check, named, rendering.media_type)
    headers = download.headers
    return download


@router.get("/{job_id}/values")
async def list_values(
    service: Service,
    caller: Caller,
    job: StoredJob,
    afterwards: BackgroundTasks,
    query: Annotated[ValuesQuery, fastapi.Query()],
) -> Values:
    """A column's different values in the rows that pass, lowest first, such as the queries that have a hit."""
    rendering = find_format(KINDS[job.kind], query.table, "json")
    _filled_table(job, stored_result(service, job), rendering)
    source, table = StoredTables(service.store.results, job), rendering.table
    find = partial(distinct_values, source, table.name, table.schema, query, query.column, query.limit + 1)
    found = (await to_thread.run_sync(find, limiter=_listing)).to_pylist()
    afterwards.add_task(service.store.audit.record_now, caller, "job.download", job.id, table.name)
    return Values(items=found[: query.limit], more=len(found) > query.limit)
