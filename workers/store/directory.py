"""The data directory: its layout, its format version and its lock."""

import fcntl
import os
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from workers import __version__
from workers.store.blobs import Blobs, fsync
from workers.store.database import digest
from workers.store.errors import SetupError

FORMAT = 1
"""The version of everything stored, here and in Redis."""

FILES, UPLOADS, TABLES, SCRATCH, REDIS = "files", "uploads", "tables", "scratch", "redis"

_MAX_SOCKET_PATH = 103  # sun_path, on the system where it is shortest


def check_format(stored: str, place: object) -> None:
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


def prepare(root: Path) -> None:
    folders = [root / name for name in (FILES, UPLOADS, TABLES, SCRATCH)]
    # We empty some of these. Ours are made after `format`, so any that is there without it is not ours.
    if (found := next(filter(os.path.lexists, folders), None)) and not (root / "format").exists():
        raise SetupError(f"{found} was not made by seqwarp: choose a new or empty data directory")
    try:
        root.mkdir(mode=0o700, parents=True, exist_ok=True)
        stored = write_once(root / "format", str(FORMAT))
    except OSError as error:
        raise SetupError(f"cannot use the data directory {root}: {error.strerror}") from error
    check_format(stored, root)
    for folder in folders:
        folder.mkdir(mode=0o700, exist_ok=True)
    fsync(root)


@contextmanager
def claim(root: Path) -> Iterator[None]:
    """Be the directory's only `serve`. The kernel releases the lock however its holder ends."""
    prepare(root)
    with (root / "serve.lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise SetupError(f"another `seqwarp serve` is using the data directory {root}") from None
        yield


def clear_unfinished(root: Path) -> set[str]:
    """Remove what killed processes were writing, and name the blobs that they may not have committed.

    Redis must be down, so that no commit is under way.
    """
    in_doubt = {f"{FILES}/{draft.name}" for draft in (root / UPLOADS).iterdir()}
    for name in (UPLOADS, SCRATCH):
        Blobs(root).delete(name)
    prepare(root)
    return {blob for blob in in_doubt if (root / blob).exists()}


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
