"""Notices one set of reads that was given twice, however each copy is named, wrapped or compressed."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import cache
from typing import TypeVar

from workers.engine.contract.errors import InputError
from workers.engine.contract.job import Input
from workers.engine.input.batch import TERMINATOR, Batch
from workers.engine.input.parse.cuda import DeviceBatch

B = TypeVar("B", bound=Batch | DeviceBatch)

_END_LETTERS = 1024


class CopyCheck:
    """Files that agree in their counts and at both ends are read again, and compared by digest."""

    def __init__(self, read_again: Callable[[Input], Iterable[Batch]]) -> None:
        self._digest = cache(lambda file: _digest(read_again(file)))
        self._alike: dict[Hashable, list[Input]] = defaultdict(list)
        self._by_digest: dict[bytes, Input] = {}

    def watch(self, batches: Iterable[B]) -> Iterator[B]:
        """One file's batches. After the last it raises, if an earlier file had the same records."""
        first, last = b"", None
        records = bases = 0
        for batch in batches:
            first, last = first if last else _end_letters(batch, slice(_END_LETTERS))[0], batch
            records, bases = records + len(batch), bases + batch.bases
            yield batch
        if not last or not bases:
            return
        file = last.file
        alike = self._alike[records, bases, first, _end_letters(last, slice(-_END_LETTERS, -1))[-1]]
        alike.append(file)
        if len(alike) == 1:
            return
        self._by_digest.setdefault(self._digest(alike[0]), alike[0])
        if twin := self._by_digest.get(self._digest(file)):
            what = "it is given twice" if twin.name == file.name else f"it has the same records as {twin.name}"
            raise InputError(
                f"{what}, so each would count twice: leave one out, or give the file that was meant", file.name
            )
        self._by_digest[self._digest(file)] = file


def _end_letters(batch: Batch | DeviceBatch, end: slice) -> list[bytes]:
    """Of each record there."""
    letters = batch.residues[end] if isinstance(batch, Batch) else batch.device.download(batch.residues[end])
    return letters.tobytes().upper().split(bytes([TERMINATOR]))


def _digest(batches: Iterable[Batch]) -> bytes:
    letters, headers = hashlib.sha256(), hashlib.sha256()
    for batch in batches:
        letters.update(batch.residues.tobytes().upper())
        headers.update(batch.headers.tobytes().translate(None, b" \t"))
    return letters.digest() + headers.digest()
