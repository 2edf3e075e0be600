"""A large uncompressed FASTQ file, copied to a GPU for the parser there.

A core copies text from the page cache several times as fast as it parses, and the card takes it in pieces so large
that the Python for each batch no longer counts.
"""

import os
from collections.abc import Generator, Iterator
from contextlib import closing
from functools import partial
from typing import BinaryIO, NamedTuple

import numpy as np

from workers.engine.device import Device
from workers.engine.device.buffers import BUFFER_SIZES
from workers.engine.input.inflate.card import Piece
from workers.engine.input.parse.chunks import read_into

LEAST_CARD_BYTES = 8 << 20
MIN_PIECE_BYTES, MAX_PIECE_BYTES = 4 << 20, 128 << 20
_BUDGET_PER_PIECE_BYTE = 16
"""For each thread: its piece, the batch that is made of it, and that batch's work."""
MIN_PART_BYTES, MAX_PART_BYTES = BUFFER_SIZES[:2]
"""What one thread copies at a time."""


def suits_card(file: BinaryIO, device: Device) -> bool:
    is_large = device.backend == "cuda" and os.fstat(file.fileno()).st_size >= LEAST_CARD_BYTES
    return is_large and os.pread(file.fileno(), 1, 0) == b"@"


def pieces(file: BinaryIO, device: Device) -> Generator[Piece]:
    """All threads fill one piece, and then the next, so that the card has the first one soon."""
    with closing(device.map(partial(_upload, file, device), _parts(os.fstat(file.fileno()).st_size, device))) as parts:
        yield from (part.piece for part in parts if part.span.stop == part.piece.position)


class _Part(NamedTuple):
    piece: Piece
    span: range
    """Of the file."""


def _parts(size: int, device: Device) -> Iterator[_Part]:
    step = min(max(device.memory_budget // _BUDGET_PER_PIECE_BYTE // device.threads, MIN_PIECE_BYTES), MAX_PIECE_BYTES)
    part_bytes = min(max(size // device.threads, MIN_PART_BYTES), MAX_PART_BYTES)
    for start in range(0, size, step):
        end = min(start + step, size)
        piece = Piece(device.allocate(end - start, np.uint8), end)
        yield from (_Part(piece, range(at, min(at + part_bytes, end))) for at in range(start, end, part_bytes))


def _upload(file: BinaryIO, device: Device, part: _Part) -> _Part:
    (text, end), span = part
    read = read_into(device.staging.take(len(span))[: len(span)], file.fileno(), span.start)
    device.upload_into(read, text[span.start - end :][: len(span)])
    return part
