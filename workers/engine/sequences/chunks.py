"""A file's text, cut where records seem to start so that threads can parse it side by side."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import BinaryIO

import numpy as np

from workers.engine.arrays import Bytes
from workers.engine.device.buffers import BUFFER_BYTES, BufferPool
from workers.engine.errors import InputError
from workers.engine.sequences.compression import Stream
from workers.engine.sequences.grammar import last_record_start
from workers.engine.sequences.simd import VECTOR_BYTES
from workers.engine.sequences.sniff import HEAD_BYTES, sniff

SLACK = 2 * VECTOR_BYTES
"""Spare bytes after a chunk: for a last line end, a terminator, and a vector that overshoots."""
MAX_CHUNK_BYTES = BUFFER_BYTES - SLACK
MIN_CHUNK_BYTES = 1 << 20
_PROBE_BYTES = 4 << 10


@dataclass(frozen=True)
class Chunk:
    load: Callable[[], Bytes]
    """The text, and `SLACK`."""
    size: int
    opens: bool
    """A record seems to start at its first byte."""
    closes: bool
    """A record seems to start just after it, or the file ends."""
    last: bool
    position: int
    """Bytes of the file, as stored, up to its end."""


class PlainText:
    """An uncompressed file. Only its cuts are read here: each thread loads its own chunk."""

    def __init__(self, file: BinaryIO, size: int, buffers: BufferPool) -> None:
        self._fd, self._size, self._buffers = file.fileno(), size, buffers
        self.format, self._start = sniff(os.pread(self._fd, HEAD_BYTES, 0))

    def chunks(self, chunk_bytes: int) -> Iterator[Chunk]:
        start, opens = self._start, True
        while start + chunk_bytes < self._size:
            cut = self._find_cut(start, start + chunk_bytes)
            end = cut or start + chunk_bytes
            yield Chunk(partial(self._load, start, end), end - start, opens, bool(cut), False, end)
            start, opens = end, bool(cut)
        yield Chunk(partial(self._load, start, self._size), self._size - start, opens, True, True, self._size)

    def _find_cut(self, start: int, end: int) -> int:
        """The last record start near `end`, or 0."""
        reach = _PROBE_BYTES
        while True:
            first = max(end - reach, start)
            if cut := last_record_start(self._load(first, end)[: end - first], self.format):
                return first + cut
            if first == start:
                return 0
            reach *= 4

    def _load(self, start: int, end: int) -> Bytes:
        text = self._buffers.take(end - start + SLACK)
        if os.preadv(self._fd, [text[: end - start].data], start) < end - start:
            raise InputError("the file shrank while it was read")
        return text


class InflatedText:
    """A compressed file, which can only be read in order."""

    def __init__(self, stream: Stream, buffers: BufferPool) -> None:
        self._stream, self._buffers = stream, buffers
        head = np.empty(HEAD_BYTES, np.uint8)
        head = head[: stream.fill(head.data)]
        self.format, start = sniff(head.tobytes())
        self._unread: Bytes = head[start:]

    def chunks(self, chunk_bytes: int) -> Iterator[Chunk]:
        opens, last, rest = True, False, self._unread[:0]
        while not last:
            text = self._buffers.take(chunk_bytes + SLACK)
            text[: len(rest)] = rest
            size = len(rest) + self._fill(text[len(rest) : chunk_bytes])
            last = size < chunk_bytes
            cut = 0 if last else last_record_start(text[:size], self.format)
            end = cut or size
            rest = text[end:size]
            yield Chunk(text.view, end, opens, last or bool(cut), last, self._stream.position())
            opens = bool(cut)

    def _fill(self, text: Bytes) -> int:
        head, self._unread = self._unread[: len(text)], self._unread[len(text) :]
        text[: len(head)] = head
        return len(head) + self._stream.fill(text[len(head) :].data)
