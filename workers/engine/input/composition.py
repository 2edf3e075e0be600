"""What a file seems to hold: DNA or protein, long records or short."""

from collections.abc import Generator, Sequence
from contextlib import AbstractContextManager, closing
from operator import add
from typing import NamedTuple

import numpy as np

from workers.engine.contract.job import Input, Limits
from workers.engine.device import Device
from workers.engine.device.arrays import Bytes, Ints
from workers.engine.device.jit import compiled
from workers.engine.input.alphabets import BASE_SETS, Alphabet
from workers.engine.input.batch import TERMINATOR, Batch
from workers.engine.input.parse.grammar import Gaps
from workers.engine.input.reader import GLANCE_BYTES, Reader

OPENING_RECORDS = 100
OPENING_LETTERS = 100_000
_PLAIN = list(b"ACGTUNacgtun")


class Composition(NamedTuple):
    letters: int = 0
    plain: int = 0
    """ACGTUN."""
    protein_only: int = 0
    """Letters that no nucleotide has."""

    @classmethod
    def of(cls, residues: Bytes) -> "Composition":
        counts = np.zeros(256, np.int64)
        _count(residues, counts)
        counts[TERMINATOR] = 0
        return cls(int(counts.sum()), int(counts[_PLAIN].sum()), int(counts[BASE_SETS == 0].sum()))

    def plus(self, other: "Composition") -> "Composition":
        return Composition(*map(add, self, other))

    @property
    def looks_like_dna(self) -> bool:
        """However few the letters. Where all could be nucleotides, more may be ambiguous, as in a primer."""
        return self.plain >= (0.95 if self.protein_only else 0.75) * self.letters > 0


def opening_composition(files: Sequence[Input], limits: Limits, device: Device) -> Composition:
    """Of the first `OPENING_RECORDS` records, as far as `OPENING_LETTERS`."""
    seen, records, room = Composition(), OPENING_RECORDS, OPENING_LETTERS
    for file in files:
        with _opening(file, limits, device) as batches:
            while records > 0 and room > 0 and (batch := next(batches, None)):
                opening = batch.residues[: min(batch.offsets[min(records, len(batch))], room)]
                seen, records, room = seen.plus(Composition.of(opening)), records - len(batch), room - len(opening)
    return seen


def opening_lengths(file: Input, limits: Limits, device: Device) -> Ints:
    """Of the first few records."""
    with _opening(file, limits, device) as batches:
        return next((batch.lengths for batch in batches), np.empty(0, np.int64))


def _opening(file: Input, limits: Limits, device: Device) -> AbstractContextManager[Generator[Batch]]:
    return closing(iter(Reader(file, Alphabet.PROTEIN, limits, device, gaps=Gaps.DROP, chunk_bytes=GLANCE_BYTES)))


@compiled
def _count(residues: Bytes, counts: Ints) -> None:
    for letter in residues:
        counts[letter] += 1
