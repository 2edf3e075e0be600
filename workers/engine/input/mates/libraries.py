"""Files whose mates must stay together, read in step. A record that is out of step is an error."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from workers.engine.contract.errors import InputError
from workers.engine.device import Device
from workers.engine.device.arrays import DeviceArray
from workers.engine.input.batch import Batch
from workers.engine.input.mates import cuda
from workers.engine.input.mates.layouts import find_mates, fragment_name, name_in, separator_of
from workers.engine.input.mates.step_check import fragment_hashes
from workers.engine.input.reader import AnyBatch
from workers.engine.input.stream import Group, RecordStream, in_step

_SRA_MATE = re.compile(rb".*\.\d+\.[12]")
_IF_NOT_MATES = "give them as the sequencer or a pair-aware trimmer wrote them, or set mates=none if they are not mates"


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
                device.upload(fragment_hashes(batch, suffix_length))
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
            by_name[fragment_name(headers[0]) if headers else b""].append(file)
    _join_staggered(by_name, openings)
    for name, files in by_name.items():
        separators = {_any_separator(openings[files[0]], openings[other]) for other in files[1:]}
        if name and separators and None not in separators:
            libraries.append(Library(tuple(sorted(files)), False, max(map(str, separators))))
        else:
            libraries += (Library((file,)) for file in files)
    return sorted(libraries)


def _join_staggered(by_name: dict[bytes, list[int]], openings: Sequence[Sequence[bytes]]) -> None:
    """Files that open with one of another's next records are its mates, and have lost their first."""
    for name in [*by_name]:
        for header in openings[by_name[name][0]][1:] if name in by_name else ():
            if (later := fragment_name(header)) and later != name:
                by_name[name] += by_name.pop(later, [])


def _any_separator(ones: Sequence[bytes], others: Sequence[bytes]) -> str | None:
    """That of the first two that are mates."""
    separators = (separator_of([one], [other]) for one in ones for other in others)
    return next((separator for separator in separators if separator is not None), None)


def _interleaving_after_a_stray(headers: Sequence[bytes]) -> str | None:
    """It takes two pairs, as a file that is sorted by position has some neighbours that are mates."""
    separator = _interleaving(headers[1:])
    return separator if separator == _interleaving(headers[3:]) else None


def _interleaving(headers: Sequence[bytes]) -> str | None:
    separator = separator_of(headers[:1], headers[1:2])
    if separator == "." and not _SRA_MATE.fullmatch(name_in(headers[0])):  # single reads and contigs are numbered so
        return separator if find_mates([headers]) else None
    return separator if separator_of(headers[1:2], headers[2:3]) != separator else None


def _shown(group: Group[AnyBatch], record: int) -> str:
    for batch in group.batches:
        if record < len(batch):
            break
        record -= len(batch)
    return repr(name_in(batch.headers_of(np.array([record]))[0])[:100].decode(errors="replace"))
