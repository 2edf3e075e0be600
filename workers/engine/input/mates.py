"""Mates: the two reads of one fragment, in two files or one after the other in one file.

They have one name, or names that differ only in a last `/1` and `/2`, or SRA's `.1` and `.2`.
The first records of each file decide, and all later ones are held to that.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy import uint64

from workers.engine.contract.errors import InputError
from workers.engine.device import Device
from workers.engine.device.arrays import Bytes, DeviceArray, Ints, Words
from workers.engine.device.jit import compiled
from workers.engine.input import cuda
from workers.engine.input.batch import Batch, name_span
from workers.engine.input.parse.grammar import Format
from workers.engine.input.reader import GLANCE_BYTES, AnyBatch, Reader
from workers.engine.input.stream import Group, RecordStream, in_step

OPENING_RECORDS = 8
"""More than two, since single reads from SRA are named `.1`, `.2`, `.3`."""
_OPENING_LETTERS = 100_000
_SUFFIX = re.compile(rb"[/.][12]$")
_SECOND_IN_CASAVA = re.compile(rb"\s*\S+\s+2:[NY]:")
_SRA_MATE = re.compile(rb".*\.\d+\.[12]")
_IF_NOT_MATES = "give them as the sequencer or a pair-aware trimmer wrote them, or set mates=none if they are not mates"
_FNV_PRIME = uint64(0x100000001B3)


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


def glance(reader: Reader) -> list[bytes]:
    """The file's `opening_headers`. Bare sequences have none, as all such files number their records alike."""
    reader = replace(reader, chunk_bytes=GLANCE_BYTES)
    with closing(iter(reader)) as batches:
        headers = opening_headers(batches)
    return [] if reader.format == Format.BARE else headers


def find_mates(openings: Sequence[Sequence[bytes]]) -> dict[int, Layout]:
    """By the number of each file that has mates."""
    layouts, by_name = {}, defaultdict(list)
    for file, headers in enumerate(openings):
        separator = _separator(headers[::2], headers[1::2])
        # A third record of the same name shows that the name is merely shared.
        if separator is not None and len(headers) % 2 == 0 and _separator(headers[1:2], headers[2:3]) != separator:
            layouts[file] = Layout(file, _mate_number(headers[0], separator), separator)
        elif headers:
            by_name[_fragment_name(headers[0])].append(file)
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


def is_second_mate(header: bytes) -> bool:
    return bool(_name(header).endswith(b"/2") or _SECOND_IN_CASAVA.match(header))


class Library(NamedTuple):
    """Files that are read together, for a kind that must keep mates together: one, or mates with any index reads."""

    files: tuple[int, ...]
    interleaved: bool = False
    separator: str = ""

    @property
    def paired(self) -> bool:
        return self.interleaved or len(self.files) > 1

    def fragments(self, streams: Sequence[RecordStream[AnyBatch]]) -> Iterator[list[Group[AnyBatch]]]:
        """A group of each file's stream at a time. Pass each list to `check`, which is what raises."""
        yield from in_step(streams, unit=1 + self.interleaved)
        if any(left := [min(stream.look_ahead(), 1) for stream in streams]):
            yield [stream.take(count) for stream, count in zip(streams, left, strict=True)]

    def mates(self, by_file: Sequence[DeviceArray]) -> Sequence[DeviceArray]:
        """Figures for each file's records, as an array for each mate, with an item for each fragment."""
        return [by_file[0][::2], by_file[0][1::2]] if self.interleaved else by_file

    def check(self, device: Device, groups: Sequence[Group[AnyBatch]], names: Sequence[str]) -> None:
        """Raise at the first record that is out of step. `names` are those of all the role's files."""
        counts, own = [group.records for group in groups], [names[file] for file in self.files]
        if self.interleaved and counts[0] % 2:
            cause = f"its mates are interleaved, but the last record, {_shown(groups[0], 0)}, has none"
            raise InputError(f"{cause}: {_IF_NOT_MATES}", own[0])
        if 0 in counts:
            cause = f"it ends after {groups[0].first:,} records, but its mates in {own[counts.index(1)]} go on"
            raise InputError(f"{cause}: {_IF_NOT_MATES}", own[counts.index(0)])
        if not self.paired:
            return
        first, *others = self.mates([self._hashes(device, group.batches) for group in groups])
        strays = [
            (int((first != other).argmax()), mate) for mate, other in enumerate(others, 1) if (first != other).any()
        ]
        if strays:
            at, mate = min(strays)
            if self.interleaved:
                one, other, where = _shown(groups[0], 2 * at), _shown(groups[0], 2 * at + 1), "the next"
            else:
                one, other, where = _shown(groups[0], at), _shown(groups[mate], at), f"that of {own[mate]}"
            number = groups[0].first + at * (1 + self.interleaved) + 1
            cause = f"mates are out of step: record {number:,} is {one}, but {where} is {other}"
            raise InputError(f"{cause}: {_IF_NOT_MATES}", own[0])

    def _hashes(self, device: Device, batches: Sequence[AnyBatch]) -> DeviceArray:
        suffix_length = 2 * len(self.separator)
        return device.xp.concatenate(
            [
                device.upload(_fragment_hashes(batch, suffix_length))
                if isinstance(batch, Batch)
                else cuda.hash_fragments(batch, suffix_length)
                for batch in batches
            ]
        )


def find_libraries(openings: Sequence[Sequence[bytes]]) -> list[Library]:
    """Each file is in one. Unlike in `find_mates`, an early stray is no way out: `check` will come to it."""
    libraries, by_name = [], defaultdict(list)
    for file, headers in enumerate(openings):
        if (separator := _interleaving(headers)) is None:
            separator = _interleaving_after_a_stray(headers)
        if separator is not None:
            libraries.append(Library((file,), True, separator))
        else:
            by_name[_fragment_name(headers[0]) if headers else b""].append(file)
    _join_staggered(by_name, openings)
    for name, files in by_name.items():
        separators = {_any_separator(openings[files[0]], openings[other]) for other in files[1:]}
        if name and separators and None not in separators:
            libraries.append(Library(tuple(sorted(files)), False, max(map(str, separators))))
        else:
            libraries += (Library((file,)) for file in files)
    return sorted(libraries)


def _fragment_name(header: bytes) -> bytes:
    return _SUFFIX.sub(b"", _name(header))


def _join_staggered(by_name: dict[bytes, list[int]], openings: Sequence[Sequence[bytes]]) -> None:
    """Files that open with one of another's next records are its mates, and have lost their first."""
    for name in [*by_name]:
        for header in openings[by_name[name][0]][1:] if name in by_name else ():
            if (later := _fragment_name(header)) and later != name:
                by_name[name] += by_name.pop(later, [])


def _any_separator(ones: Sequence[bytes], others: Sequence[bytes]) -> str | None:
    """That of the first two that are mates."""
    separators = (_separator([one], [other]) for one in ones for other in others)
    return next((separator for separator in separators if separator is not None), None)


def _interleaving_after_a_stray(headers: Sequence[bytes]) -> str | None:
    """It takes two pairs, as a file that is sorted by position has some neighbours that are mates."""
    separator = _interleaving(headers[1:])
    return separator if separator == _interleaving(headers[3:]) else None


def _interleaving(headers: Sequence[bytes]) -> str | None:
    separator = _separator(headers[:1], headers[1:2])
    if separator == "." and not _SRA_MATE.fullmatch(_name(headers[0])):  # single reads and contigs are numbered so
        return separator if find_mates([headers]) else None
    return separator if _separator(headers[1:2], headers[2:3]) != separator else None


def _shown(group: Group[AnyBatch], record: int) -> str:
    for batch in group.batches:
        if record < len(batch):
            break
        record -= len(batch)
    return repr(_name(batch.headers_of(np.array([record]))[0])[:100].decode(errors="replace"))


class StepCheck:
    """Whether all mates are where the first ones are. Show it every batch of every file, in order."""

    def __init__(self, layouts: dict[int, Layout]) -> None:
        self._layouts = layouts
        self._fragments = defaultdict[int, list[Words]](list)

    def see(self, file: int, batch: Batch) -> None:
        layout = self._layouts.get(file)
        if layout:
            self._fragments[file].append(_fragment_hashes(batch, 2 * len(layout.separator)))
        elif not batch.first_record:
            _fragment_hashes(batch.slice(0, 0), 0)  # so that a worker's self-test compiles it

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


def _fragment_hashes(batch: Batch, suffix_length: int) -> Words:
    hashes = np.empty(len(batch), np.uint64)
    _hash_fragments(batch.headers, batch.header_offsets, suffix_length, hashes)
    return hashes


@compiled
def _hash_fragments(headers: Bytes, offsets: Ints, suffix_length: int, hashes: Words) -> None:
    for record in range(len(hashes)):
        start, end = name_span(headers, offsets, record)
        total = uint64(0)
        for at in range(start, end - suffix_length):
            total = (total ^ uint64(headers[at])) * _FNV_PRIME
        hashes[record] = total
