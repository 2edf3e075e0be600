"""Other formats as FASTA or FASTQ text, so that one grammar reads them all."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Protocol

import numpy as np

from workers.engine.contract.job import Limits
from workers.engine.device.arrays import Bytes
from workers.engine.input.parse.grammar import Format

BLOCK_BYTES = 1 << 20
"""How much is transcoded at once, which stays in a core's cache."""


class Source(Protocol):
    """A file's content, inflated."""

    def fill(self, buffer: Bytes) -> int:
        """Less than all of the buffer means the end."""

    def position(self) -> int:
        """Bytes of the file, as stored, that have been read."""


class Transcoder(ABC):
    """A `Stream` of text in `format`."""

    format: Format

    def __init__(
        self, source: Source, limits: Limits, keep_qualities: bool, check_size: Callable[[int, int], None]
    ) -> None:
        """`check_size` sees the content's size and the file's position, since a bomb may make no text at all."""
        self._source, self._check_size, self._size = source, check_size, 0
        self._limits, self._keep_qualities = limits, keep_qualities
        self._pieces = self._transcode()
        self._unread = next(self._pieces, memoryview(b""))  # which settles the format

    @abstractmethod
    def _transcode(self) -> Iterator[memoryview]:
        """The text, in pieces that are not empty. Each may overwrite the one before."""

    def warnings(self) -> list[str]:
        """Once it is all read."""
        return []

    def fill(self, buffer: memoryview) -> int:
        size = 0
        while size < len(buffer) and self._unread:
            part = self._unread[: len(buffer) - size]
            buffer[size : size + len(part)], size = part, size + len(part)
            self._unread = self._unread[len(part) :] or next(self._pieces, memoryview(b""))
        return size

    def position(self) -> int:
        return self._source.position()

    def close(self) -> None:  # noqa: B027, as the source is its owner's to close
        pass

    def _read_into(self, buffer: Bytes) -> int:
        size = self._source.fill(buffer)
        self._size += size
        self._check_size(self._size, self.position())
        return size

    def _read(self, size: int) -> bytes:
        buffer = np.empty(size, np.uint8)
        return buffer[: self._read_into(buffer)].tobytes()
