"""Launchers for the kernels that inflate gzip. `card` gives the method, and `layout` the layouts."""

from math import isqrt
from pathlib import Path
from typing import NamedTuple

import numpy as np

from workers.engine.device import Device
from workers.engine.device.arrays import DeviceArray, Ints
from workers.engine.device.launch import WARP_LANES, CudaModule, constants
from workers.engine.input.inflate import layout

_LAYOUT = constants(layout)
_RESOLVE_THREADS = 1024
_FIND = CudaModule(Path(__file__).with_name("find.cu"))
_DECODE = CudaModule(Path(__file__).with_name("decode.cu"), **_LAYOUT, BLOCK_THREADS=128)
_EXPAND = CudaModule(Path(__file__).with_name("expand.cu"), **_LAYOUT, BLOCK_THREADS=64)
_RESOLVE = CudaModule(Path(__file__).with_name("resolve.cu"), **_LAYOUT, BLOCK_THREADS=_RESOLVE_THREADS)
_CRC = CudaModule(Path(__file__).with_name("crc.cu"), **_LAYOUT)

_WORDS_PER_GUESSER, _WORDS_PER_CONFIRMER = 16, 32
_WORDS_PER_START, _SPARE_STARTS = 4, 64
"""A member takes 20 bytes at least. With more starts than this allows for, some are missed, and the card stops."""
_GUESSES_PER_START = 16
"""Room for a second try. Periodic data can repeat a wrong guess every few bytes."""
_TOKENS_PER_BYTE = (2, 9)
"""Enough for reads; and for any stream, as a token takes a bit at least."""
_SPARE_TOKENS = 1 << 16
_FIRST_FETCH = 8192
_GROUP_FACTOR = 2
"""Larger groups than the square root move work from the stage that runs in order to one that does not."""


class Symbols(NamedTuple):
    """Consecutive segments, spelt out but for what they copy from before their group."""

    symbols: DeviceArray
    offsets: DeviceArray
    segment_count: int
    group_size: int


def find_starts(device: Device, words: DeviceArray, size: int) -> Ints:
    """The bits in the first `size` bytes at which a segment may start, in order."""
    word_count = -(-size // 4)
    most_starts = word_count // _WORDS_PER_START + _SPARE_STARTS
    for room in (most_starts, _GUESSES_PER_START * most_starts):
        # The counts come first, so that one copy fetches them and, as a rule, all the starts.
        memory = device.xp.empty(2 + 2 * room, np.uint32)
        memory.data.memset_async(0, 2 * memory.itemsize)
        starts, guesses = memory[2 : 2 + room], memory[2 + room :]
        lists = {"start_count": memory[:1], "guess_count": memory[1:2], "starts": starts, "guesses": guesses}
        shared = lists | {"words": words, "room": room}
        _FIND.launch("guess", -(-word_count // _WORDS_PER_GUESSER), word_count=word_count, **shared)
        _FIND.launch("confirm", -(-word_count // _WORDS_PER_CONFIRMER), **shared)
        fetched = device.download(memory[:_FIRST_FETCH])
        if fetched[1] <= room:
            break
    count = min(int(fetched[0]), most_starts)
    found = fetched[2:][:count] if 2 + count <= len(fetched) else device.download(starts[:count])
    return np.sort(found[found < 8 * size]).astype(np.int64)


def decode(device: Device, words: DeviceArray, size: int, starts: Ints) -> tuple[Ints, DeviceArray]:
    """A row for the segment at each start, and the pool of their tokens."""
    segments = device.xp.zeros((len(starts), layout.SEGMENT_COLUMNS), np.uint32)
    for tokens_per_byte in _TOKENS_PER_BYTE:
        pool = device.allocate(tokens_per_byte * size + _SPARE_TOKENS, np.uint32)
        _DECODE.launch(
            "decode",
            len(starts) * WARP_LANES,
            words=words,
            bit_count=8 * size,
            starts=device.upload(starts.astype(np.uint32)),
            start_count=len(starts),
            pool=pool,
            pool_used=device.xp.zeros(1, np.uint64),
            pool_size=len(pool),
            segments=segments,
        )
        rows = device.download(segments).astype(np.int64)
        if layout.POOL_FULL not in rows[:, layout.OUTCOME]:
            break
    return rows, pool


def expand(device: Device, pool: DeviceArray, segments: Ints, history: Ints) -> Symbols | None:
    """None if a match reaches back beyond its segment's `history`."""
    count, ends = len(segments), segments[:, layout.TEXT_BYTES].cumsum()
    table = device.upload(np.concatenate([segments[:, layout.FIRST_RUN], history, [0], ends, [0]]).astype(np.uint32))
    reach, offsets, too_far = table[count : 2 * count], table[2 * count : -1], table[-1:]
    spelt = Symbols(device.allocate(int(ends[-1]), np.uint16), offsets, count, _GROUP_FACTOR * isqrt(count))
    _EXPAND.launch(
        "expand",
        count * WARP_LANES,
        pool=pool,
        first_runs=table[:count],
        history=reach,
        offsets=offsets,
        segment_count=count,
        symbols=spelt.symbols,
        too_far=too_far,
    )
    _RESOLVE.launch("link_segments", -(-count // spelt.group_size) * _RESOLVE_THREADS, **spelt._asdict(), history=reach)
    return None if device.download(too_far)[0] else spelt


def resolve(device: Device, spelt: Symbols, history: DeviceArray | None) -> DeviceArray:
    """The history, which nothing reads at a file's start, and then the text."""
    text = device.xp.empty(layout.HISTORY_BYTES + len(spelt.symbols), np.uint8)
    if history is not None:
        text[: layout.HISTORY_BYTES] = history
    _RESOLVE.launch("link_groups", _RESOLVE_THREADS, **spelt._asdict(), history_and_text=text)
    _RESOLVE.launch("spell", spelt.segment_count * _RESOLVE_THREADS, **spelt._asdict(), history_and_text=text)
    return text


def checksums(device: Device, text: DeviceArray, edges: Ints, first_crc: int) -> Ints:
    """The CRC-32 of the text between each two edges. The first goes on from `first_crc`, as in `zlib.crc32`."""
    table, inverted = device.upload(np.append(edges, np.zeros_like(edges[1:])).astype(np.uint32)), 0xFFFFFFFF
    registers = table[len(edges) :]
    _CRC.launch(
        "checksum",
        -(-len(text) // layout.CRC_PIECE_BYTES),
        text=text,
        edges=table[: len(edges)],
        member_count=len(registers),
        first_register=first_crc ^ inverted,
        registers=registers,
    )
    unchanged = np.append(first_crc, np.zeros(len(registers) - 1, np.int64))
    return np.where(np.diff(edges) > 0, device.download(registers) ^ inverted, unchanged)
