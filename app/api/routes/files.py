"""/v1/files"""

from functools import partial
from typing import Annotated, Literal

from fastapi import APIRouter, HTTPException, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse
from pydantic import Field

from app.api.context import Caller, PageSize, Project, Service, UntilSent
from app.api.http.content import Content
from app.api.http.credentials import check_caller
from app.api.http.receiving import Receiving, read_json
from app.api.openapi import BINARY, request_body
from app.api.schemas import Body, Page
from workers.store.backends.database import Transaction
from workers.store.errors import InvalidRequestError
from workers.store.input.imports import InPlace
from workers.store.input.uploads import Upload
from workers.store.records.files import File

router = APIRouter(prefix="/v1/files", tags=["files"])


class ListedFile(File):
    jobs: int
    """Jobs that have it as an input."""
    copies: int
    """The project's files that share its stored bytes, itself included. 0 for a file in place."""
    frees: int
    """The bytes that deleting it alone would free."""


class Registration(Body):
    path: str = Field(max_length=4096)
    """Absolute, and under one of the project's import directories."""


_BODY = request_body(
    {
        "application/json": Registration.model_json_schema(),
        "application/octet-stream": BINARY,
        "multipart/form-data": {"type": "object", "properties": {"file": BINARY}, "required": ["file"]},
    }
)


@router.post("", status_code=201, openapi_extra=_BODY)
async def upload_file(
    service: Service,
    caller: Caller,
    request: Request,
    receiver: Receiving,
    response: Response,
    name: Annotated[str | None, Query(description="What results and errors call the file")] = None,
) -> File:
    """Store a file, sent as the whole body or as a form's one part. With JSON, register one in place."""
    store = service.store
    new: Upload | InPlace
    if receiver.media_type == "application/json":
        path = (await read_json(request, Registration)).path
        new = await run_in_threadpool(lambda: store.projects.imports(caller.project).file(path, name, digest=True))
    elif receiver.is_form:
        match await receiver.form(file_name=name):
            case [(_, Upload() as new)]:
                pass
            case _:
                raise InvalidRequestError("the form must hold one file and nothing else")
    else:
        new = await receiver.file(name or "upload")

    def steps(tx: Transaction) -> File:
        [file] = store.files.add(tx, caller.project, [new])
        store.audit.record(tx, caller, "file.register" if file.path else "file.upload", file.id, file.path or file.name)
        return file

    file = await run_in_threadpool(store.transact, steps)
    response.headers["Location"] = f"{router.prefix}/{file.id}"
    return file


@router.get("")
def list_files(
    service: Service,
    project: Project,
    sort: Annotated[Literal["newest", "size"], Query(description="By `size`, the largest come first")] = "newest",
    cursor: Annotated[
        str | None, Query(pattern="^[0-9a-f]{24,40}$", description="`next`, from the page before")
    ] = None,
    limit: PageSize = 100,
) -> Page[ListedFile]:
    store = service.store
    files, following = (store.files.page_by_size if sort == "size" else store.files.page)(project, cursor, limit)
    uses = store.jobs.count_reading(project, [file.id for file in files])
    items = [
        ListedFile.model_validate(dict(file, jobs=jobs, copies=copies, frees=file.size if copies == 1 else 0))
        for file, jobs, copies in zip(files, uses, store.files.count_copies(files), strict=True)
    ]
    return Page[ListedFile](items=items, next=following)


@router.get("/{file_id}")
def get_file(service: Service, project: Project, file_id: str) -> File:
    return service.store.files.get(project, file_id)


@router.head("/{file_id}/content", include_in_schema=False)
@router.get("/{file_id}/content", response_class=StreamingResponse, responses={206: {"description": "The range"}})
def get_file_content(
    service: Service, caller: Caller, request: Request, until_sent: UntilSent, file_id: str
) -> Response:
    """The bytes of a file that a job gave back, or that was uploaded. It takes `Range`, and the ETag is the SHA-256."""
    file = service.store.files.get(caller.project, file_id)
    if caller.role == "read" and not file.output:  # such as reads that still have a patient's among them
        raise HTTPException(403, "this key may only read results, and the file is an input")
    opened = until_sent.enter_context(service.store.files.open(file))
    if request.method == "GET":
        service.store.audit.record_now(caller, "file.download", file.id, file.name)
    return Content(opened, file, partial(check_caller, request))


@router.delete("/{file_id}", status_code=204)
def delete_file(service: Service, caller: Caller, file_id: str) -> None:
    """Refused while an unfinished job needs the file. One that was registered in place stays where it is."""

    def steps(tx: Transaction) -> None:
        file = service.store.files.get(caller.project, file_id, tx)
        service.store.files.remove(tx, [file])
        service.store.audit.record(tx, caller, "file.delete", file.id, file.name)

    service.store.transact(steps)
