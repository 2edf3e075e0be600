"""/v1/batches"""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from fastapi.responses import StreamingResponse

from app.api.batch_tables.export import sample_rows
from app.api.batch_tables.sending import ExportQuery, send_table
from app.api.context import Caller, Cursor, PageSize, Project, Service, Wait, Watching
from app.api.http.forms import form_as_json
from app.api.http.receiving import Receiver, Receiving, read_json, refusing_invalid
from app.api.http.watching import Watcher
from app.api.job_requests import BATCH_MODELS, BatchKind, BatchOptions, BatchRequest
from app.api.openapi import BATCH_BODY
from app.api.routes.submissions import IdempotencyKey, as_submission
from app.api.schemas import Page
from workers.engine.kinds import KINDS
from workers.runtime.jobs import batches
from workers.runtime.jobs.batch_files import SampleLocation, UnclearFilesError
from workers.runtime.jobs.hooks import settle_batch
from workers.store.errors import NotFoundError
from workers.store.records.batches import BatchRecord, PublicBatch, ShownBatch
from workers.store.records.jobs import JobRecord, Status
from workers.store.store import Store

router = APIRouter(prefix="/v1/batches", tags=["batches"])

_SHARED_ROLES = {role.name for kind in KINDS.values() for role in kind.roles[1:]}


def _stored_batch(service: Service, project: Project, batch_id: str) -> BatchRecord:
    return service.store.batches.get(project, batch_id)


StoredBatch = Annotated[BatchRecord, Depends(_stored_batch)]


async def _read(request: Request, receiver: Receiver) -> BatchRequest:
    body: dict[str, Any]
    if receiver.is_form:
        fields = await receiver.form(file_fields={"sample_sheet", "files", *_SHARED_ROLES})
        body = form_as_json(fields, {"files", *_SHARED_ROLES}, BatchOptions.model_fields)
        body["files"] = body["inputs"].pop("files", [])
    else:
        body = dict(await read_json(request, BatchKind))
    with refusing_invalid():
        return BATCH_MODELS[BatchKind.model_validate(body).kind].model_validate(body)


@contextmanager
def refusing_unclear(field: str) -> Iterator[None]:
    try:
        yield
    except UnclearFilesError as error:
        faults = [{"type": "value_error", "loc": [field], "msg": cause} for cause in error.args]
        raise RequestValidationError(faults) from error


def _next_to_wait_for(store: Store, batch: BatchRecord) -> JobRecord | None:
    """The job that is likeliest to end last. None if the batch has ended."""
    while not store.batches.get(batch.project, batch.id).ended:
        for status in ("queued", "running"):
            if jobs := store.jobs.page(
                batch.project, None, 1, status=status, kind=None, metadata=(), batch=batch.id
            ).items:
                return jobs[0]
        settle_batch(store, batch.id)
    return None


async def answer_batch(store: Store, watcher: Watcher, batch: BatchRecord, wait: float, request: Request) -> ShownBatch:
    """Once the batch has ended, or the time has run out."""
    if wait:
        deadline = time.monotonic() + wait
        while job := await run_in_threadpool(_next_to_wait_for, store, batch):
            with suppress(NotFoundError):
                if not (await watcher.wait(job, max(deadline - time.monotonic(), 0), request)).ended:
                    break
        batch = await run_in_threadpool(store.batches.get, batch.project, batch.id)
    contents = await run_in_threadpool(store.batches.contents, batch)
    return ShownBatch.model_validate(dict(batch) | dict(contents.sources))


@router.post("", status_code=202, openapi_extra=BATCH_BODY)
async def submit_batch(
    service: Service,
    caller: Caller,
    request: Request,
    receiver: Receiving,
    watcher: Watching,
    response: Response,
    wait: Wait = 0,
    idempotency_key: IdempotencyKey = None,
) -> ShownBatch:
    """Make a job for each sample of a sheet. If any file is missing or ambiguous, all are named and nothing runs."""
    body = await _read(request, receiver)
    submission = as_submission(body, KINDS[body.kind], caller, receiver, idempotency_key)
    sheet = body.sample_sheet and receiver.source(body.sample_sheet)
    where = SampleLocation(sheet, body.run_folder, [*map(receiver.source, body.files)], body.from_batch)
    with refusing_unclear("sample_sheet"):
        batch = await run_in_threadpool(batches.submit_batch, service, submission, where)
    await receiver.settle()
    response.headers["Location"] = f"{router.prefix}/{batch.id}"
    return await answer_batch(service.store, watcher, batch, wait, request)


@router.get("")
def list_batches(
    service: Service,
    project: Project,
    status: Status | None = None,
    search: Annotated[
        str, Query(max_length=256, description="Words that are all in its id, kind, metadata or references")
    ] = "",
    cursor: Cursor = None,
    limit: PageSize = 100,
) -> Page[PublicBatch]:
    """Newest first."""
    found, following = service.store.batches.page(project, cursor, limit, status, search)
    return Page[PublicBatch](items=[*found], next=following)


@router.get("/{batch_id}")
async def get_batch(
    service: Service, watcher: Watching, request: Request, batch: StoredBatch, wait: Wait = 0
) -> ShownBatch:
    return await answer_batch(service.store, watcher, batch, wait, request)


@router.get("/{batch_id}/export", response_class=StreamingResponse)
async def export_batch(
    request: Request, service: Service, caller: Caller, batch: StoredBatch, query: Annotated[ExportQuery, Query()]
) -> Response:
    """A row for each sample, in the sheet's order, as it stands now."""
    return await send_table(request, service, caller, batch, "export", partial(sample_rows, service, batch), query)


@router.post("/{batch_id}/cancel")
def cancel_batch(service: Service, caller: Caller, batch_id: str) -> PublicBatch:
    """Cancel its jobs that have not ended."""
    return batches.cancel_batch(service, caller, batch_id)


@router.delete("/{batch_id}", status_code=204)
def delete_batch(service: Service, caller: Caller, batch_id: str) -> None:
    """Delete the batch, its jobs and the files that came with it. Those in place stay where they are."""
    batches.delete_batch(service, caller, batch_id)
