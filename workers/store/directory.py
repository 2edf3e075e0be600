"""The data directory: its layout, its format version and its locks."""

import fcntl
import os
import secrets
import stat
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import IO
from urllib.parse import quote

import redis

from workers import __version__
from workers.settings import Settings
from workers.store.blobs import fsync
from workers.store.database import digest, key, texts
from workers.store.errors import SetupError

FORMAT = 1
"""The version of everything stored, here and in Redis."""

FILES, UPLOADS, PARTIAL, TABLES, SCRATCH = "files", "uploads", "partial", "tables", "scratch"
LOCKS, REDIS = "locks", "redis"

_FOLDERS = (FILES, UPLOADS, PARTIAL, TABLES, SCRATCH, LOCKS)
_FORMAT, _PAIRED = key("format"), key("directory")
_MAX_SOCKET_PATH = 103  # sun_path, on the system where it is shortest


def _check_format(stored: str, place: object) -> None:
    if stored != str(FORMAT):
        raise SetupError(f"{place} is in format {stored}, but seqwarp {__version__} reads format {FORMAT}")


def write_once(path: Path, text: str) -> str:
    """The file's line, which is `text` unless another came first. It appears whole, with mode 0600."""
    if not path.exists():
        with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft, suppress(FileExistsError):
            print(text, file=draft, flush=True)
            os.fsync(draft.fileno())
            os.link(draft.name, path)
        fsync(path.parent)
    return path.read_text().strip()


def check(root: Path) -> None:
    # We empty some folders. Ours are made after `format`, so any that is there without it is not ours.
    found = next((root / name for name in _FOLDERS if os.path.lexists(root / name)), None)
    if os.path.lexists(root / "format"):
        _check_format((root / "format").read_text().strip(), root)
    elif found:
        raise SetupError(f"{found} was not made by seqwarp: choose a new or empty data directory")


def prepare(root: Path) -> None:
    check(root)
    try:
        root.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_once(root / "format", str(FORMAT))
    except OSError as error:
        raise SetupError(f"cannot use the data directory {root}: {error.strerror}") from error
    for name in _FOLDERS:
        (root / name).mkdir(mode=0o700, exist_ok=True)
    fsync(root)


def why_unwritable(root: Path) -> str | None:
    try:
        tempfile.TemporaryFile(dir=root / SCRATCH).close()
    except OSError as error:
        return f"cannot write to the data directory {root}: {error.strerror}"
    return None


def check_redis(client: redis.Redis, settings: Settings) -> None:
    """Redis's records name this directory's files, so the first to use a Redis pairs the two for good."""
    ours = {_FORMAT: str(FORMAT), _PAIRED: write_once(settings.data_dir / "id", secrets.token_hex(8))}
    try:
        if not client.exists(_FORMAT):  # a full Redis refuses even a write that would do nothing
            client.msetnx(ours)
        check_pairing(client, settings.data_dir)
    except redis.RedisError as error:
        advice = "" if settings.redis_url else " Set SEQWARP_REDIS_URL, or run `seqwarp serve`."
        raise SetupError(f"cannot use Redis: {error}{advice}") from error


def check_pairing(client: redis.Redis, root: Path) -> None:
    """A Redis that has never been used suits any directory."""
    stored, paired = texts(reply or b"" for reply in client.mget(_FORMAT, _PAIRED))
    if stored:
        _check_format(stored, "Redis's data")
        if not (root / "id").exists() or (root / "id").read_text().strip() != paired:
            raise SetupError(
                f"{root} is not the data directory of this Redis, whose file `id` holds {paired}: "
                "mount that one, and name it with --data-dir or SEQWARP_DATA_DIR"
            )


def lease(root: Path, name: str) -> IO[str] | None:
    """A lock that is held until it is closed, unless another has it. The kernel frees it however its holder ends."""
    lock = (root / LOCKS / quote(name, safe="")).open("w")
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        lock.close()
        return None
    return lock


def claim(root: Path) -> IO[str]:
    """Be the directory's only `serve`."""
    prepare(root)
    if lock := lease(root, "serve"):
        return lock
    raise SetupError(f"another `seqwarp serve` is using the data directory {root}")


def abandoned_uploads(root: Path, idle_seconds: float) -> list[str]:
    """The ids of those that nothing has been written to for this long."""
    found = []
    for draft in (root / UPLOADS).iterdir():
        with suppress(FileNotFoundError):
            if draft.stat().st_mtime <= time.time() - idle_seconds:
                found.append(draft.name)
    return found


def redis_socket(root: Path) -> Path:
    """Where the private Redis listens: beside its data, if that path is short enough for a socket."""
    path = root.resolve() / REDIS / "socket"
    if len(bytes(path)) <= _MAX_SOCKET_PATH:
        return path
    shelter = Path(f"/tmp/seqwarp-{os.getuid()}")
    shelter.mkdir(mode=0o700, exist_ok=True)
    found = shelter.lstat()
    if found.st_uid != os.getuid() or found.st_mode & (stat.S_IRWXG | stat.S_IRWXO):
        raise SetupError(f"{shelter} must be yours alone, as the data directory's path is too long for a socket")
    return shelter / digest(str(path))[:32]
