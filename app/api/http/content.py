"""A stored file as an answer, with ranges."""

from collections.abc import Awaitable, Callable
from typing import BinaryIO

from fastapi import HTTPException
from fastapi.responses import FileResponse
from starlette.types import Message, Receive, Scope, Send

from workers.store.records.files import File


class Content(FileResponse):
    chunk_size = 2**19

    def __init__(self, opened: BinaryIO, file: File, check_caller: Callable[[], Awaitable[None]]) -> None:
        """It is read through `opened`, so deleting the file does not cut a download short."""
        super().__init__(
            f"/dev/fd/{opened.fileno()}",
            headers={"ETag": f'"{file.sha256}"', "X-Content-Type-Options": "nosniff", "Cache-Control": "private"},
            media_type="application/octet-stream",
            filename=file.name.rpartition("/")[2] or file.id,
        )
        self._size, self._check_caller = file.size, check_caller

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def checked(message: Message) -> None:
            if (status := message.get("status", 200)) >= 400:  # so that it is a problem document, like any other
                whole = {"Content-Range": f"bytes */{self._size}"}
                raise HTTPException(status, f"Range must name some of the file's {self._size:,} bytes", whole)
            await send(message)
            if message.get("more_body"):
                await self._check_caller()

        try:
            await super().__call__(scope, receive, checked)
        except HTTPException as error:
            if error.status_code != 401:  # which is too late for a status, so the connection is cut
                raise
