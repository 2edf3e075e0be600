"""BGZF, as section 4.1 of the SAM specification has it: gzip in members that each state their own size.

Blocks are cut by their place in the text alone, so a file's bytes do not depend on how its text arrived.
"""

from collections.abc import Generator, Iterable, Iterator
from functools import partial
from typing import NamedTuple

from workers.engine.device import Device
from workers.engine.device.arrays import DeviceArray
from workers.engine.device.buffers import BUFFER_SIZES
from workers.engine.output.reads.deflate import BLOCK_BYTES, BLOCK_TEXT_BYTES, HEADER, deflate_blocks

END_MARKER = HEADER + b"\x1b\0\x03\0" + bytes(8)
"""A block of no text."""
_RUN_BYTES = BUFFER_SIZES[0] // BLOCK_BYTES * BLOCK_TEXT_BYTES


class Text(NamedTuple):
    """More of a file."""

    file: int
    text: DeviceArray | None
    """On the device or on the host. None ends the file."""


class _Run(NamedTuple):
    """The blocks that one task compresses."""

    file: int
    pieces: list[DeviceArray]
    last: bool


def compress(device: Device, texts: Iterable[Text]) -> Generator[tuple[int, bytes]]:
    """Each file's bytes, in order, with its number."""
    return device.map(partial(_compress, device), _runs(texts))


def _runs(texts: Iterable[Text]) -> Iterator[_Run]:
    unfinished: dict[int, tuple[list[DeviceArray], int]] = {}
    for file, text in texts:
        pieces, room = unfinished.pop(file, ([], _RUN_BYTES))
        if text is None:
            yield _Run(file, pieces, last=True)
            continue
        while len(text) >= room:
            yield _Run(file, [*pieces, text[:room]], last=False)
            text, pieces, room = text[room:], [], _RUN_BYTES
        if len(text):
            pieces.append(text)
        unfinished[file] = pieces, room - len(text)


def _compress(device: Device, run: _Run) -> tuple[int, bytes]:
    text, at = device.staging.take(sum(map(len, run.pieces))), 0
    for piece in run.pieces:
        if isinstance(piece, device.xp.ndarray):
            device.download_into(piece, text[at : at + len(piece)])
        else:
            text[at : at + len(piece)] = piece
        at += len(piece)
    return run.file, deflate_blocks(text, device.buffers["deflate"]) + END_MARKER * run.last
