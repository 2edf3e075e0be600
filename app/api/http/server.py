"""The HTTP server around the application."""

import socket
import sys

import uvicorn
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from app.api.application import create_app
from app.api.http.watching import Watcher
from workers.runtime.jobs.lifecycle import Lifecycle
from workers.store.access.sessions import LINK_LIFE

_MAX_HEAD_BYTES = 2**17
_GRACE_SECONDS = 5
"""For uploads and downloads to end, once the server is told to stop."""
_KEEP_ALIVE_SECONDS = 75
"""Longer than clients keep an idle connection, so that they never send on one that is being closed."""


class _Protocol(HttpToolsProtocol):
    """Left alone, httptools keeps all of a header or a URL, however long."""

    _head_bytes = 0

    def data_received(self, data: bytes | memoryview) -> None:
        self._head_bytes += len(data)
        super().data_received(data)
        if self._head_bytes > _MAX_HEAD_BYTES and not self.transport.is_closing():
            self.send_400_response(f"A request's URL and headers may take at most {_MAX_HEAD_BYTES:,} bytes.")

    def on_headers_complete(self) -> None:
        self._head_bytes = 0
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._head_bytes = 0
        super().on_body(body)


class Server(uvicorn.Server):
    def __init__(self, lifecycle: Lifecycle, offer_link: bool) -> None:
        self._settings, self._watcher = lifecycle.settings, Watcher(lifecycle.store.jobs)
        first_key = lifecycle.store.keys.install_first(lifecycle.settings)
        self._link = lifecycle.store.sessions.link(first_key) if offer_link else None
        config = uvicorn.Config(
            create_app(lifecycle, self._watcher),
            http=_Protocol,
            log_config=None,
            log_level="warning",
            access_log=False,
            timeout_keep_alive=_KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=_GRACE_SECONDS,
        )
        super().__init__(config)

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        [listener] = sockets or []
        host, port = listener.getsockname()[:2]
        address = f"http://{f'[{host}]' if ':' in host else host}:{port}"
        key_place = "SEQWARP_API_KEY" if self._settings.api_key else self._settings.api_key_path
        print(f"seqwarp is listening on {address} (API reference: {address}/docs)")
        print(f"The API key is in {key_place}")
        if self._link:
            print(f"To sign in once, within {LINK_LIFE.seconds // 60} minutes: {address}/#sign-in={self._link}")
        sys.stdout.flush()

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._watcher.close()
        await super().shutdown(sockets)
