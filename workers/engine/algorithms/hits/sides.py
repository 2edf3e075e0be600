"""Records as coded sequences on the device, and the way back from a place in one to a place in its record."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from workers.engine.algorithms.dp.aligner import Aligner, Spans
from workers.engine.algorithms.frames.interface import Reading, read_frames
from workers.engine.algorithms.hits.interface import Sequences
from workers.engine.contract.errors import InputError
from workers.engine.device.arrays import Ints
from workers.engine.input.batch import join_offsets
from workers.engine.input.reader import AnyBatch

MAX_RECORD_LETTERS = 10**9
"""So that all its frames have fewer than 2**31 codes."""


class Places(NamedTuple):
    records: Ints
    starts: Ints
    ends: Ints
    """In the record's own letters, on its forward strand."""
    frames: Ints
    """As BLAST numbers them: from 1, and negative on the reverse strand."""


@dataclass(frozen=True)
class Side:
    sequences: Sequences
    spans: Spans
    """The same, with offsets and lengths on the host."""
    lengths: Ints
    """Of the records."""
    unit: int = 1
    """A record's letters to each code."""
    frames: int = 1
    """Sequences to each record."""

    @classmethod
    def of(cls, encoder: Aligner, reading: Reading | None, batches: Sequence[AnyBatch]) -> Self:
        device, records = encoder.device, join_offsets([batch.offsets for batch in batches])
        lengths, pieces = np.diff(records) - 1, [batch.residues for batch in batches]
        if lengths.max() > MAX_RECORD_LETTERS:
            raise InputError(f"a record has {lengths.max():,} letters: cut it into parts of {MAX_RECORD_LETTERS:,}")
        if not reading:
            codes = encoder.encode(pieces)
            return cls(Sequences(codes, device.upload(records)), Spans(codes, records[:-1], lengths), lengths)
        letters = device.xp.concatenate([device.upload(piece) for piece in pieces])
        sequences = Sequences(*read_frames(device, reading, letters, device.upload(records)))
        offsets = device.download(sequences.offsets)
        sizes = offsets[1:] - offsets[:-1]
        sizes -= 1
        return cls(sequences, Spans(sequences.codes, offsets[:-1], sizes), lengths, reading.unit, 2 * reading.unit)

    def __len__(self) -> int:
        return len(self.lengths)

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in (*self.sequences, *self.spans[1:], self.lengths))

    @property
    def is_translated(self) -> bool:
        return self.unit > 1

    def parts(self, sequences: Ints, starts: Ints, ends: Ints) -> Spans:
        return Spans(self.spans.codes, self.spans.offsets[sequences] + starts, ends - starts)

    def places(self, sequences: Ints, starts: Ints, ends: Ints) -> Places:
        if self.frames == 1:
            return Places(sequences, starts, ends, np.ones_like(sequences))
        records = sequences // self.frames
        frames = sequences - records * self.frames
        is_reverse, lengths = frames >= self.unit, self.lengths[records]
        phases = frames - is_reverse * self.unit
        starts, ends = starts * self.unit + phases, ends * self.unit + phases
        return Places(
            records,
            np.where(is_reverse, lengths - ends, starts),
            np.where(is_reverse, lengths - starts, ends),
            np.where(is_reverse, -1 - phases, 1 + phases),
        )
