"""Running the service: all of it on one host, or the API alone."""

import socket
from contextlib import ExitStack

import uvicorn

from app.api.application import create_app
from app.api.receiving import recycle_chunk_memory
from app.api.watching import Watcher
from workers.runtime.janitor import drop_uploads, housekeeping
from workers.runtime.lifecycle import Lifecycle
from workers.runtime.logs import configure_logging
from workers.runtime.private_redis import private_redis
from workers.runtime.supervisor import plan_workers, supervise, until_signalled
from workers.settings import Settings
from workers.store import directory
from workers.store.errors import SetupError
from workers.store.sessions import LINK_LIFE

_GRACE_SECONDS = 5
"""For uploads and downloads to end, once the server is told to stop."""
_KEEP_ALIVE_SECONDS = 75
"""Longer than clients keep an idle connection, so that they never send on one that is being closed."""


def serve(settings: Settings, host: str, port: int, cpu_workers: int | None) -> None:
    """Redis, workers and the API, until SIGINT or SIGTERM. They stop in the opposite order."""
    configure_logging()
    with until_signalled(), directory.claim(settings.data_dir), ExitStack() as stack:
        listener = stack.enter_context(_listen(host, port))
        workers = plan_workers(settings, cpu_workers)
        abandoned = []
        if settings.redis_url is None:
            abandoned = directory.abandoned_uploads(settings.data_dir, 0)  # with Redis down, none can commit
            stack.enter_context(private_redis(settings))
        lifecycle = Lifecycle(settings)
        drop_uploads(lifecycle.store, abandoned)
        with supervise(workers), housekeeping(lifecycle):
            _Server(lifecycle).run([listener])


def run_api(settings: Settings, host: str, port: int) -> None:
    """The API alone, until SIGINT or SIGTERM."""
    configure_logging()
    with until_signalled(), _listen(host, port) as listener:
        lifecycle = Lifecycle(settings)
        with housekeeping(lifecycle):
            _Server(lifecycle).run([listener])


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise SetupError(f"cannot listen on {host}, port {port}: {error.strerror}") from error


class _Server(uvicorn.Server):
    def __init__(self, lifecycle: Lifecycle) -> None:
        self._settings, self._watcher = lifecycle.settings, Watcher(lifecycle.store.jobs)
        self._link = lifecycle.store.sessions.link(lifecycle.store.keys.install_first(lifecycle.settings))
        recycle_chunk_memory()
        config = uvicorn.Config(
            create_app(lifecycle, self._watcher),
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
        print(f"To sign in once, within {LINK_LIFE.seconds // 60} minutes: {address}/#sign-in={self._link}", flush=True)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._watcher.close()
        await super().shutdown(sockets)
