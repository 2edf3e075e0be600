"""A file's text, cut where records seem to start so that threads can parse it side by side."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import BinaryIO

import numpy as np

from workers.engine.contract.errors import InputError
from workers.engine.device.arrays import Bytes
from workers.engine.device.buffers import BUFFER_SIZES, BufferPool
from workers.engine.input.inflate.host import Stream
from workers.engine.input.parse.grammar import Format, last_record_start
from workers.engine.input.parse.runs import VECTOR_BYTES
from workers.engine.input.parse.sniff import HEAD_BYTES, Opening, sniff

SLACK = 2 * VECTOR_BYTES
"""Spare bytes after a chunk: for a last line end, a terminator, and a vector that overshoots."""
_PROBE_BYTES = (4 << 10, 64 << 10, 1 << 20)
"""How far to look back for a record's start, until one is found."""
MIN_CHUNK_BYTES = 1 << 19
MAX_CHUNK_BYTES = BUFFER_SIZES[1] - _PROBE_BYTES[-1] - SLACK


def chunk_bytes_for(size: int, form: Format, threads: int) -> int:
    """As large as keeps all threads busy, since each batch costs turns at the GIL. Half of FASTQ is qualities."""
    return min(max(size // threads, MIN_CHUNK_BYTES), MAX_CHUNK_BYTES * (2 if form == Format.FASTQ else 1))


@dataclass(frozen=True)
class Chunk:
    text: Bytes
    """`size` bytes, and `SLACK`."""
    size: int
    opens: bool
    """A record seems to start at its first byte."""
    closes: bool
    """A record seems to start just after it, or the file ends."""
    last: bool
    position: int
    """Bytes of the file, as stored, up to its end."""


Loader = Callable[[], Chunk]


def read_into(text: Bytes, fd: int, start: int) -> Bytes:
    if os.preadv(fd, [text.data], start) < len(text):
        raise InputError("the file shrank while it was read")
    return text


class PlainText:
    """An uncompressed file. Each thread finds its own chunk's cuts and reads it."""

    def __init__(self, file: BinaryIO, size: int, buffers: BufferPool, opening: Opening | None = None) -> None:
        """`opening` is for a file whose start has been read."""
        self._fd, self._size, self._buffers = file.fileno(), size, buffers
        self.opening = opening or sniff(os.pread(self._fd, HEAD_BYTES, 0))
        self.format, self._start = self.opening.format, self.opening.start
        self._at = self._start

    def fill(self, buffer: Bytes) -> int:
        """For reading in order, instead of in chunks."""
        start, self._at = self._at, min(self._at + len(buffer), self._size)
        return len(self._read(start, self._at, buffer))

    def position(self) -> int:
        return self._at

    def chunks(self, chunk_bytes: int) -> Iterator[Loader]:
        for mark in range(self._start, self._size, chunk_bytes):
            yield partial(self._load, mark, chunk_bytes)

    def _load(self, mark: int, chunk_bytes: int) -> Chunk:
        text = self._buffers.take(chunk_bytes + min(chunk_bytes, _PROBE_BYTES[-1]) + SLACK)
        (start, opens), (end, closes) = (self._cut(at, chunk_bytes, text) for at in (mark, mark + chunk_bytes))
        self._read(start, end, text)
        return Chunk(text, end - start, opens, closes, end == self._size, end)

    def _cut(self, mark: int, chunk_bytes: int, scratch: Bytes) -> tuple[int, bool]:
        """Where to cut at or before `mark`, and whether that is between records."""
        if not self._start < mark < self._size:
            return min(mark, self._size), True
        for reach in _PROBE_BYTES:
            first = mark - min(reach, chunk_bytes)
            if cut := last_record_start(self._read(first, mark, scratch), self.format):
                return first + cut, True
        return mark, False

    def _read(self, start: int, end: int, buffer: Bytes) -> Bytes:
        return read_into(buffer[: end - start], self._fd, start)


class InflatedText:
    """A compressed file, which can only be read in order."""

    def __init__(self, stream: Stream, buffers: BufferPool, opening: Opening | None = None) -> None:
        """`opening` is for a stream whose start has been read."""
        self._stream, self._buffers = stream, buffers
        head = np.empty(HEAD_BYTES, np.uint8)
        head = head[: stream.fill(head.data)]
        self.opening = opening or sniff(head.tobytes())
        self.format = self.opening.format
        self._unread: Bytes = head[self.opening.start :]

    def chunks(self, chunk_bytes: int) -> Iterator[Loader]:
        opens, last, rest = True, False, self._unread[:0]
        while not last:
            text = self._buffers.take(chunk_bytes + SLACK)
            text[: len(rest)] = rest
            size = len(rest) + self.fill(text[len(rest) : chunk_bytes])
            last = size < chunk_bytes
            cut = 0 if last else last_record_start(text[:size], self.format)
            end = cut or size
            rest = text[end:size]
            yield partial(Chunk, text, end, opens, last or bool(cut), last, self._stream.position())
            opens = bool(cut)

    def position(self) -> int:
        return self._stream.position()

    def fill(self, buffer: Bytes) -> int:
        head, self._unread = self._unread[: len(buffer)], self._unread[len(buffer) :]
        buffer[: len(head)] = head
        return len(head) + self._stream.fill(buffer[len(head) :].data)
