"""POST /v1/jobs/KIND: a route for each kind, which takes JSON or a form."""

from collections.abc import Awaitable, Callable
from typing import Annotated

from fastapi import APIRouter, Header, Request, Response
from fastapi.concurrency import run_in_threadpool

from app.api.context import Caller, NamedKind, Service, Wait, Watching
from app.api.http.forms import form_as_json
from app.api.http.receiving import Receiver, Receiving, read_json, refusing_invalid
from app.api.job_requests import JOB_MODELS, JobOptions, JobRequest
from app.api.openapi import submission_body
from app.api.routes.jobs import answer
from app.api.schemas import JobResponse, job_model
from workers.engine.contract.spec import Kind
from workers.engine.kinds import KINDS
from workers.runtime.jobs.submission import Submission, submit
from workers.store.records.keys import Key

router = APIRouter(prefix="/v1/jobs", tags=["jobs"])

IdempotencyKey = Annotated[
    str | None, Header(min_length=1, max_length=255, description="Repeating a request under one key makes nothing new")
]


def as_submission(body: JobRequest, kind: Kind, by: Key, receiver: Receiver, idempotency_key: str | None) -> Submission:
    inputs = {role: [*map(receiver.source, ids)] for role, ids in body.inputs if ids}
    callback_url = str(body.callback_url) if body.callback_url else None
    return Submission(by, kind, inputs, body.params, body.metadata, body.device, callback_url, idempotency_key)


def _route(kind: Kind) -> Callable[..., Awaitable[JobResponse]]:
    model, roles = JOB_MODELS[kind.name], {role.name for role in kind.roles}

    async def submit_job(
        service: Service,
        caller: Caller,
        request: Request,
        receiver: Receiving,
        watcher: Watching,
        response: Response,
        wait: Wait = 0,
        idempotency_key: IdempotencyKey = None,
    ) -> JobResponse:
        if receiver.is_form:
            fields = await receiver.form(file_fields=roles)
            with refusing_invalid():
                body = model.model_validate(form_as_json(fields, roles, JobOptions.model_fields))
        else:
            body = await read_json(request, model)
        submission = as_submission(body, kind, caller, receiver, idempotency_key)
        job = await run_in_threadpool(submit, service, submission)
        await receiver.settle()  # now, while the job runs, rather than after the wait
        response.headers["Location"] = f"{router.prefix}/{job.id}"
        return await answer(service, await watcher.wait(job, wait, request))

    return submit_job


for _kind in KINDS.values():
    router.add_api_route(
        f"/{_kind.name}",
        _route(_kind),
        methods=["POST"],
        name=f"submit_{_kind.name}",
        summary=_kind.purpose,
        status_code=202,
        responses={202: {"model": job_model(_kind), "description": "The job, which is on disk"}},
        openapi_extra=submission_body(_kind),
    )


@router.post("/{kind}", include_in_schema=False)
async def refuse_unknown_kind(kind: NamedKind) -> None:
    """Each known kind has its own route, so here the look-up always fails."""
