"""Whole records as flat arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workers.engine.contract.job import Input
from workers.engine.device.arrays import Bytes, Ints
from workers.engine.device.jit import compiled, inlined

TERMINATOR = 0
_NEWLINE, _SPACE = b"\n "
_AT_NEWLINES = pc.SplitPatternOptions("\n")
_NAME_AND_DESCRIPTION = r"^[\x00- ]*(?P<name>[^\x00- ]*)[\x00- ]*(?P<description>.*?)[\x00- ]*$"


@dataclass(frozen=True)
class Batch:
    residues: Bytes
    """Letters as the file has them, in either case, and a `TERMINATOR` after each record."""
    offsets: Ints
    """Record i's letters are `residues[offsets[i] : offsets[i + 1] - 1]`."""
    qualities: Bytes | None
    """Quality characters, laid out like `residues`; None unless asked for and in the file."""
    headers: Bytes
    """Header lines without their `>` or `@`."""
    header_offsets: Ints
    file: Input
    first_record: int = 0
    """Records before this batch in its file."""

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def bases(self) -> int:
        return len(self.residues) - len(self)

    @property
    def lengths(self) -> Ints:
        return np.diff(self.offsets) - 1

    @property
    def header_lines(self) -> "Headers":
        return Headers(self.headers, self.header_offsets)

    def slice(self, start: int, end: int) -> "Batch":
        offsets, header_offsets = self.offsets[start : end + 1], self.header_offsets[start : end + 1]
        return Batch(
            residues=self.residues[offsets[0] : offsets[-1]],
            offsets=offsets - offsets[0],
            qualities=None if self.qualities is None else self.qualities[offsets[0] : offsets[-1]],
            headers=self.headers[header_offsets[0] : header_offsets[-1]],
            header_offsets=header_offsets - header_offsets[0],
            file=self.file,
            first_record=self.first_record + start,
        )

    def letters(self, record: int) -> Bytes:
        return self.residues[self.offsets[record] : self.offsets[record + 1] - 1]

    def headers_of(self, records: Ints) -> "Headers":
        offsets = np.append(0, (self.header_offsets[records + 1] - self.header_offsets[records]).cumsum())
        text = np.empty(offsets[-1], np.uint8)
        _gather(self.headers, self.header_offsets[records], offsets, text)
        return Headers(text, offsets)

    def quality_sums(self, starts: Ints, ends: Ints) -> Ints:
        sums = np.empty(len(starts), np.int64)
        _add_up(self.qualities, starts, ends, sums)
        return sums

    def names(self, records: Ints) -> pa.StringArray:
        """The first word of each one's header."""
        return self.headers_of(records).names()


@dataclass(frozen=True)
class Headers:
    """Some records' header lines, without their `>` or `@`."""

    text: Bytes
    offsets: Ints

    @classmethod
    def of(cls, lines: Sequence[bytes]) -> "Headers":
        return cls(np.frombuffer(bytearray().join(lines), np.uint8), np.cumsum([0, *map(len, lines)]))

    @property
    def count(self) -> int:
        return len(self.offsets) - 1

    @property
    def nbytes(self) -> int:
        return self.text.nbytes + self.offsets.nbytes

    def __getitem__(self, record: int) -> bytes:
        return self.text[self.offsets[record] : self.offsets[record + 1]].tobytes()

    def names(self) -> pa.StringArray:
        return split_names(self.name_lines())

    def name_lines(self) -> bytes:
        """For `split_names`. Unlike Arrow's arrays, many of these are cheap to make and to join."""
        lines = np.empty(len(self.text) + self.count, np.uint8)
        return lines[: _copy_names(self.text, self.offsets, lines)].tobytes()

    @classmethod
    def join(cls, batches: Sequence[Batch]) -> "Headers":
        offsets = join_offsets([batch.header_offsets for batch in batches])
        return cls(np.concatenate([batch.headers for batch in batches]), offsets)

    def split(self, records: Ints) -> tuple[pa.StringArray, pa.StringArray]:
        """Each record's name, and the description after it."""
        lines = np.empty((self.offsets[records + 1] - self.offsets[records] + 1).sum(), np.uint8)
        _copy_lines(self.text, self.offsets, records, lines)
        parts = pc.extract_regex(split_names(lines.data), _NAME_AND_DESCRIPTION)
        return parts.field("name"), parts.field("description")


def all_names(batches: Sequence[Batch]) -> pa.StringArray:
    lines, size = np.empty(sum(len(batch.headers) + len(batch) for batch in batches), np.uint8), 0
    for batch in batches:
        size += _copy_names(batch.headers, batch.header_offsets, lines[size:])
    return split_names(lines[:size].data)


def split_names(lines: bytes | memoryview) -> pa.StringArray:
    text = pa.scalar(str(lines, errors="backslashreplace"), pa.string())
    return pc.split_pattern(text, options=_AT_NEWLINES).values[:-1]


def join_offsets(offsets: Sequence[Ints]) -> Ints:
    """The offsets of arrays that are put one after another."""
    if len(offsets) == 1:
        return offsets[0]
    bases = accumulate((part[-1] for part in offsets), initial=0)
    return np.concatenate([[0], *(part[1:] + base for part, base in zip(offsets, bases, strict=False))])


def concatenate(batches: Sequence[Batch]) -> Batch:
    """One batch of all the records, without qualities."""
    headers = Headers.join(batches)
    return Batch(
        residues=np.concatenate([batch.residues for batch in batches]),
        offsets=join_offsets([batch.offsets for batch in batches]),
        qualities=None,
        headers=headers.text,
        header_offsets=headers.offsets,
        file=batches[0].file,
    )


@inlined
def name_span(headers: Bytes, offsets: Ints, record: int) -> tuple[int, int]:
    """A record's name is the first word of its header."""
    start, last = offsets[record], offsets[record + 1]
    while start < last and headers[start] <= _SPACE:
        start += 1
    end = start
    while end < last and headers[end] > _SPACE:
        end += 1
    return start, end


@compiled
def _copy_names(headers: Bytes, offsets: Ints, lines: Bytes) -> int:
    size = 0
    for record in range(len(offsets) - 1):
        start, end = name_span(headers, offsets, record)
        for at in range(start, end):
            lines[size] = headers[at]
            size += 1
        lines[size] = _NEWLINE
        size += 1
    return size


@compiled
def _gather(text: Bytes, starts: Ints, offsets: Ints, out: Bytes) -> None:
    for span in range(len(starts)):
        source, target = text[starts[span] :], out[offsets[span] : offsets[span + 1]]
        for at in range(len(target)):
            target[at] = source[at]


@compiled
def _add_up(values: Any, starts: Ints, ends: Ints, sums: Ints) -> None:
    for span in range(len(sums)):
        own, total = values[starts[span] : ends[span]], np.int64(0)
        for at in range(len(own)):
            total += np.int64(own[at])
        sums[span] = total


@compiled
def _copy_lines(headers: Bytes, offsets: Ints, records: Ints, lines: Bytes) -> None:
    size = 0
    for record in records:
        for byte in headers[offsets[record] : offsets[record + 1]]:
            lines[size] = byte
            size += 1
        lines[size] = _NEWLINE
        size += 1
