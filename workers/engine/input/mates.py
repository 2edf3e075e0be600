"""Mates: the two reads of one fragment, in two files or one after the other in one file.

They have one name, or names that differ only in a last `/1` and `/2`, or SRA's `.1` and `.2`.
The first records of each file decide, and all later ones are held to that.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy import uint64

from workers.engine.device.arrays import Bytes, Ints, Words
from workers.engine.device.jit import compiled
from workers.engine.input.batch import Batch

OPENING_RECORDS = 8
"""More than two, since single reads from SRA are named `.1`, `.2`, `.3`."""
_OPENING_LETTERS = 100_000
_SUFFIX = re.compile(rb"[/.][12]$")
_SECOND_IN_CASAVA = re.compile(rb"\s*\S+\s+2:[NY]:")
_SPACE, _FNV_PRIME = ord(" "), uint64(0x100000001B3)


class Layout(NamedTuple):
    """Where the mates of a file's records are."""

    partner: int
    """The file that holds them, which is the file itself if they are interleaved."""
    first_mate: int
    """Whether the first record is mate 1 or 2."""
    separator: str
    """Before the digit that ends each name, if mates' names differ."""


def opening_headers(batches: Iterable[Batch]) -> list[bytes]:
    """As many as `find_mates` needs, and fewer of long records."""
    headers, letters = list[bytes](), 0
    records = ((batch.header_lines[at], length) for batch in batches for at, length in enumerate(batch.lengths))
    for header, length in islice(records, OPENING_RECORDS):
        headers.append(header)
        if (letters := letters + length) > _OPENING_LETTERS and len(headers) % 2 == 0:
            break
    return headers


def find_mates(openings: Sequence[Sequence[bytes]]) -> dict[int, Layout]:
    """By the number of each file that has mates."""
    layouts, by_name = {}, defaultdict(list)
    for file, headers in enumerate(openings):
        separator = _separator(headers[::2], headers[1::2])
        # A third record of the same name shows that the name is merely shared.
        if separator is not None and len(headers) % 2 == 0 and _separator(headers[1:2], headers[2:3]) != separator:
            layouts[file] = Layout(file, _mate_number(headers[0], separator), separator)
        elif headers:
            by_name[_SUFFIX.sub(b"", _name(headers[0]))].append(file)
    for one, other in (files for files in by_name.values() if len(files) == 2):
        if (separator := _separator(openings[one], openings[other])) is not None:
            mate = _mate_number(openings[one][0], separator)
            layouts |= {one: Layout(other, mate, separator), other: Layout(one, 3 - mate, separator)}
    return layouts


def _name(header: bytes) -> bytes:
    return b"".join(header.split(maxsplit=1)[:1])


def _separator(ones: Sequence[bytes], others: Sequence[bytes]) -> str | None:
    """That of `Layout`, if each header is the mate of the other list's."""
    pairs = [sorted(map(_name, pair)) for pair in zip(ones, others, strict=False)]
    for separator in ("", "/", ".") if pairs else ():
        first, second = (f"{separator}{mate}".encode() if separator else b"" for mate in (1, 2))
        if all(one and one.endswith(first) and one.removesuffix(first) + second == other for one, other in pairs):
            return separator
    return None


def _mate_number(header: bytes, separator: str) -> int:
    return 2 if (_name(header).endswith(b"2") if separator else _SECOND_IN_CASAVA.match(header)) else 1


class StepCheck:
    """Whether all mates are where the first ones are. Show it every batch of every file, in order."""

    def __init__(self, layouts: dict[int, Layout]) -> None:
        self._layouts = layouts
        self._fragments = defaultdict[int, list[Words]](list)

    def see(self, file: int, batch: Batch) -> None:
        layout = self._layouts.get(file)
        # Called even for no records, so that a worker's self-test compiles it.
        hashes = np.empty(len(batch) if layout else 0, np.uint64)
        _hash_fragments(batch.headers, batch.header_offsets, 2 * len(layout.separator) if layout else 0, hashes)
        if layout:
            self._fragments[file].append(hashes)

    def first_stray_pair(self, file: int) -> int | None:
        """At the end of a file: the first pair, from 0, whose names differ or that lacks a mate."""
        if not (layout := self._layouts.get(file)) or layout.partner > file:
            return None
        ones = np.concatenate(self._fragments.pop(file))
        if layout.partner == file:
            ones, others = ones[::2], ones[1::2]
        else:
            others = np.concatenate(self._fragments.pop(layout.partner))
        pairs = min(len(ones), len(others))
        strays = np.flatnonzero(ones[:pairs] != others[:pairs])
        return int(strays[0]) if len(strays) else pairs if len(ones) != len(others) else None


@compiled
def _hash_fragments(headers: Bytes, offsets: Ints, suffix_length: int, hashes: Words) -> None:
    for record in range(len(hashes)):
        start, end = offsets[record], offsets[record + 1]
        while start < end and headers[start] <= _SPACE:
            start += 1
        total = uint64(0)
        while start + suffix_length < end and headers[start + suffix_length] > _SPACE:
            total = (total ^ uint64(headers[start])) * _FNV_PRIME
            start += 1
        hashes[record] = total
