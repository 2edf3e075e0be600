"""Middleware that lets the API work behind a proxy that was told nothing about it."""

import time
from contextlib import suppress
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders, QueryParams
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.api.context import MAX_WAIT_SECONDS

SILENT_SECONDS = 20
"""Proxies cut an answer that is silent for long: nginx after 60 s, and some others after 30."""
_TIMER_SLACK = 0.05
"""The event loop's timers may fire a little early."""


def redirect_by_path(app: ASGIApp) -> ASGIApp:
    """Starlette redirects a stray slash to the scheme and host that it sees, which are not the client's."""

    async def redirect(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_relative(message: Message) -> None:
            if message.get("status") == 307:
                headers = MutableHeaders(scope=message)
                headers["Location"] = urlsplit(headers["Location"])._replace(scheme="", netloc="").geturl()
            await send(message)

        await app(scope, receive, send_relative)

    return redirect


def keep_waits_alive(app: ASGIApp) -> ASGIApp:
    """Turn a long `wait` into short ones, and send a blank after each, which JSON allows before a value."""

    async def keep_alive(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and SILENT_SECONDS < (seconds := _asked_wait(scope)) <= MAX_WAIT_SECONDS:
            await _wait_in_turns(app, scope, receive, send, seconds)
        else:
            await app(scope, receive, send)

    return keep_alive


def _asked_wait(scope: Scope) -> float:
    with suppress(ValueError):  # the route refuses it
        [text] = QueryParams(scope["query_string"]).getlist("wait")
        return float(text)
    return 0


async def _wait_in_turns(app: ASGIApp, scope: Scope, receive: Receive, send: Send, seconds: float) -> None:
    answer = _Turn(SILENT_SECONDS, send)
    await answer.take(app, scope, receive)
    if not answer.start:
        return
    headers = MutableHeaders(scope=answer.start)
    del headers["Content-Length"]
    headers["X-Accel-Buffering"] = "no"
    await send(answer.start)
    again = {**scope, "method": "GET", "path": headers.get("Location", scope["path"])}
    while answer.ran_out and (seconds := seconds - SILENT_SECONDS) > 0:
        await send({"type": "http.response.body", "body": b" ", "more_body": True})
        following = _Turn(min(seconds, SILENT_SECONDS))
        await following.take(app, again, receive)
        if not following.succeeded:  # too late for another status; the client's next request will get it
            break
        answer = following
    await send({"type": "http.response.body", "body": answer.body})


class _Turn:
    """One short wait. Given `send`, it passes on any answer but one that the time forced."""

    def __init__(self, seconds: float, send: Send | None = None) -> None:
        self._seconds, self._send = seconds, send
        self.start: Message | None = None
        self.body = b""
        self.succeeded = self.ran_out = False

    async def take(self, app: ASGIApp, scope: Scope, receive: Receive) -> None:
        query = QueryParams(scope["query_string"]).multi_items()
        shortened = QueryParams([(name, self._seconds if name == "wait" else value) for name, value in query])
        self._due = time.monotonic() + self._seconds - _TIMER_SLACK
        await app({**scope, "query_string": str(shortened).encode()}, receive, self._hear)

    async def _hear(self, message: Message) -> None:
        if message["type"] == "http.response.start":
            is_json = Headers(scope=message).get("content-type") == "application/json"
            self.succeeded = message["status"] < 300 and is_json
            self.ran_out = self.succeeded and time.monotonic() >= self._due
        if self._send and not self.ran_out:
            await self._send(message)
        else:
            self.start = self.start or message
            self.body += message.get("body", b"")
