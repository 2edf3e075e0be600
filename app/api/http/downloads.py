"""Downloads in bounded memory, however many there are and however slowly their clients read.

Rendering a table takes tens of MiB, so only a few downloads render at once. When another is waiting,
one is parked: it renders a little ahead into a temporary file, and drops all else. If its client gets to
the end of that file, it takes a new turn, renders from the start, and skips what it has sent.
"""

import asyncio
import tempfile
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Generator, Iterable, Iterator, Mapping
from contextlib import ExitStack, suppress
from traceback import clear_frames
from typing import IO

from anyio import CancelScope
from fastapi import HTTPException
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse
from starlette.types import Receive, Scope, Send

from workers.store.backends.blobs import Blobs
from workers.store.backends.directory import SCRATCH

_PIECE_BYTES = 2**19
"""Sent at a time. A stalled connection holds about two."""
_STALL_SECONDS = 0.1
_TURN_SECONDS = 1
_MOST_SECONDS_AHEAD = 2


class _Rendering:
    """One pass over a download's bytes, from `start`. Its methods block."""

    def __init__(self, render: Callable[[], Iterator[bytes | memoryview]], start: int) -> None:
        began, resumed = time.monotonic(), start > 0
        self._chunks, self.rest = _closable(render()), memoryview(b"")
        """What is left of the latest chunk."""
        self.seconds = time.monotonic() - began
        """Spent so far, and so what it would cost to get here again."""
        while self.advance() and start >= len(self.rest):
            start -= len(self.rest)
        self.rest = self.rest[start:]
        self._repeated = self.seconds if resumed else 0
        self.turn_ends = time.monotonic() + _TURN_SECONDS + self.seconds

    def advance(self) -> bool:
        """False at the end."""
        began = time.monotonic()
        self.rest = memoryview(b"")  # before the next is made
        self.rest = memoryview(next(filter(None, self._chunks), b""))
        self.seconds += time.monotonic() - began
        return bool(self.rest)

    def write_ahead(self, blobs: Blobs) -> tuple[IO[bytes], bool]:
        """A file of what comes next, and whether that is all. It grows with each pass, so that those are few."""
        file = tempfile.TemporaryFile(dir=blobs.path(SCRATCH))  # noqa: SIM115
        enough = self.seconds + min(self._repeated, _MOST_SECONDS_AHEAD)
        try:
            while True:
                blobs.space.check(len(self.rest))
                file.write(self.rest)
                if (early := self.seconds >= enough) or not self.advance():
                    file.seek(0)
                    return file, not early
        except BaseException:
            file.close()
            raise

    def close(self) -> None:
        self._chunks.close()


def _closable(chunks: Iterator[bytes | memoryview]) -> Generator[bytes | memoryview]:
    """Left to the garbage collector, an abandoned download would keep its threads and buffers."""
    try:
        yield from chunks
    except Exception as error:
        clear_frames(error.__traceback__)  # which hold the readers of other tables, with their threads
        raise


class Turns:
    """The right to render, for a few downloads at a time, in the order that they ask."""

    def __init__(self, count: int) -> None:
        self._count, self._line = count, asyncio.Lock()
        self.holders: set[Download] = set()

    async def take(self, download: "Download") -> None:
        async with self._line:
            while len(self.holders) >= self._count:
                if due := [holder for holder in self.holders if holder.may_be_parked]:
                    await min(due, key=lambda holder: holder.last_read).park()
                else:
                    await asyncio.sleep(_STALL_SECONDS / 10)
            self.holders.add(download)


class Download(StreamingResponse):
    def __init__(
        self,
        render: Callable[[], Iterator[bytes | memoryview]],
        turns: Turns,
        blobs: Blobs,
        check_caller: Callable[[], Awaitable[None]],
        headers: Mapping[str, str],
        media_type: str,
    ) -> None:
        """`render` must give the same bytes each time. If it refuses at once, that is the answer."""
        super().__init__(self._pieces(), headers=headers, media_type=media_type)
        self._render, self._turns, self._blobs, self._check_caller = render, turns, blobs, check_caller
        self._rendering: _Rendering | None = None
        self._ahead: IO[bytes] | None = None
        self._busy = asyncio.Lock()
        self._sent, self._all_rendered, self.last_read = 0, False, time.monotonic()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await self._resume()
            with suppress(HTTPException):  # too late for a status, so the connection is cut
                await super().__call__(scope, receive, send)
        finally:
            with CancelScope(shield=True):
                async with self._busy:
                    await self._end_turn()
                    if self._ahead:
                        self._ahead.close()

    @property
    def may_be_parked(self) -> bool:
        """It has had its turn, or has waited for its client for longer than starting again would take."""
        if not self._rendering:
            return False
        stalled = (
            not self._busy.locked() and time.monotonic() > self.last_read + _STALL_SECONDS + self._rendering.seconds
        )
        return stalled or time.monotonic() > self._rendering.turn_ends

    async def park(self) -> None:
        with CancelScope(shield=True):
            async with self._busy:
                if self._rendering:
                    with suppress(Exception):  # a full disk only costs time, and any other fault comes up again
                        self._ahead, self._all_rendered = await run_in_threadpool(
                            self._rendering.write_ahead, self._blobs
                        )
                    await self._end_turn()

    async def _resume(self) -> _Rendering:
        await self._turns.take(self)
        self._rendering = await run_in_threadpool(_Rendering, self._render, self._sent)
        self.last_read = time.monotonic()
        return self._rendering

    async def _end_turn(self) -> None:
        rendering, self._rendering = self._rendering, None
        if rendering and not self._all_rendered:
            await run_in_threadpool(rendering.close)
        self._turns.holders.discard(self)

    async def _pieces(self) -> AsyncIterator[bytes]:
        while True:
            await self._check_caller()
            async with self._busy:
                piece = await self._next_piece()
                self._sent, self.last_read = self._sent + len(piece), time.monotonic()
            if not piece:
                return
            yield piece

    async def _next_piece(self) -> bytes:
        if self._ahead:
            if piece := await run_in_threadpool(self._ahead.read, _PIECE_BYTES):
                return piece
            self._ahead.close()
            self._ahead = None
        if self._all_rendered:
            return b""
        rendering = self._rendering or await self._resume()
        if not rendering.rest:
            self._all_rendered = not await run_in_threadpool(rendering.advance)
        piece, rendering.rest = bytes(rendering.rest[:_PIECE_BYTES]), rendering.rest[_PIECE_BYTES:]
        return piece


class Spooled(StreamingResponse):
    """Renders at once what could not be rendered again. If that is large, it waits for its client on disk."""

    def __init__(
        self,
        chunks: Iterable[bytes | memoryview],
        blobs: Blobs,
        check_caller: Callable[[], Awaitable[None]],
        headers: Mapping[str, str],
        media_type: str,
    ) -> None:
        super().__init__(self._pieces(), headers=headers, media_type=media_type)
        self._check_caller = check_caller
        with ExitStack() as on_error:
            file = on_error.enter_context(tempfile.SpooledTemporaryFile(_PIECE_BYTES, dir=str(blobs.path(SCRATCH))))
            for chunk in chunks:
                if file.tell() + len(chunk) > _PIECE_BYTES:
                    blobs.space.check(len(chunk))
                file.write(chunk)
            file.seek(0)
            on_error.pop_all()
        self._file = file

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with self._file, suppress(HTTPException):
            await super().__call__(scope, receive, send)

    async def _pieces(self) -> AsyncIterator[bytes]:
        while piece := await run_in_threadpool(self._file.read, _PIECE_BYTES):
            await self._check_caller()
            yield piece
