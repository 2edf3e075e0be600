"""The Redis that `serve` starts for itself: on a unix socket, durable at every write, never evicting."""

import os
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import redis

from workers.runtime.pool.redis_launcher import make_room
from workers.runtime.pool.supervisor import Program, supervise
from workers.settings import Settings
from workers.store.backends import directory
from workers.store.backends.database import DURABLE, check_version
from workers.store.backends.space import DISK_FULL
from workers.store.durability import aof, witness
from workers.store.errors import SetupError
from workers.store.store import connect, setting_up

_START_SECONDS = 20
_ADVICE = "run scripts/setup, install conda-forge's redis-server, or set SEQWARP_REDIS_URL"
_UNREADABLE_LOG = re.compile("append only file|AOF|RDB|manifest")


def find_server() -> str:
    """The first that is new enough, of this environment's and then those on PATH."""
    folders = [str(Path(sys.executable).parent), *os.get_exec_path()]
    found = (shutil.which(name, path=folder) for folder in folders for name in ("redis-server", "valkey-server"))
    causes = []
    for server in filter(None, found):
        answer = subprocess.run([server, "--version"], capture_output=True, text=True, check=False)
        try:
            if not (version := re.search(r"\bv=(\d\S*)", answer.stdout)):
                raise SetupError(f"{server} does not run ({answer.stderr.strip()}): {_ADVICE}")
            check_version(version[1], server, _ADVICE)
            return server
        except SetupError as error:
            causes.append(str(error))
    raise SetupError(causes[0] if causes else f"neither redis-server nor valkey-server is on PATH: {_ADVICE}")


@contextmanager
def private_redis(settings: Settings, *, even_if_lost: bool = False) -> Iterator[None]:
    root = settings.data_dir
    server, home = find_server(), root / directory.REDIS
    # Redis would make new files in place of these, which would be in the way of putting the old ones back.
    if part := aof.unlisted(home):
        raise witness.lost(root, f"Redis's manifest no longer lists {part}")
    if part := aof.changed_base(home):
        raise witness.lost(root, f"{part} has changed since it was written")
    if not (even_if_lost or aof.parts(home)) and witness.was_used(root):
        raise witness.lost(root, f"{home} has none of Redis's data, and SEQWARP_REDIS_URL is not set")
    if not make_room(root):
        raise _no_room(root)
    home.mkdir(mode=0o700, exist_ok=True)
    options = {
        "dir": home,
        "logfile": "log",
        "port": 0,
        "unixsocket": directory.redis_socket(root),
        "unixsocketperm": 600,
        "save": "",
        "aof-use-rdb-preamble": "no",
        "auto-aof-rewrite-percentage": 0,  # the compactor first looks for room
        **DURABLE,
    }
    command = [server, *(word for name, value in options.items() for word in (f"--{name}", str(value)))]
    logged = _Log(home / "log")
    with supervise({"Redis": Program("workers.runtime.pool.redis_launcher:main", (root, command))}):
        _await_start(settings, logged)
        yield


def _no_room(root: Path) -> SetupError:
    return SetupError(f"the disk of {root} has no room left for Redis: free a few MiB on it, and start again")


class _Log:
    """What Redis writes from now on."""

    def __init__(self, path: Path) -> None:
        self.path, self._start = path, path.stat().st_size if path.exists() else 0

    def of_failed_start(self) -> str | None:
        """That a Redis has ended shows when its successor starts."""
        with suppress(FileNotFoundError), self.path.open(errors="replace") as file:
            file.seek(self._start)
            if len(lives := re.split(r"(?m)^.* is starting .*$", file.read())) > 2:
                return lives[1].strip()
        return None


def _await_start(settings: Settings, log: _Log) -> None:
    deadline = time.monotonic() + _START_SECONDS
    with connect(settings) as client:
        while not (failure := log.of_failed_start()) and time.monotonic() < deadline:
            try:
                client.ping()
                return
            except redis.BusyLoadingError:
                deadline = time.monotonic() + _START_SECONDS
            except redis.ConnectionError:
                pass
            time.sleep(0.02)
    if not failure:
        raise SetupError(f"Redis did not start; {log.path} may say why")
    if "Can't handle RDB format" in failure:
        raise SetupError(
            f"{log.path.parent} holds a snapshot by a newer Redis than {find_server()}: "
            "run `seqwarp serve` once with that one, which rewrites it in a form that any can load"
        )
    *_, last_words = "", *re.findall(r" # (?!WARNING)(.*)", failure)
    if any(os.strerror(code) in last_words for code in DISK_FULL):
        raise _no_room(settings.data_dir)
    if _UNREADABLE_LOG.search(last_words):
        raise witness.lost(settings.data_dir, f"Redis cannot load its data ({log.path} says why)")
    raise SetupError(f"Redis did not start: {last_words}; {log.path} may say more")


@contextmanager
def any_redis(settings: Settings) -> Iterator[redis.Redis]:
    """The data directory's Redis, for a command that works whether or not the service is running."""
    with ExitStack() as stack, setting_up(settings):
        # Before version 6 there is no other protocol in which to ask for the version.
        client = stack.enter_context(connect(settings, protocol=2))
        if not (settings.redis_url or _answers(client)):
            stack.enter_context(directory.claim(settings.data_dir))
            stack.enter_context(private_redis(settings))
        yield client


def _answers(client: redis.Redis) -> bool:
    try:
        return client.ping()
    except redis.ConnectionError:
        return False
