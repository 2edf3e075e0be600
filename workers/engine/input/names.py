"""Records that share a name are told apart: by the rest of the header, then by file, then by number.

    >Barcode 1   Barcode_1        >contig   contig|a.fa        >gene   gene|1
    >Barcode 2   Barcode_2        >contig   contig|b.fa        >gene   gene|2

The new name replaces the old in the header, so all that reads names later needs no knowledge of this.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count, pairwise
from typing import NamedTuple

import numpy as np

from workers.engine.device.arrays import Ints, Words
from workers.engine.input.batch import Batch, Headers
from workers.engine.input.hashes import letter_hashes, name_hashes

STREAMED_NAMES = 100_000
"""A stream with more records is one of reads, whose names are too many to remember."""

_WORD = re.compile(rb"[^\x00- ]+")


class _Record(NamedTuple):
    name: bytes
    rest: bytes
    """Its header's other words, as a suffix."""
    file: bytes

    @classmethod
    def of(cls, headers: Headers, record: int, file: str) -> "_Record":
        name, *rest = _WORD.findall(headers[record]) or [b""]
        return cls(name, b"_".join([b"", *rest]), _file_suffix(file))


def _file_suffix(file: str) -> bytes:
    return b"|" + b"_".join(_WORD.findall(file.encode(errors="replace")))


@dataclass(frozen=True)
class Renames:
    """For a role of which all records are known before any is named."""

    records: Ints
    """Numbered through the role, ascending."""
    names: list[bytes]

    @classmethod
    def find(cls, hashes: Sequence[Words], read: Callable[[], Iterable[tuple[str, Headers]]]) -> "Renames":
        """From the `name_hashes` of all records. Only if some are equal does it `read` the files' headers."""
        every = np.concatenate([np.empty(0, np.uint64), *hashes])
        ordered = np.sort(every)
        if not len(shared := ordered[1:][ordered[1:] == ordered[:-1]]):
            return cls(np.empty(0, np.int64), [])
        numbers, records, first = np.flatnonzero(np.isin(every, shared)), list[_Record](), 0
        for file, headers in read():
            own = numbers[slice(*numbers.searchsorted([first, first + headers.count]))] - first
            records += (_Record.of(headers, record, file) for record in own.tolist())
            first += headers.count

        def in_use(name: bytes) -> bool:
            [wanted] = name_hashes(Headers.of([name]))
            return bool(ordered[min(ordered.searchsorted(wanted), len(ordered) - 1)] == wanted)

        return cls(numbers, _tell_apart(records, in_use))

    def apply(self, headers: Headers, first: int) -> Headers:
        """To the headers of the role's records from `first` on."""
        own = slice(*self.records.searchsorted([first, first + headers.count]))
        return _renamed(headers, dict(zip((self.records[own] - first).tolist(), self.names[own], strict=True)))


def told_apart(batches: Sequence[Batch]) -> list[Batch]:
    """Of all a role's batches."""
    headers = told_apart_headers([(batch.file.name, batch.header_lines) for batch in batches])
    return list(map(_with_headers, batches, headers))


def told_apart_headers(parts: Sequence[tuple[str, Headers]]) -> list[Headers]:
    renames = Renames.find([name_hashes(headers) for _, headers in parts], lambda: parts)
    firsts = np.cumsum([0, *(headers.count for _, headers in parts)]).tolist()
    return [renames.apply(headers, first) for (_, headers), first in zip(parts, firsts, strict=False)]


def _tell_apart(records: Sequence[_Record], in_use: Callable[[bytes], bool]) -> list[bytes]:
    names = [record.name for record in records]
    for suffixes in ([record.rest for record in records], [record.file for record in records]):
        choices = defaultdict(set)
        for name, suffix in zip(names, suffixes, strict=True):
            choices[name].add(suffix)
        names = [name + suffix * (len(choices[name]) > 1) for name, suffix in zip(names, suffixes, strict=True)]

    uses, numbers = Counter(names), defaultdict[bytes, Iterator[int]](lambda: count(1))
    for at, (name, record) in enumerate(zip(list(names), records, strict=True)):
        if uses[name] > 1 or (name != record.name and in_use(name)):
            numbered = (b"%s|%d" % (name, number) for number in numbers[name])
            names[at] = next(each for each in numbered if each not in uses and not in_use(each))
    return names


class StreamedNames:
    """For a role that is read as the job goes. The first record with a name keeps it, and later ones give way."""

    def __init__(self, same_letters_share: bool = False) -> None:
        """With `same_letters_share`, a record that repeats an earlier one's name and letters is that record."""
        self._same_letters_share, self._room = same_letters_share, STREAMED_NAMES
        self._files: dict[bytes, str] = {}
        """By each name in use, the file that it was first in."""
        self._given: dict[tuple[bytes, int], bytes | None] = {}
        """By a record's name and the hash of its letters, its new name if it has one."""
        self._numbers = defaultdict[bytes, Iterator[int]](lambda: count(2))

    def __call__(self, batch: Batch) -> Batch:
        if not self._room:
            return batch
        file, watched = batch.file.name, batch.slice(0, min(len(batch), self._room))
        self._room -= len(watched)
        given = watched.header_lines.name_lines().split(b"\n")[:-1]
        names = dict.fromkeys(given, file)
        identities = list(zip(given, letter_hashes(watched).tolist(), strict=True)) if self._same_letters_share else []
        if len(names) == len(watched) and self._files.keys().isdisjoint(names):
            self._files |= names
            self._given |= dict.fromkeys(identities)
            return batch

        renames, lines, suffix = {}, _lines(watched.header_lines), _file_suffix(file)
        for record, name in enumerate(given):
            if identities and identities[record] in self._given:
                new = self._given[identities[record]]
            else:
                new = self._free_name(lines[record], name, file, suffix) if name in self._files else None
                self._files.setdefault(name, file)
                if identities:
                    self._given[identities[record]] = new
            if new is not None:
                renames[record] = new
        return _with_headers(batch, _renamed(batch.header_lines, renames))

    def _free_name(self, header: bytes, wanted: bytes, file: str, suffix: bytes) -> bytes:
        name = b"_".join(_WORD.findall(header))
        if name in self._files and self._files[wanted] != file:
            name += suffix
        longest = name
        while name in self._files:
            name = b"%s|%d" % (longest, next(self._numbers[longest]))
        self._files[name] = file
        return name


def _lines(headers: Headers) -> list[bytes]:
    text = headers.text.tobytes()
    return [text[start:end] for start, end in pairwise(headers.offsets.tolist())]


def _renamed(headers: Headers, names: Mapping[int, bytes]) -> Headers:
    if not names:
        return headers
    lines = _lines(headers)
    for record, name in names.items():
        old = _WORD.search(lines[record])
        lines[record] = name + lines[record][old.end() if old else 0 :]
    return Headers.of(lines)


def _with_headers(batch: Batch, headers: Headers) -> Batch:
    return replace(batch, headers=headers.text, header_offsets=headers.offsets)
