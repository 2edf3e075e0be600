"""The Redis that `serve` starts for itself: on a unix socket, durable at every write, never evicting."""

import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import redis

from workers.runtime.supervisor import Program, supervise
from workers.settings import Settings
from workers.store import directory
from workers.store.database import DURABLE
from workers.store.errors import SetupError
from workers.store.whole import connect

_START_SECONDS = 20


def find_server() -> str:
    if server := shutil.which("redis-server") or shutil.which("valkey-server"):
        return server
    raise SetupError("neither redis-server nor valkey-server is on PATH: install one, or set SEQWARP_REDIS_URL")


@contextmanager
def private_redis(settings: Settings) -> Iterator[None]:
    server, home = find_server(), settings.data_dir / directory.REDIS
    home.mkdir(mode=0o700, exist_ok=True)
    options = {
        "dir": home,
        "logfile": "log",
        "port": 0,
        "unixsocket": directory.redis_socket(settings.data_dir),
        "unixsocketperm": 600,
        "save": "",
        **DURABLE,
    }
    command = [server, *(word for name, value in options.items() for word in (f"--{name}", str(value)))]
    with supervise({"Redis": Program("os:execv", (server, command))}):
        _await_start(settings, home / "log")
        yield


def _await_start(settings: Settings, logfile: Path) -> None:
    deadline = time.monotonic() + _START_SECONDS
    with connect(settings) as client:
        while time.monotonic() < deadline:
            try:
                client.ping()
                return
            except redis.BusyLoadingError:
                deadline = time.monotonic() + _START_SECONDS
            except redis.ConnectionError:
                pass
            time.sleep(0.02)
    raise SetupError(f"Redis did not start; {logfile} may say why")
