"""/v1/kinds/KIND/check and /preview: what a job would make of its parameters and files, before there is one."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Annotated, Literal

from fastapi import APIRouter, FastAPI, Query, Request
from fastapi.concurrency import run_in_threadpool
from pydantic import ValidationError

from app.api.context import NamedKind, Project, Service
from app.api.http.problems import FieldError
from app.api.http.receiving import MAX_TEXT_BYTES, read_text
from app.api.openapi import BINARY, request_body
from app.faults import advice
from workers.engine.contract.preview import Head, Preview
from workers.runtime.jobs.sources import stored_file
from workers.runtime.previews.previewer import Previewer
from workers.store.errors import InvalidRequestError
from workers.store.input.imports import open_without_links
from workers.store.records import Model
from workers.store.store import Store

_SHEET = "sample_sheet"


@asynccontextmanager
async def _previewing(app: FastAPI) -> AsyncIterator[None]:
    app.state.previewer = Previewer()
    yield
    app.state.previewer.close()


router = APIRouter(prefix="/v1/kinds/{kind}", tags=["jobs"], lifespan=_previewing)


class Verdict(Model):
    errors: list[FieldError]
    """None if a job would take them. The field is `params` where several do not go together."""


@router.post("/check", openapi_extra=request_body({"application/json": {"type": "object"}}))
async def check_params(kind: NamedKind, request: Request) -> Verdict:
    """Check a job's `params`, and say in plain words what to type in place of each that is wrong."""
    try:
        kind.params.model_validate_json(await read_text(request))
    except ValidationError as refusal:
        schemas = kind.params.model_json_schema()["properties"]
        errors = [
            FieldError(field=".".join(map(str, ["params", *fault["loc"][:1]])), detail=advice(fault, schemas))
            for fault in refusal.errors()
        ]
        return Verdict(errors=errors)
    return Verdict(errors=[])


def _stored_head(store: Store, project: str, file_id: str) -> tuple[str, bytes, int]:
    file = stored_file(store, project, file_id)
    try:
        with open_without_links(Path(file.path)) if file.path else store.files.open(file) as opened:
            return file.name, opened.read(MAX_TEXT_BYTES), file.size
    except OSError as error:
        raise InvalidRequestError(f"cannot read {file.name!r}: {error.strerror}") from error


@router.post("/preview", openapi_extra=request_body({"application/octet-stream": BINARY}))
async def preview_file(
    service: Service,
    project: Project,
    kind: NamedKind,
    request: Request,
    role: Annotated[str, Query(description=f"One of the kind's, or `{_SHEET}`")],
    size: Annotated[int, Query(ge=0, description="Of the whole file, if the body is only its start")] = 0,
    file: Annotated[str | None, Query(description="The id of a stored file, in place of a body")] = None,
    gaps: Annotated[Literal["drop", "unknown"] | None, Query(description="As the job will have it")] = None,
) -> Preview:
    """Read a file's first MiB, or less, as the job would. Nothing is stored."""
    roles = {each.name: each for each in kind.roles}
    if role not in (*roles, _SHEET):
        raise InvalidRequestError(f"{kind.name} has no role {role[:64]!r}; choose from {', '.join(roles)}, {_SHEET}")
    name, content = "file", await read_text(request)
    if file:
        name, content, size = await run_in_threadpool(_stored_head, service.store, project, file)
    head = Head(name, content, len(content) >= size, roles[role].takes if role in roles else "sheet", gaps)
    previewer: Previewer = request.app.state.previewer
    return await asyncio.wrap_future(previewer.ask(head, service.settings.limits))
