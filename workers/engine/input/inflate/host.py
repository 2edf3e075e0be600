"""Compressed files as streams that either end properly or raise."""

import bz2
import io
import lzma
import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO, Protocol, cast

import numpy as np
from isal import igzip, igzip_lib

from workers.engine.contract.errors import InputError
from workers.engine.input.errors import CutShortError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

PARALLEL_THREADS = 4
"""With fewer, ISA-L on one thread inflates faster than rapidgzip on all."""
PARALLEL_BYTES = 4 << 20
"""A smaller gzip file is inflated before rapidgzip has started."""

_GzipError = cast(type[Exception], igzip_lib.IsalError)  # its stub calls it an instance
_READ_BYTES = 256 << 10
_LIKELY_RATIO, _MOST_SMALL_RATIO = 3, 12
GZIP, _BZIP2 = b"\x1f\x8b", b"BZh"
_DECOMPRESSORS: dict[bytes, Callable[[], Any]] = {
    GZIP: partial(igzip_lib.IgzipDecompressor, igzip_lib.DECOMP_GZIP),
    _BZIP2: bz2.BZ2Decompressor,
    b"\xfd7zXZ\0": partial(lzma.LZMADecompressor, lzma.FORMAT_XZ),
    # A file may open with any of 16 skippable frames, as pzstd's do. `zstd --long` needs the window.
    **dict.fromkeys(
        (b"\x28\xb5\x2f\xfd", *(b"%c\x2a\x4d\x18" % first for first in range(0x50, 0x60))),
        partial(zstd.ZstdDecompressor, options={zstd.DecompressionParameter.window_log_max: 31}),
    ),
}
_RESERVED_FLAGS = re.compile(rb"\x1f\x8b\x08[\x20-\xff]")
"""ISA-L ignores them."""
_BGZF_HEADER = re.compile(rb"\x1f\x8b\x08\x04.{8}BC\x02\0(..)", re.DOTALL)
_BGZF_BLOCK_BYTES = 1 << 16
_BGZF_FULL_TEXT = 0xFF00
"""The least that a writer puts in a block before it starts the next."""
_NO_TEXT = bytes(4)
"""A gzip member ends with the size of its text."""
_CUT = "the compressed data is cut short"


class Stream(Protocol):
    def fill(self, buffer: memoryview) -> int:
        """Inflate into `buffer`, and return the size. Less than all of it means the end."""

    def position(self) -> int:
        """Compressed bytes read."""

    def close(self) -> None: ...


def likely_text_bytes(path: Path) -> int:
    with path.open("rb") as file:
        return path.stat().st_size * (_LIKELY_RATIO if file.read(16).startswith((*_DECOMPRESSORS,)) else 1)


def finds_distant_repeats(file: BinaryIO) -> bool:
    """Of a compressed file: xz and zstd store each of many related genomes as its few differences."""
    return not os.pread(file.fileno(), 16, 0).startswith((GZIP, _BZIP2))


@contextmanager
def inflate(file: BinaryIO, threads: int) -> Iterator[Stream | None]:
    """The stream inside `file`, or None if it isn't compressed."""
    size = os.fstat(file.fileno()).st_size
    head = os.pread(file.fileno(), 16, 0)
    magic = next((magic for magic in _DECOMPRESSORS if head.startswith(magic)), None)
    if magic is None:
        yield None
        return
    tail = _tail(file)
    padded = tail.endswith(_NO_TEXT) and not _ends_in_bgzf_block(tail)  # rapidgzip stops at zero padding
    parallel = magic == GZIP and not padded and threads >= PARALLEL_THREADS and size >= PARALLEL_BYTES
    with closing(_ParallelGzip(file, size, threads) if parallel else _Members(file, magic)) as stream:
        yield stream


def check_end_marker(file: BinaryIO, optional: bool) -> list[str]:
    """Every BGZF block is a whole gzip member, so only the empty last one tells the end from a cut.

    bcl2fastq never writes it. Where it is `optional`, returns any warning.
    """
    tail = _tail(file)
    if tail.endswith(_NO_TEXT) or not _ends_in_bgzf_block(tail):
        return []
    if not optional:
        raise CutShortError(f"{_CUT}: BGZF's end marker is missing; copy the file again")
    if int.from_bytes(tail[-len(_NO_TEXT) :], "little") < _BGZF_FULL_TEXT:
        return []
    return [
        "it may be cut short, as its last BGZF block is full and no end marker follows; check it against its source"
    ]


def _tail(file: BinaryIO) -> bytes:
    return os.pread(file.fileno(), _BGZF_BLOCK_BYTES, max(os.fstat(file.fileno()).st_size - _BGZF_BLOCK_BYTES, 0))


def _ends_in_bgzf_block(tail: bytes) -> bool:
    blocks = _BGZF_HEADER.finditer(tail)
    return any(block.start() + int.from_bytes(block[1], "little") + 1 == len(tail) for block in blocks)


def inflate_small(file: BinaryIO) -> "Inflated | None":
    """All the text of a compressed file that is too small for threads to share. None for any other."""
    if (size := os.fstat(file.fileno()).st_size) < PARALLEL_BYTES:
        with inflate(file, 1) as stream:
            if stream:
                text = np.empty(_MOST_SMALL_RATIO * size, np.uint8).data
                if (filled := stream.fill(text)) < len(text):
                    return Inflated(text[:filled], size)
    return None


class Inflated:
    """A stream of text that is already in memory."""

    def __init__(self, text: memoryview, file_size: int) -> None:
        self.text, self._file_size, self._at = text, file_size, 0

    def fill(self, buffer: memoryview) -> int:
        part = self.text[self._at :][: len(buffer)]
        buffer[: len(part)], self._at = part, self._at + len(part)
        return len(part)

    def position(self) -> int:
        return self._file_size * self._at // len(self.text) if self.text else self._file_size

    def close(self) -> None:
        pass


class _Members:
    """Members in a row. The standard library's readers take a damaged later one for padding."""

    def __init__(self, file: BinaryIO, magic: bytes) -> None:
        self._file, self._new_member = file, _DECOMPRESSORS[magic]
        self._member, self._head = self._new_member(), b""
        file.seek(0)

    def fill(self, buffer: memoryview) -> int:
        size = 0
        while size < len(buffer):
            data = b""
            if self._member.eof:
                if not (data := self._after_padding()):
                    break
                self._member, self._head = self._new_member(), b""
            elif self._member.needs_input and not (data := self._file.read(_READ_BYTES)):
                raise CutShortError(_CUT)
            self._head += data[: 4 - len(self._head)]
            if _RESERVED_FLAGS.match(self._head):
                raise InputError("the compressed data is corrupt (unknown flags in a header)")
            try:
                text = self._member.decompress(data, len(buffer) - size)
            except (OSError, _GzipError, lzma.LZMAError, zstd.ZstdError) as error:
                raise InputError(f"the compressed data is corrupt ({error})") from error
            buffer[size : size + len(text)] = text
            size += len(text)
        return size

    def _after_padding(self) -> bytes:
        data: bytes = self._member.unused_data.lstrip(b"\0")
        while not data and (more := self._file.read(_READ_BYTES)):
            data = more.lstrip(b"\0")
        return data

    def position(self) -> int:
        return self._file.tell()

    def close(self) -> None:
        pass


class _ParallelGzip:
    """rapidgzip, which reads a cut file without complaint.

    So it is given the file with one more member, which comes out whole only if the file's own
    last member ended.
    """

    def __init__(self, file: BinaryIO, size: int, threads: int) -> None:
        import rapidgzip

        self._proof = os.urandom(16)
        self._reader = rapidgzip.RapidgzipFile(_Extended(file, size, igzip.compress(self._proof)), threads)
        self._held = b""

    def fill(self, buffer: memoryview) -> int:
        """Stays the proof's length ahead of the caller, who must never see it."""
        size = min(len(self._held), len(buffer))
        buffer[:size], ahead = self._held[:size], self._held[size:]
        try:
            size += self._reader.readinto(buffer[size:]) if size < len(buffer) else 0
            ahead += self._reader.read(len(self._proof) - len(ahead))
        except (RuntimeError, ValueError, IndexError) as error:
            raise InputError("the compressed data is corrupt or cut short") from error
        text_size = max(size - (len(self._proof) - len(ahead)), 0)
        self._held = bytes(buffer[text_size:size]) + ahead
        if text_size < len(buffer) and self._held != self._proof:
            raise CutShortError(_CUT)
        return text_size

    def position(self) -> int:
        return int(self._reader.tell_compressed()) // 8

    def close(self) -> None:
        self._reader.close()


class _Extended(io.RawIOBase):
    """A file with bytes added at its end."""

    def __init__(self, file: BinaryIO, size: int, added: bytes) -> None:
        self._file, self._size, self._added, self._at = file, size, added, 0

    def read(self, size: int = -1) -> bytes:
        data = os.pread(self._file.fileno(), max(min(size, self._size - self._at), 0), self._at)
        data += self._added[max(self._at - self._size, 0) :][: size - len(data)]
        self._at += len(data)
        return data

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._at = offset + (0, self._at, self._size + len(self._added))[whence]
        return self._at

    def seekable(self) -> bool:
        return True
