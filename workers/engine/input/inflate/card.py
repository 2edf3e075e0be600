"""gzip inflated on a GPU, by two-stage decoding as in pugz (Kerbiriou and Chikhi 2019).

A DEFLATE stream says nowhere where its blocks start, and each may copy from the 32 KiB of text before it. So the
file is taken in windows, and each goes through these stages:

    find      every bit at which a member or a dynamic block could start                    find.cu
    decode    from each start to the next, a *segment*, to tokens                           decode.cu
    follow    the one chain of segments that leads on from the file's start, in order       here
    expand    tokens to symbols, with markers for what is copied from earlier segments      expand.cu
    resolve   markers to text, in order                                                     resolve.cu
    check     each member's CRC-32 and size, in order                                       crc.cu

A false start, such as in a gzip file that is stored inside another, is never on the chain. The other stages run on
several windows at once. The card takes only regular streams: at anything else it stops, and the host decides.
"""

import os
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from functools import partial
from itertools import islice
from typing import BinaryIO, NamedTuple

import numpy as np

from workers.engine.contract.errors import InputError
from workers.engine.device import Device
from workers.engine.device.arrays import DeviceArray, Ints
from workers.engine.device.buffers import BUFFER_SIZES
from workers.engine.device.jit import compiled
from workers.engine.input.inflate import cuda
from workers.engine.input.inflate.layout import (
    CLOSES_MEMBER,
    CONTINUES_MEMBER,
    END_BIT,
    HISTORY_BYTES,
    MAX_SEGMENT_BYTES,
    OPENS_MEMBER,
    OUTCOME,
    PADDING_BYTES,
    STATED_CRC,
    STATED_SIZE,
    TEXT_BYTES,
)

MIN_WINDOW_BYTES, MAX_WINDOW_BYTES = 1 << 20, BUFFER_SIZES[-1] - MAX_SEGMENT_BYTES
_BUDGET_PER_WINDOW_BYTE = 1024
"""With all stages' windows in flight, and their batches, a byte takes about a third of this."""
_TEXT_PER_WINDOW_BYTE = 6
"""A window with more text is expanded in parts."""
_WINDOWS_AHEAD, _PARTS_AHEAD = 6, 4
_SMALL_SHARE = 3
_BUDGET_PER_SMALL_BYTE, _LEAST_SMALL_FILES = 64, 4
"""A byte of reads takes about 25 while it is inflated. The budget is shared out as if among this many, or more."""


class IrregularError(Exception):
    """The card cannot go on. The text so far is right, and the rest may or may not be valid."""


class Piece(NamedTuple):
    text: DeviceArray
    position: int
    """Bytes of the file up to its end."""


class _Window(NamedTuple):
    first_bit: int
    bits: int
    starts: Ints
    segments: Ints
    pool: DeviceArray


class _Part(NamedTuple):
    """Consecutive segments of the chain."""

    segments: Ints
    member_bytes: Ints
    """Text of each one's member, up to its own end."""
    pool: DeviceArray
    position: int


def inflate(file: BinaryIO, device: Device) -> Generator[Piece]:
    """The file's text. It raises `InputError` for a wrong checksum or size, and otherwise `IrregularError`."""
    step = min(max(device.memory_budget // _BUDGET_PER_WINDOW_BYTE, MIN_WINDOW_BYTES), MAX_WINDOW_BYTES)
    return _inflate(file, device, step)


def inflate_small(file: BinaryIO, device: Device, files: int) -> list[Piece] | None:
    """All the text of a small file, as one window. None for any other. `files` are inflated at once."""
    size, budget = os.fstat(file.fileno()).st_size, device.memory_budget // max(files, _LEAST_SMALL_FILES)
    if size > min(budget // _BUDGET_PER_SMALL_BYTE, MAX_WINDOW_BYTES // _SMALL_SHARE):
        return None
    step = _SMALL_SHARE * size  # with room for text that packs well
    with closing(_inflate(file, device, step)) as pieces:
        opening = list(islice(pieces, 2))
    return opening if len(opening) == 1 else None


def _inflate(file: BinaryIO, device: Device, step: int) -> Generator[Piece]:
    size = os.fstat(file.fileno()).st_size
    history, crc = None, 0
    with (
        closing(device.map(partial(_decode, device, file, step), range(0, size, step), _WINDOWS_AHEAD)) as windows,
        closing(device.map(partial(_expand, device), _follow(windows, size, step), _PARTS_AHEAD)) as parts,
    ):
        for part, symbols in parts:
            if symbols:
                both = cuda.resolve(device, symbols, history)
                history, text = both[-HISTORY_BYTES:], both[HISTORY_BYTES:]
            else:
                text = device.xp.empty(0, np.uint8)
            crc = _check(device, part, text, crc)
            yield Piece(text, part.position)


def _decode(device: Device, file: BinaryIO, step: int, first: int) -> _Window:
    """The segments that start in a window. They may end after it."""
    buffer = device.staging.take(min(step + MAX_SEGMENT_BYTES, max(os.fstat(file.fileno()).st_size - first, 0)))
    size = os.preadv(file.fileno(), [buffer.data], first)
    words = device.upload_joined([buffer[:size]], size // 4 * 4 + PADDING_BYTES).view(np.uint32)
    starts = cuda.find_starts(device, words, min(size, step))
    return _Window(8 * first, 8 * min(size, step), starts, *cuda.decode(device, words, size, starts))


def _follow(windows: Iterable[_Window], size: int, step: int) -> Iterator[_Part]:
    bit, member_bytes, in_member = 0, 0, False
    for window in windows:
        chain, sums = np.empty((2, len(window.starts)), np.int64)
        entry = bit - window.first_bit
        count, end = _chain(window.starts, window.segments, entry, in_member, member_bytes, chain, sums)
        segments, bit = window.segments[chain[:count]], window.first_bit + end
        if end < window.bits:
            raise IrregularError
        if count:
            member_bytes, in_member = int(sums[count - 1]), bool(segments[-1, OUTCOME] == CONTINUES_MEMBER)
            sizes = segments[:, TEXT_BYTES]
            cuts = np.flatnonzero(np.diff((sizes.cumsum() - sizes) // (_TEXT_PER_WINDOW_BYTE * step))) + 1
            for own, own_sums in zip(np.split(segments, cuts), np.split(sums[:count], cuts), strict=True):
                yield _Part(own, own_sums, window.pool, (window.first_bit + int(own[-1, END_BIT])) // 8)
    if in_member or bit != 8 * size:
        raise IrregularError


@compiled
def _chain(
    starts: Ints, segments: Ints, bit: int, in_member: bool, member_bytes: int, chain: Ints, sums: Ints
) -> tuple[int, int]:
    """List the sound segments that follow each other from `bit`. Returns their count, and the last one's end."""
    count = 0
    for index in range(len(starts)):
        opens, outcome = segments[index, OPENS_MEMBER] != 0, segments[index, OUTCOME]
        if starts[index] == bit and opens != in_member and outcome >= CONTINUES_MEMBER:
            member_bytes = segments[index, TEXT_BYTES] + (member_bytes if in_member else 0)
            chain[count], sums[count] = index, member_bytes
            count, bit, in_member = count + 1, segments[index, END_BIT], outcome == CONTINUES_MEMBER
    return count, bit


def _expand(device: Device, part: _Part) -> tuple[_Part, cuda.Symbols | None]:
    sizes, symbols = part.segments[:, TEXT_BYTES], None
    if (has_text := sizes > 0).any():
        history = (part.member_bytes - sizes).clip(max=HISTORY_BYTES)
        if not (symbols := cuda.expand(device, part.pool, part.segments[has_text], history[has_text])):
            raise IrregularError
    return part._replace(pool=None), symbols


def _check(device: Device, part: _Part, text: DeviceArray, crc: int) -> int:
    """Hold the members that end in the part against their trailers. Returns the CRC so far of the one that goes on."""
    closes = part.segments[:, OUTCOME] == CLOSES_MEMBER
    edges = np.concatenate([[0], part.segments[:, TEXT_BYTES].cumsum()[closes], [len(text)]])
    crcs, trailers = cuda.checksums(device, text, edges, crc), part.segments[closes]
    if ((crcs[:-1] != trailers[:, STATED_CRC]) | (part.member_bytes[closes] % 2**32 != trailers[:, STATED_SIZE])).any():
        raise InputError("the compressed data is corrupt: a checksum or a size is wrong")
    return int(crcs[-1])
