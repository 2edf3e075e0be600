"""/v1/files"""

from typing import Annotated

from fastapi import APIRouter, Query, Response
from fastapi.concurrency import run_in_threadpool

from app.api.context import Cursor, PageSize, Project, Service
from app.api.openapi import BINARY, request_body
from app.api.receiving import Receiving
from app.api.schemas import Page
from workers.store.errors import InvalidRequestError
from workers.store.records.files import File
from workers.store.uploads import Upload

router = APIRouter(prefix="/v1/files", tags=["files"])

_BODY = request_body(
    {
        "application/octet-stream": BINARY,
        "multipart/form-data": {"type": "object", "properties": {"file": BINARY}, "required": ["file"]},
    }
)


@router.post("", status_code=201, openapi_extra=_BODY)
async def upload_file(
    service: Service,
    project: Project,
    receiver: Receiving,
    response: Response,
    name: Annotated[str | None, Query(description="What results and errors call the file")] = None,
) -> File:
    """Store a file, sent as the whole body or as a form's one part. It is on disk when this answers."""
    if receiver.is_form:
        match await receiver.form(file_name=name):
            case [(_, Upload() as upload)]:
                pass
            case _:
                raise InvalidRequestError("the form must hold one file and nothing else")
    else:
        upload = await receiver.file(name or "upload")
    file = await run_in_threadpool(service.store.files.create, project, upload)
    response.headers["Location"] = f"{router.prefix}/{file.id}"
    return file


@router.get("")
def list_files(service: Service, project: Project, cursor: Cursor = None, limit: PageSize = 100) -> Page[File]:
    """Newest first."""
    files, following = service.store.files.page(project, cursor, limit)
    return Page[File](items=[*files], next=following)


@router.get("/{file_id}")
def get_file(service: Service, project: Project, file_id: str) -> File:
    return service.store.files.get(project, file_id)


@router.delete("/{file_id}", status_code=204)
def delete_file(service: Service, project: Project, file_id: str) -> None:
    """Refused while an unfinished job needs the file."""
    service.store.files.delete(project, file_id)
