"""Running the service: all of it on one host, or the API alone."""

import logging
import socket
import sys
from contextlib import ExitStack

from workers.runtime.jobs.lifecycle import Lifecycle
from workers.runtime.logs import configure_logging
from workers.runtime.maintenance.janitor import drop_uploads, housekeeping
from workers.runtime.pool.private_redis import private_redis
from workers.runtime.pool.supervisor import plan_workers, supervise, until_signalled
from workers.settings import Settings
from workers.startup import importing
from workers.store.backends import directory
from workers.store.backends.database import why_not_durable
from workers.store.errors import SetupError

log = logging.getLogger(__name__)


def serve(settings: Settings, host: str, port: int, cpu_workers: int | None) -> None:
    """Redis, workers and the API, until SIGINT or SIGTERM. They stop in the opposite order."""
    configure_logging(settings.log_level)
    with until_signalled(), directory.claim(settings.data_dir), ExitStack() as stack:
        listener = stack.enter_context(_listen(host, port))
        workers = plan_workers(settings, cpu_workers)
        abandoned = []
        if settings.redis_url is None:
            abandoned = directory.abandoned_uploads(settings.data_dir, 0)  # with Redis down, none can commit
            stack.enter_context(private_redis(settings))
        lifecycle = Lifecycle(settings)
        drop_uploads(lifecycle.store, abandoned)
        with supervise(workers):
            _answer(lifecycle, listener, offer_link=True)


def run_api(settings: Settings, host: str, port: int) -> None:
    """The API alone, until SIGINT or SIGTERM."""
    configure_logging(settings.log_level)
    with until_signalled(), _listen(host, port) as listener:
        # The link signs in as an admin, so it stays out of a container's log.
        _answer(Lifecycle(settings), listener, offer_link=sys.stdout.isatty())


def _answer(lifecycle: Lifecycle, listener: socket.socket, offer_link: bool) -> None:
    with importing():
        from app.api.http.server import Server  # slow to import, and workers can be starting meanwhile

    if cause := why_not_durable(lifecycle.store.redis):
        log.warning(cause)
    with housekeeping(lifecycle):
        Server(lifecycle, offer_link).run([listener])


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise SetupError(f"cannot listen on {host}, port {port}: {error.strerror}") from error
