"""One file by tus, in pieces. It carries on where it stopped, in this run or a later one."""

import base64
import time
from collections.abc import Callable
from typing import IO, BinaryIO

from app.cli.client import Client, ConnectionLostError, RefusedError, chunks_of
from app.cli.console import CommandError, warn

FIRST_PIECE_BYTES = 2**20
"""The most that nginx takes by default."""

_TUS = {"Tus-Resumable": "1.0.0"}
_PATIENCE_SECONDS = 120
"""For a server to come back, counted from the last byte that it took."""
_STALL_SECONDS = 120
_PASSING = (408, 409, 500, 502, 503, 504)
_LEAST_PIECE_BYTES = 2**14
_QUICK_SECONDS = 0.5
_STEP = 8


class Pieces:
    """How much to send at once. A proxy may refuse a large piece, and may lose all of one that is broken off."""

    def __init__(self) -> None:
        self.size, self._ceiling = FIRST_PIECE_BYTES, 2**30

    def arrived(self, size: int, seconds: float) -> None:
        if seconds < _QUICK_SECONDS:
            self.size = min(max(self.size, size * _STEP), self._ceiling)

    def broke(self) -> None:
        self.size = max(self.size // _STEP, _LEAST_PIECE_BYTES)

    def refused(self, size: int) -> bool:
        """Whether a smaller one is worth a try."""
        self._ceiling = min(self._ceiling, max(size // 2, _LEAST_PIECE_BYTES))
        self.size = min(self.size, self._ceiling)
        return size > _LEAST_PIECE_BYTES


class Resumable:
    """`note` keeps the upload's id between runs, and `progress` is told how many bytes have gone."""

    def __init__(
        self, client: Client, pieces: Pieces, name: str, size: int, note: IO[str], progress: Callable[[int], None]
    ) -> None:
        self._client, self._pieces, self._name, self._size = client, pieces, name, size
        self._note, self._progress = note, progress
        self._id = note.read()

    def send(self, file: BinaryIO) -> str:
        """Return the file's id."""
        reached, deadline = 0, None
        while True:
            try:
                offset = self._offset()
                if offset > reached:
                    reached, deadline = offset, None
                while offset < self._size:
                    offset = self._send_piece(file, offset)
                self._progress(offset)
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

    def _send_piece(self, file: BinaryIO, offset: int) -> int:
        """Return the offset that the server is then at."""
        size, start = min(self._pieces.size, self._size - offset), time.monotonic()
        headers = _TUS | {
            "Upload-Offset": str(offset),
            "Content-Type": "application/offset+octet-stream",
            "Content-Length": str(size),
        }
        file.seek(offset)
        content = chunks_of(file, self._name, size, lambda sent: self._progress(offset + sent))
        try:
            answer = self._client.request(
                "PATCH", f"/v1/uploads/{self._id}", headers=headers, content=content, timeout=_STALL_SECONDS
            )
        except ConnectionLostError:
            self._pieces.broke()  # some proxies refuse by hanging up
            raise
        except RefusedError as error:
            if error.status == 413 and self._pieces.refused(size):
                return self._offset()
            raise
        self._pieces.arrived(size, time.monotonic() - start)
        return int(answer.headers["Upload-Offset"])
