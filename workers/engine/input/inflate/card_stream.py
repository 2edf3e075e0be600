"""A file's text on a GPU, for a parser there or on the host."""

import os
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack
from typing import BinaryIO

import numpy as np

from workers.engine.device import Device
from workers.engine.device.arrays import DeviceArray
from workers.engine.input.inflate.card import IrregularError, Piece
from workers.engine.input.inflate.host import GZIP, Stream, inflate

LEAST_CARD_BYTES = 256 << 10
"""One core inflates a smaller file before the card's stages have run."""
_SKIP_BYTES = 16 << 20


def suits_card(file: BinaryIO, device: Device) -> bool:
    is_large = device.backend == "cuda" and os.fstat(file.fileno()).st_size >= LEAST_CARD_BYTES
    return is_large and os.pread(file.fileno(), len(GZIP), 0) == GZIP


class CardStream(ExitStack):
    """A `Stream`. Where the card stops, the host inflates the file again, and goes on from there."""

    def __init__(self, file: BinaryIO, device: Device, pieces: Iterator[Piece]) -> None:
        super().__init__()
        self._file, self._device, self._pieces = file, device, pieces
        self._unread: deque[DeviceArray] = deque()
        self._host: Stream | None = None
        self._inflated = self._position = 0
        self._irregular = False

    def take(self) -> DeviceArray | None:
        """The next text, on the card. None once the card has no more."""
        try:
            while not self._unread and (piece := next(self._pieces, None)):
                self._inflated, self._position = self._inflated + len(piece.text), piece.position
                self.put_back(piece.text)
        except IrregularError:
            self._irregular = True
        return self._unread.popleft() if self._unread else None

    def put_back(self, text: DeviceArray) -> None:
        if len(text):
            self._unread.appendleft(text)

    def fill(self, buffer: memoryview) -> int:
        size, out = 0, np.frombuffer(buffer, np.uint8)
        while size < len(out) and (text := self.take()) is not None:
            count = min(len(text), len(out) - size)
            self._device.download_into(text[:count], out[size : size + count])
            self.put_back(text[count:])
            size += count
        return size + self._on_host().fill(buffer[size:]) if self._irregular and size < len(out) else size

    def position(self) -> int:
        return max(self._position, self._host.position() if self._host else 0)

    def _on_host(self) -> Stream:
        if not self._host:
            self._host = self.enter_context(inflate(self._file, self._device.threads))
            assert self._host
            scratch = np.empty(min(self._inflated, _SKIP_BYTES), np.uint8).data
            for left in range(self._inflated, 0, -_SKIP_BYTES):
                self._host.fill(scratch[:left])
        return self._host
