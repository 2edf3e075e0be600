"""One file by tus, in pieces. It carries on where it stopped, in this run or a later one."""

import base64
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import IO, BinaryIO

from seqwarp.connection import STALL_SECONDS, Connection, Retries
from seqwarp.errors import ConnectionLostError, InputError, NotFoundError, RefusedError
from seqwarp.paths import CHUNK_BYTES

CHANGED = "the file changed while it was being uploaded"

FIRST_PIECE_BYTES = 2**20
"""The most that nginx takes by default."""

_TUS = {"Tus-Resumable": "1.0.0"}
_LEAST_PIECE_BYTES = 2**14
_QUICK_SECONDS = 0.5
_STEP = 8


class PieceSize:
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
        self,
        connection: Connection,
        pieces: PieceSize,
        name: str,
        size: int,
        note: IO[str],
        progress: Callable[[int], None],
    ) -> None:
        self._connection, self._pieces, self._name, self._size = connection, pieces, name, size
        self._note, self._progress = note, progress
        self._id = note.read()

    def send(self, file: BinaryIO) -> str:
        """Return the file's id."""
        reached, retries = 0, Retries(self._name, "sending it again will resume the upload")
        while True:
            with retries.attempt():
                offset = self._offset()
                if offset > reached:
                    reached = offset
                    retries.renew()
                while offset < self._size:
                    offset = self._send_piece(file, offset)
                self._progress(offset)
                return self._id

    def _offset(self) -> int:
        """Of a new upload, if the server does not have the one that was noted."""
        if self._id:
            with suppress(NotFoundError):
                known = self._connection.request("HEAD", f"/v1/uploads/{self._id}", headers=_TUS, timeout=STALL_SECONDS)
                return int(known.headers["Upload-Offset"])
        metadata = f"filename {base64.b64encode(self._name.encode()).decode()}"
        headers = _TUS | {"Upload-Length": str(self._size), "Upload-Metadata": metadata}
        created = self._connection.request("POST", "/v1/uploads", headers=headers)
        self._id = created.headers["Location"].rpartition("/")[2]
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
            answer = self._connection.request(
                "PATCH", f"/v1/uploads/{self._id}", headers=headers, content=content, timeout=STALL_SECONDS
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


def chunks_of(file: BinaryIO, name: str, size: int | None, progress: Callable[[int], None]) -> Iterator[bytes]:
    """The next `size` bytes, or with None all that are left. `progress` is told how many have gone."""
    sent = 0
    while chunk := file.read(CHUNK_BYTES if size is None else min(CHUNK_BYTES, size - sent)):
        yield chunk
        progress(sent := sent + len(chunk))
    if size is not None and sent < size:
        raise InputError(CHANGED, name)
