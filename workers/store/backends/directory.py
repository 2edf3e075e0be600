"""The data directory: its layout, its format version and its locks."""

import fcntl
import os
import secrets
import stat
import tempfile
import time
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import IO
from urllib.parse import quote

import redis

from workers import __version__
from workers.engine.host import locks
from workers.store.backends.database import digest, key, texts
from workers.store.durability import aof
from workers.store.errors import SetupError

FORMAT = 2
"""The version of everything stored, here and in Redis. Earlier ones are upgraded."""
FORMAT_KEY, PAIRED_KEY = key("format"), key("directory")

FILES, UPLOADS, PARTIAL, TABLES, SCRATCH = "files", "uploads", "partial", "tables", "scratch"
STAMPS, REVOKED, LOCKS, REDIS, RECOVERED = "stamps", "revoked", "locks", aof.HOME, "recovered"
COMMITS = "commits"

_FOLDERS = (FILES, UPLOADS, PARTIAL, TABLES, SCRATCH, STAMPS, REVOKED, LOCKS)
_MAX_SOCKET_PATH = 103  # sun_path, on the system where it is shortest


def fsync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _check_format(stored: str, place: object) -> None:
    if stored not in map(str, range(1, FORMAT + 1)):
        raise SetupError(f"{place} is in format {stored}, but seqwarp {__version__} reads formats up to {FORMAT}")


def stored_format(root: Path) -> str | None:
    return (root / "format").read_text().strip() if os.path.lexists(root / "format") else None


def raise_format(root: Path) -> None:
    """In place, which a full disk allows."""
    if stored_format(root) != str(FORMAT):
        with (root / "format").open("r+") as file:
            print(FORMAT, file=file, flush=True)
            os.fsync(file.fileno())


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
    if (stored := stored_format(root)) is not None:
        _check_format(stored, root)
    elif found:
        raise SetupError(f"{found} was not made by seqwarp: choose a new or empty data directory")


def prepare(root: Path) -> None:
    check(root)
    try:
        root.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_once(root / "format", str(FORMAT))
    except OSError as error:
        raise SetupError(f"cannot use the data directory {root}: {error.strerror}") from error
    make_folders(root)


def make_folders(root: Path) -> None:
    for name in _FOLDERS:
        (root / name).mkdir(mode=0o700, exist_ok=True)
    fsync(root)


def require(root: Path) -> None:
    """For a command that must not make a new one."""
    if stored_format(root) is None:
        raise SetupError(f"{root} is not a data directory or a whole backup: it has no file `format`")
    check(root)


def why_unwritable(root: Path) -> str | None:
    try:
        tempfile.TemporaryFile(dir=root / SCRATCH).close()
    except OSError as error:
        return f"cannot write to the data directory {root}: {error.strerror}"
    return None


def pair(client: redis.Redis, root: Path) -> None:
    """Redis's records name this directory's files, so the first to use a Redis pairs the two for good."""
    if not client.exists(FORMAT_KEY):  # a full Redis refuses even a write that would do nothing
        client.setnx(PAIRED_KEY, write_once(root / "id", secrets.token_hex(8)))
        client.setnx(FORMAT_KEY, str(stored_format(root)))
    check_pairing(client, root)


def check_pairing(client: redis.Redis, root: Path) -> None:
    """A Redis that has never been used suits any directory."""
    stored, paired = texts(reply or b"" for reply in client.mget(FORMAT_KEY, PAIRED_KEY))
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


def locked(root: Path, name: str) -> AbstractContextManager[None]:
    return locks.locked(root / LOCKS / name)


def is_backing_up(root: Path) -> bool:
    try:
        with (root / LOCKS / "backup").open() as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except (BlockingIOError, FileNotFoundError) as error:
        return isinstance(error, BlockingIOError)
    return False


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
