"""A large uncompressed FASTQ file, copied to a GPU for the parser there.

A core copies text from the page cache several times as fast as it parses, and the card takes it in pieces so large
that the Python for each batch no longer counts.
"""

import os
from collections.abc import Generator
from functools import partial
from typing import BinaryIO

import numpy as np

from workers.engine.device import Device
from workers.engine.device.buffers import BUFFER_SIZES
from workers.engine.input.inflate.card import Piece
from workers.engine.input.parse.chunks import read_into

LEAST_CARD_BYTES = 8 << 20
MIN_PIECE_BYTES, MAX_PIECE_BYTES = 4 << 20, 128 << 20
_BUDGET_PER_PIECE_BYTE = 16
"""For each thread: its piece, the batch that is made of it, and that batch's work."""
_PIECES_PER_THREAD = 2
"""At least, so that the card has work while the rest is copied."""
_COPY_BYTES = BUFFER_SIZES[1]


def suits_card(file: BinaryIO, device: Device) -> bool:
    is_large = device.backend == "cuda" and os.fstat(file.fileno()).st_size >= LEAST_CARD_BYTES
    return is_large and os.pread(file.fileno(), 1, 0) == b"@"


def pieces(file: BinaryIO, device: Device) -> Generator[Piece]:
    size = os.fstat(file.fileno()).st_size
    share = min(size // _PIECES_PER_THREAD, device.memory_budget // _BUDGET_PER_PIECE_BYTE) // device.threads
    step = min(max(share, MIN_PIECE_BYTES), MAX_PIECE_BYTES)
    spans = (range(start, min(start + step, size)) for start in range(0, size, step))
    return device.map(partial(_upload, file, device), spans)


def _upload(file: BinaryIO, device: Device, span: range) -> Piece:
    text, buffer = device.allocate(len(span), np.uint8), device.staging.take(min(len(span), _COPY_BYTES))
    for at in range(0, len(span), len(buffer)):
        part = read_into(buffer[: len(span) - at], file.fileno(), span.start + at)
        device.upload_into(part, text[at : at + len(part)])
        device.synchronize()  # before the buffer is filled again
    return Piece(text, span.stop)
