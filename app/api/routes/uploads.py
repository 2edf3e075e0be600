"""/v1/uploads: tus 1.0, with its creation and termination extensions. An upload becomes the file with its id."""

import asyncio
import base64
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from typing import Annotated

from fastapi import APIRouter, Depends, Header, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.api.context import Caller, Cursor, PageSize, Project, Service
from app.api.http.receiving import Receiving, check_size, read_text
from app.api.openapi import BINARY, request_body
from app.api.routes.files import delete_file
from app.api.schemas import Page
from workers.runtime.jobs.lifecycle import Lifecycle
from workers.store.errors import ConflictError, NotFoundError
from workers.store.records import Model
from workers.store.records.files import PartialFile

VERSION = "1.0.0"
_MEDIA_TYPE = "application/offset+octet-stream"
_SETTLING_SECONDS = 1

router = APIRouter(prefix="/v1/uploads", tags=["uploads"])

Bytes = Annotated[int, Header(ge=0)]

_patching: dict[str, asyncio.Event] = {}
"""For each upload that this process is adding to, an event for when it stops."""


class UnfinishedUpload(Model):
    id: str
    name: str
    length: int
    offset: int
    """The bytes that have arrived."""
    updated_at: datetime
    expires_at: datetime
    """When it is deleted, unless more arrives."""


def speak_tus(app: ASGIApp) -> ASGIApp:
    """Middleware, since tus wants its version on errors too, and lets a client that cannot send PATCH name it."""

    async def speak(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_named(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message)["Tus-Resumable"] = VERSION
            await send(message)

        if scope["type"] == "http" and scope["path"].startswith(router.prefix):
            method = Headers(scope=scope).get("x-http-method-override", scope["method"])
            await app({**scope, "method": method.upper()}, receive, send_named)
        else:
            await app(scope, receive, send)

    return speak


async def _check_version(tus_resumable: Annotated[str | None, Header(examples=[VERSION])] = None) -> None:
    if tus_resumable != VERSION:
        raise HTTPException(412, f"send the header `Tus-Resumable: {VERSION}`", {"Tus-Version": VERSION})


_VERSIONED = [Depends(_check_version)]


def _file_name(metadata: str) -> str:
    pairs = dict(pair.strip().partition(" ")[::2] for pair in metadata.split(","))
    try:
        return base64.b64decode(pairs.get("filename") or pairs.get("name", ""), validate=True).decode() or "upload"
    except ValueError as error:
        raise HTTPException(400, "the file name in Upload-Metadata must be UTF-8, in Base64") from error


def _find(service: Lifecycle, project: str, upload_id: str) -> PartialFile:
    """One that has ended is described from its file."""
    if record := service.store.partial.find(project, upload_id):
        return record
    with suppress(NotFoundError):
        file = service.store.files.get(project, upload_id)
        if (metadata := file.upload_metadata) is not None:
            return PartialFile(
                id=file.id, project=project, name=file.name, length=file.size, offset=file.size, metadata=metadata
            )
    raise NotFoundError(f"there is no upload with the id {upload_id[:64]!r}; it may have expired")


@contextmanager
def _announced(upload_id: str) -> Iterator[None]:
    stopped = _patching[upload_id] = asyncio.Event()
    try:
        yield
    finally:
        stopped.set()
        if _patching.get(upload_id) is stopped:
            del _patching[upload_id]


@router.options("", status_code=204)
async def describe_uploads(service: Service, response: Response) -> None:
    response.headers["Tus-Version"] = VERSION
    response.headers["Tus-Extension"] = "creation,termination"
    response.headers["Tus-Max-Size"] = str(int(service.settings.max_upload_bytes))


@router.get("")
def list_uploads(
    service: Service, project: Project, cursor: Cursor = None, limit: PageSize = 100
) -> Page[UnfinishedUpload]:
    """Those that have not ended, newest first. This is no part of tus."""

    def shown(record: PartialFile, written: float) -> UnfinishedUpload:
        updated, expires = (datetime.fromtimestamp(written + wait, UTC) for wait in (0, service.settings.upload_expiry))
        return UnfinishedUpload.model_validate(dict(record, updated_at=updated, expires_at=expires))

    found, following = service.store.partial.page(project, cursor, limit)
    return Page[UnfinishedUpload](items=[shown(*each) for each in found], next=following)


@router.post("", status_code=201, dependencies=_VERSIONED, response_class=Response)
def create_upload(
    service: Service,
    caller: Caller,
    upload_length: Bytes,
    upload_metadata: Annotated[str, Header(max_length=4096, description="`filename`, in Base64")] = "",
) -> Response:
    """The last part of `Location` will be the file's id."""
    check_size(service.settings, upload_length)
    record = service.store.partial.create(caller, _file_name(upload_metadata), upload_length, upload_metadata)
    if not record.length:
        service.store.partial.resume(record, 0).finish(caller)
    return Response(status_code=201, headers={"Location": f"{router.prefix}/{record.id}"})


@router.head("/{upload_id}", dependencies=_VERSIONED, response_class=Response)
async def get_upload_offset(service: Service, project: Project, upload_id: str) -> Response:
    # A client asks this as soon as its connection breaks, when the last bytes may still be on their way to disk.
    if stopped := _patching.get(upload_id):
        with suppress(TimeoutError):
            await asyncio.wait_for(stopped.wait(), _SETTLING_SECONDS)
    record = await run_in_threadpool(_find, service, project, upload_id)
    headers = {"Upload-Offset": str(record.offset), "Upload-Length": str(record.length), "Cache-Control": "no-store"}
    return Response(headers=headers | ({"Upload-Metadata": record.metadata} if record.metadata else {}))


@router.patch(
    "/{upload_id}", status_code=204, dependencies=_VERSIONED, openapi_extra=request_body({_MEDIA_TYPE: BINARY})
)
async def continue_upload(
    service: Service,
    caller: Caller,
    request: Request,
    receiver: Receiving,
    response: Response,
    upload_id: str,
    upload_offset: Bytes,
) -> None:
    """What arrives is kept even if the connection breaks."""
    if receiver.media_type != _MEDIA_TYPE:
        raise HTTPException(415, f"the Content-Type must be {_MEDIA_TYPE}")
    record = await run_in_threadpool(_find, service, caller.project, upload_id)
    if record.length == record.offset:
        if upload_offset != record.offset or await read_text(request):
            raise ConflictError("the upload is complete")
        response.headers["Upload-Offset"] = str(record.offset)
        return
    with _announced(upload_id):
        upload = await run_in_threadpool(service.store.partial.resume, record, upload_offset)
        await receiver.resume(upload)
        await run_in_threadpool(upload.finish, caller)
    response.headers["Upload-Offset"] = str(upload.size)


@router.delete("/{upload_id}", status_code=204, dependencies=_VERSIONED)
def delete_upload(service: Service, caller: Caller, upload_id: str) -> None:
    """Once it has ended, this deletes its file."""
    if record := service.store.partial.find(caller.project, upload_id):
        service.store.partial.delete(record, caller)
    else:
        delete_file(service, caller, _find(service, caller.project, upload_id).id)
