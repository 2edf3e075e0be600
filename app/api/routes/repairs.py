"""/v1/batches/{id}: how its samples stand, and running some of them again."""

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool

from app.api.context import Caller, Cursor, PageSize, Service, Wait, Watching
from app.api.http.forms import form_fields
from app.api.http.receiving import Receiver, Receiving, read_json, refusing_invalid
from app.api.job_requests import RepairRequest
from app.api.openapi import json_or_form_body
from app.api.routes.batches import StoredBatch, answer_batch, refusing_unclear
from app.api.routes.submissions import IdempotencyKey
from app.api.schemas import Page
from workers.runtime.jobs import batch_repair
from workers.runtime.jobs.batch_outcome import outcomes
from workers.runtime.jobs.batch_repair import RepairOrder
from workers.store.records import Model
from workers.store.records.batches import Repair, SampleStatus, ShownBatch

router = APIRouter(prefix="/v1/batches", tags=["batches"])

_OF_SAMPLE = "files."


class Sample(Model):
    id: str
    status: SampleStatus
    job: str | None
    error: str | None
    files: list[str]
    """The names of those that its job has."""


async def _read(request: Request, receiver: Receiver) -> RepairRequest:
    if not receiver.is_form:
        return await read_json(request, RepairRequest)
    fields = await receiver.form()
    of_samples = {field for field, _ in fields if field.startswith(_OF_SAMPLE)}
    body = form_fields(fields, {"samples", "statuses", "replace", *of_samples})
    if of_samples:
        body.setdefault("files", {field.removeprefix(_OF_SAMPLE): body.pop(field) for field in of_samples})
    with refusing_invalid():
        return RepairRequest.model_validate(body)


@router.get("/{batch_id}/samples")
def list_samples(service: Service, batch: StoredBatch) -> Page[Sample]:
    """All of them, in the sheet's order. Unlike the export, this reads no result."""
    items = [
        Sample(
            id=each.sample.id,
            status=each.status,
            job=each.sample.job,
            error=each.error,
            files=[file.name for file in each.files],
        )
        for each in outcomes(service.store, service.store.batches.contents(batch).samples)
    ]
    return Page[Sample](items=items, next=None)


@router.post("/{batch_id}/repairs", status_code=202, openapi_extra=json_or_form_body(RepairRequest, "replace"))
async def repair_batch(
    service: Service,
    caller: Caller,
    request: Request,
    receiver: Receiving,
    watcher: Watching,
    response: Response,
    batch: StoredBatch,
    wait: Wait = 0,
    idempotency_key: IdempotencyKey = None,
) -> ShownBatch:
    """Run samples again, into the same batch and export. The batch ends anew, with a new callback."""
    body = await _read(request, receiver)
    order = RepairOrder(
        by=caller,
        samples=body.samples,
        statuses=body.statuses,
        replacements=[*map(receiver.source, body.replace)],
        files={sample: [*map(receiver.source, files)] for sample, files in body.files.items()},
        reason=body.reason,
        callback_url=str(body.callback_url) if body.callback_url else None,
        idempotency_key=idempotency_key,
    )
    with refusing_unclear("files"):
        await run_in_threadpool(batch_repair.repair_batch, service, batch.id, order)
    await receiver.settle()
    batch = await run_in_threadpool(service.store.batches.get, batch.project, batch.id)
    response.headers["Location"] = f"{router.prefix}/{batch.id}"
    return await answer_batch(service.store, watcher, batch, wait, request)


@router.get("/{batch_id}/repairs")
def list_repairs(service: Service, batch: StoredBatch, cursor: Cursor = None, limit: PageSize = 100) -> Page[Repair]:
    """Newest first, each with what its samples' earlier jobs came to."""
    found, following = service.store.batches.repairs(batch, cursor, limit)
    return Page[Repair](items=[*found], next=following)
