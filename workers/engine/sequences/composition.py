"""DNA or protein, judged by a role's first records."""

from collections.abc import Sequence
from contextlib import closing
from typing import NamedTuple

import numpy as np

from workers.engine.device import Device
from workers.engine.job import Input, Limits
from workers.engine.sequences.alphabets import BASE_SETS, Alphabet
from workers.engine.sequences.batch import TERMINATOR
from workers.engine.sequences.reader import Reader

OPENING_RECORDS = 100
OPENING_LETTERS = 100_000
_CHUNK_BYTES = 64 << 10
_PLAIN = list(b"ACGTUNacgtun")


class Composition(NamedTuple):
    letters: int
    plain: int
    """ACGTUN."""
    protein_only: int
    """Letters that no nucleotide has."""

    @property
    def looks_like_dna(self) -> bool:
        return self.letters >= 100 and self.plain >= 0.95 * self.letters


def opening_composition(files: Sequence[Input], limits: Limits, device: Device) -> Composition:
    """Of the first `OPENING_RECORDS` records, as far as `OPENING_LETTERS`."""
    counts, records = np.zeros(256, np.int64), OPENING_RECORDS
    for file in files:
        with closing(iter(Reader(file, Alphabet.PROTEIN, limits, device, chunk_bytes=_CHUNK_BYTES))) as batches:
            while records > 0 and counts.sum() < OPENING_LETTERS and (batch := next(batches, None)):
                opening = batch.residues[: batch.offsets[min(records, len(batch))]]
                counts += np.bincount(opening[: OPENING_LETTERS - counts.sum()], minlength=len(counts))
                records -= len(batch)
    counts[TERMINATOR] = 0
    return Composition(int(counts.sum()), int(counts[_PLAIN].sum()), int(counts[BASE_SETS == 0].sum()))
