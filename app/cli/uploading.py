"""Sending a command's files. A large one goes by tus, and carries on where it stopped, in this run or a later one."""

import base64
import fcntl
import hashlib
import os
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, BinaryIO

from app.cli.client import Client, ConnectionLostError, RefusedError, chunks_of
from app.cli.console import CommandError, progress_bar, warn
from app.cli.files import is_regular, open_input
from workers.engine.errors import InputError

RESUMABLE_BYTES = 2**20

_TUS = {"Tus-Resumable": "1.0.0"}
_PATIENCE_SECONDS = 120
"""For a server to come back, counted from the last byte that it took."""
_STALL_SECONDS = 120
_TIDYING_SECONDS = 10
_PASSING = (409, 500, 502, 503, 504)


class Uploader:
    """If its block fails, it deletes the files that it could not find again: the user never learns their ids."""

    def __init__(self, client: Client, resumable_bytes: int = RESUMABLE_BYTES) -> None:
        self._client, self._resumable_bytes = client, resumable_bytes
        self._unremembered: list[str] = []

    def __enter__(self) -> "Uploader":
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        with suppress(CommandError):  # the first error is the one to report
            for file_id in self._unremembered if error else ():
                self._client.request("DELETE", f"/v1/files/{file_id}", timeout=_TIDYING_SECONDS)

    def send(self, path: Path, name: str) -> str:
        """Return the file's id."""
        size = path.stat().st_size if is_regular(path) else None
        with open_input(path) as file, progress_bar(f"Uploading {name}") as progress:
            if size is None or size < self._resumable_bytes:
                self._unremembered.append(self._client.upload(name, file, size, progress))
                return self._unremembered[-1]
            version = _version(file)
            with _note((str(self._client.url), name, version)) as note:
                file_id = _Resumable(self._client, file, name, size, note, progress).send()
            if _version(file) != version:
                self._unremembered.append(file_id)
                raise InputError("the file changed while it was being uploaded", name)
            return file_id


def _version(file: BinaryIO) -> tuple[int, ...]:
    status = os.fstat(file.fileno())
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


@contextmanager
def _note(about: object) -> Iterator[IO[str]]:
    """Where an upload's id is kept between runs. A blank one, if another run is using it or none can be kept."""
    folder = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser() / "seqwarp" / "uploads"
    with ExitStack() as stack:
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            note: IO[str] = stack.enter_context((folder / hashlib.sha256(ascii(about).encode()).hexdigest()).open("a+"))
            fcntl.flock(note, fcntl.LOCK_EX | fcntl.LOCK_NB)
            note.seek(0)
        except OSError:
            note = stack.enter_context(TemporaryFile("a+"))
        yield note


class _Resumable:
    def __init__(
        self, client: Client, file: BinaryIO, name: str, size: int, note: IO[str], progress: Callable[[float], None]
    ) -> None:
        self._client, self._file, self._name, self._size = client, file, name, size
        self._note, self._progress = note, progress
        self._id = note.read()

    def send(self) -> str:
        reached, deadline = 0, None
        while True:
            try:
                offset = self._offset()
                if offset > reached:
                    reached, deadline = offset, None
                if offset < self._size:
                    self._send_from(offset)
                return self._id
            except (ConnectionLostError, RefusedError) as error:
                if isinstance(error, RefusedError) and error.status not in _PASSING:
                    raise
                if deadline is None:
                    warn([f"{self._name}: {error}; resuming"])
                    deadline = time.monotonic() + _PATIENCE_SECONDS
                if time.monotonic() > deadline:
                    raise CommandError(f"{error}; the same command will resume the upload") from error
                time.sleep(0.5)

    def _offset(self) -> int:
        """Of a new upload, if the server does not have the one that was noted."""
        if self._id:
            try:
                known = self._client.request("HEAD", f"/v1/uploads/{self._id}", headers=_TUS, timeout=_STALL_SECONDS)
                return int(known.headers["Upload-Offset"])
            except RefusedError as error:
                if error.status != 404:
                    raise
        metadata = f"filename {base64.b64encode(self._name.encode()).decode()}"
        headers = _TUS | {"Upload-Length": str(self._size), "Upload-Metadata": metadata}
        self._id = self._client.request("POST", "/v1/uploads", headers=headers).headers["Location"].rpartition("/")[2]
        self._note.truncate(0)
        print(self._id, end="", file=self._note, flush=True)
        return 0

    def _send_from(self, offset: int) -> None:
        self._file.seek(offset)
        headers = _TUS | {"Upload-Offset": str(offset), "Content-Type": "application/offset+octet-stream"}
        content = chunks_of(self._file, self._size, self._progress)
        self._client.request(
            "PATCH", f"/v1/uploads/{self._id}", headers=headers, content=content, timeout=_STALL_SECONDS
        )
