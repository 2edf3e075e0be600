"""POST /v1/jobs/KIND: a route for each kind, which takes JSON or a form."""

from collections.abc import Awaitable, Callable, Iterable
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Header, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError
from pydantic_core import from_json

from app.api.context import Project, Service, Wait, Watching, authenticate
from app.api.jobs import answer
from app.api.openapi import submission_body
from app.api.receiving import Receiver, Receiving
from app.api.schemas import Job, JobOptions, JobRequest, job_model, request_model
from workers.engine.kinds import KINDS
from workers.engine.spec import Kind
from workers.runtime.submission import Submission, submit
from workers.store.errors import InvalidRequestError, NotFoundError
from workers.store.uploads import Upload

router = APIRouter(prefix="/v1/jobs", tags=["jobs"])

IdempotencyKey = Annotated[
    str | None, Header(min_length=1, max_length=255, description="Repeating a request under one key gives the same job")
]


def _form_as_json(roles: set[str], fields: Iterable[tuple[str, str | Upload]]) -> dict[str, Any]:
    """A role's part is a file, or the id of one. Any other field is an option or a parameter."""
    body: dict[str, Any] = {"inputs": {}, "params": {}}
    for field, value in fields:
        if field in roles:
            body["inputs"].setdefault(field, []).append(value.id if isinstance(value, Upload) else value)
            continue
        place = body if field in JobOptions.model_fields else body["params"]
        if field in place:
            raise InvalidRequestError(f"the form has {field!r} more than once")
        place[field] = value
    try:
        body["metadata"] = from_json(body.get("metadata", "{}"))
    except ValueError as error:
        raise InvalidRequestError(f"metadata is not JSON: {error}") from error
    return body


async def _read(kind: Kind, model: type[JobRequest], receiver: Receiver) -> tuple[JobRequest, dict[str, Upload]]:
    """The request, and the files that came with it by id."""
    try:
        if not receiver.is_form:
            return model.model_validate_json(await receiver.text()), {}
        roles = {role.name for role in kind.roles}
        fields = await receiver.form(file_fields=roles)
        uploads = {value.id: value for _, value in fields if isinstance(value, Upload)}
        return model.model_validate(_form_as_json(roles, fields)), uploads
    except ValidationError as error:
        raise RequestValidationError(error.errors()) from error


def _route(kind: Kind) -> Callable[..., Awaitable[Job]]:
    model = request_model(kind)

    async def submit_job(
        service: Service,
        project: Project,
        receiver: Receiving,
        watcher: Watching,
        response: Response,
        wait: Wait = 0,
        idempotency_key: IdempotencyKey = None,
    ) -> Job:
        request, uploads = await _read(kind, model, receiver)
        inputs = {role: [uploads.get(id_, id_) for id_ in ids] for role, ids in request.inputs}
        submission = Submission(
            project, kind, inputs, request.params, request.metadata, request.device, idempotency_key
        )
        job = await run_in_threadpool(submit, service, submission)
        await receiver.settle()  # now, while the job runs, rather than after the wait
        response.headers["Location"] = f"{router.prefix}/{job.id}"
        return await answer(service, await watcher.wait(job, wait))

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


@router.post("/{kind}", include_in_schema=False, dependencies=[Depends(authenticate)])
async def refuse_unknown_kind(kind: str) -> None:
    raise NotFoundError(f"there is no kind of job called {kind[:64]!r}; choose from {', '.join(KINDS)}")
