"""Where each file's mates are, judged by the names of its first records."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from workers.engine.input.batch import Batch
from workers.engine.input.parse.grammar import Format
from workers.engine.input.reader import GLANCE_BYTES, Reader

OPENING_RECORDS = 8
"""More than two, since single reads from SRA are named `.1`, `.2`, `.3`."""
_OPENING_LETTERS = 100_000
_SUFFIX = re.compile(rb"[/.][12]$")
_SECOND_IN_CASAVA = re.compile(rb"\s*\S+\s+2:[NY]:")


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
        separator = separator_of(headers[::2], headers[1::2])
        # A third record of the same name shows that the name is merely shared.
        if separator is not None and len(headers) % 2 == 0 and separator_of(headers[1:2], headers[2:3]) != separator:
            layouts[file] = Layout(file, _mate_number(headers[0], separator), separator)
        elif headers:
            by_name[fragment_name(headers[0])].append(file)
    for one, other in (files for files in by_name.values() if len(files) == 2):
        if (separator := separator_of(openings[one], openings[other])) is not None:
            mate = _mate_number(openings[one][0], separator)
            layouts |= {one: Layout(other, mate, separator), other: Layout(one, 3 - mate, separator)}
    return layouts


def name_in(header: bytes) -> bytes:
    return b"".join(header.split(maxsplit=1)[:1])


def fragment_name(header: bytes) -> bytes:
    return _SUFFIX.sub(b"", name_in(header))


def separator_of(ones: Sequence[bytes], others: Sequence[bytes]) -> str | None:
    """That of `Layout`, if each header is the mate of the other list's."""
    pairs = [sorted(map(name_in, pair)) for pair in zip(ones, others, strict=False)]
    for separator in ("", "/", ".") if pairs else ():
        first, second = (f"{separator}{mate}".encode() if separator else b"" for mate in (1, 2))
        if all(one and one.endswith(first) and one.removesuffix(first) + second == other for one, other in pairs):
            return separator
    return None


def _mate_number(header: bytes, separator: str) -> int:
    return 2 if (name_in(header).endswith(b"2") if separator else _SECOND_IN_CASAVA.match(header)) else 1


def is_second_mate(header: bytes) -> bool:
    return bool(name_in(header).endswith(b"/2") or _SECOND_IN_CASAVA.match(header))
