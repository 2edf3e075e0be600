"""Request bodies, streamed. Files go straight to the store; nothing else may be large."""

import asyncio
from collections.abc import AsyncIterator, Container, Iterator
from contextlib import contextmanager, suppress
from typing import Annotated, TypeVar

from fastapi import Depends, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, ValidationError
from python_multipart.multipart import parse_options_header
from starlette.requests import ClientDisconnect

from app.api.context import Project, Service
from app.api.http.credentials import check_caller
from app.api.http.multipart import PartEnd, PartStart, decode, parse_form
from workers.runtime.jobs.lifecycle import Lifecycle
from workers.settings import Settings
from workers.store.errors import InvalidRequestError, TooLargeError
from workers.store.input.partial import Resumed
from workers.store.input.uploads import Upload
from workers.store.records.files import MAX_FILES

M = TypeVar("M", bound=BaseModel)

MAX_TEXT_BYTES = 2**20
"""Of a JSON body, or of all of a form's fields."""
_BATCH_BYTES = 4 * 2**20
_BATCH_CHUNKS = 1024
_MAX_PARTS = 2 * MAX_FILES


def check_size(settings: Settings, size: int) -> None:
    if size > settings.max_upload_bytes:
        raise TooLargeError(f"the file has more bytes than the limit of {settings.name('max_upload_bytes')}")


def _check_text_size(size: int) -> None:
    if size > MAX_TEXT_BYTES:
        raise TooLargeError(f"apart from its files, a request may hold at most {MAX_TEXT_BYTES:,} bytes")


async def read_text(request: Request) -> bytes:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        _check_text_size(len(body))
    await check_caller(request)
    return bytes(body)


async def read_json(request: Request, model: type[M]) -> M:
    """FastAPI's own bodies are read whole, whatever their size, and before the caller is known."""
    with refusing_invalid():
        return model.model_validate_json(await read_text(request))


@contextmanager
def refusing_invalid() -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        raise RequestValidationError(error.errors()) from error


class Receiver:
    """Reads one request's body. While a batch of a file is hashed and written, the next is received."""

    def __init__(self, request: Request, service: Lifecycle, project: str) -> None:
        self._request, self._service, self._project = request, service, project
        media_type, self._options = parse_options_header(request.headers.get("content-type"))
        self.media_type = decode(media_type).lower()
        self._declared_bytes = int(request.headers.get("content-length", 0))
        self._uploads: dict[str, Upload] = {}
        self._target: Upload
        self._batch: list[memoryview] = []
        self._batch_bytes = self._file_bytes = self._text_bytes = 0
        self._writing: asyncio.Future[None] | None = None

    @property
    def is_form(self) -> bool:
        return self.media_type == "multipart/form-data"

    async def file(self, name: str) -> Upload:
        """The whole body as one file."""
        check_size(self._service.settings, self._declared_bytes)
        upload = self._begin(name)
        async for chunk in self._request.stream():
            await self._write(memoryview(chunk))
        await self._finish()
        return upload

    async def resume(self, upload: Resumed) -> None:
        """Add the body to a resumable upload, as far as it arrives."""
        room, self._target = upload.length - upload.size, upload
        with suppress(ClientDisconnect):
            async for chunk in self._request.stream():
                if max(self._declared_bytes, self._file_bytes + len(chunk)) > room:
                    raise TooLargeError(f"the upload lacks only {room:,} bytes of its Upload-Length")
                await self._write(memoryview(chunk))
        await self._finish()

    async def form(
        self, file_fields: Container[str] | None = None, file_name: str | None = None
    ) -> list[tuple[str, str | Upload]]:
        """The form's fields in order. `file_name` overrides those that its files come with."""
        fields: list[tuple[str, bytearray | Upload]] = []
        value: bytearray | Upload = bytearray()
        async for event in parse_form(self._request.stream(), self._options.get(b"boundary")):
            match event:
                case PartStart() if len(fields) == _MAX_PARTS:
                    raise TooLargeError(f"a form may have at most {_MAX_PARTS:,} parts")
                case PartStart(field, None):
                    fields.append((field, value := bytearray()))
                case PartStart(field, str(sent_name)):
                    if file_fields is not None and field not in file_fields:
                        raise InvalidRequestError(f"{field!r} is a file, but not one of this kind's roles")
                    fields.append((field, value := self._begin(file_name or sent_name)))
                case memoryview() if isinstance(value, bytearray):
                    value += event
                    self._text_bytes += len(event)
                    _check_text_size(self._text_bytes)
                case memoryview():
                    await self._write(event)
                case PartEnd() if isinstance(value, Upload):
                    await self._finish()
        await check_caller(self._request)
        return [(field, value if isinstance(value, Upload) else decode(value)) for field, value in fields]

    def source(self, file_id: str) -> str | Upload:
        """The file with that id, if it came with this request."""
        return self._uploads.get(file_id, file_id)

    async def settle(self) -> None:
        """Delete whatever arrived but was not stored."""
        if self._writing:
            await asyncio.gather(self._writing, return_exceptions=True)
        if self._uploads:
            await run_in_threadpool(self._settle_uploads)

    def _settle_uploads(self) -> None:
        # Those that were kept come last, because they need Redis, which may be what failed.
        for upload in sorted(self._uploads.values(), key=lambda upload: upload.kept):
            self._service.store.files.settle(self._project, upload)
        self._uploads.clear()

    def _begin(self, name: str) -> Upload:
        self._target, self._file_bytes = self._service.store.files.begin(name), 0
        self._uploads[self._target.id] = self._target
        return self._target

    async def _write(self, chunk: memoryview) -> None:
        self._file_bytes += len(chunk)
        check_size(self._service.settings, self._file_bytes)
        self._batch.append(chunk)
        self._batch_bytes += len(chunk)
        if self._batch_bytes >= _BATCH_BYTES or len(self._batch) >= _BATCH_CHUNKS:
            await self._flush()

    async def _flush(self) -> asyncio.Future[None]:
        if self._writing:
            await asyncio.shield(self._writing)
        batch, self._batch, self._batch_bytes = self._batch, [], 0
        self._writing = asyncio.get_running_loop().run_in_executor(None, self._target.append, batch)
        return self._writing

    async def _finish(self) -> None:
        await asyncio.shield(await self._flush())
        await check_caller(self._request)


async def _receiver(request: Request, service: Service, project: Project) -> AsyncIterator[Receiver]:
    receiver = Receiver(request, service, project)
    try:
        yield receiver
    finally:
        await receiver.settle()


Receiving = Annotated[Receiver, Depends(_receiver, scope="function")]
