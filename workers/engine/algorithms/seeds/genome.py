"""Records laid end to end as codes, so that one number says where any base is."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numba import uint64
from numpy.typing import NDArray

from workers.engine.algorithms.seeds.interface import MARGIN, Kernels
from workers.engine.algorithms.seeds.scoring import CODE_COMPLEMENTS, CODES, MASKING_CODES
from workers.engine.device import Device
from workers.engine.device.arrays import Bytes, DeviceArray, Ints
from workers.engine.device.jit import compiled
from workers.engine.input.batch import Batch, Headers

DEVICE_BYTES_PER_CODE = 1.5
BIN_BASES = 64
"""Each strand starts at a multiple of this, so no result depends on the records before it."""
_TASK_CODES = 1 << 21


def codes_taken(lengths: Ints) -> Ints:
    """By each record, with the empty ones after it."""
    return (lengths // BIN_BASES + 1) * BIN_BASES


def _starts(lengths: Ints) -> Ints:
    sizes = codes_taken(lengths)
    starts: Ints = sizes.cumsum() - sizes
    return starts


class Piece(NamedTuple):
    """A batch's records, encoded."""

    codes: Bytes
    lengths: Ints
    headers: Headers

    @classmethod
    def of(cls, device: Device, batch: Batch, masks: bool) -> "Piece":
        codes, lengths = np.zeros(codes_taken(batch.lengths).sum(), np.uint8), batch.lengths
        _lay_out(device, MASKING_CODES if masks else CODES, batch.residues, batch.offsets[:-1], 1, lengths, codes)
        return cls(codes, lengths, Headers.join([batch]))


class Spans(NamedTuple):
    """Stretches of records, measured on their forward strands."""

    records: Ints
    starts: Ints
    ends: Ints
    reverse: NDArray[np.bool_]


@dataclass(frozen=True)
class Genome:
    """Its strands are the records and, for queries, then their reverse complements."""

    names: pa.StringArray
    starts: Ints
    ends: Ints
    """Of each strand."""
    codes: Bytes
    device_codes: DeviceArray
    planes: DeviceArray

    @classmethod
    def join(cls, device: Device, pieces: list[Piece], *, strands: int) -> "Genome":
        """Empties `pieces` as it goes, so that memory never holds the bases twice."""
        names = pa.concat_arrays([piece.headers.names() for piece in pieces])
        lengths, size = np.concatenate([piece.lengths for piece in pieces]), sum(len(piece.codes) for piece in pieces)
        codes, end = np.zeros(strands * size + 2 * MARGIN, np.uint8), MARGIN + size
        while pieces:
            own = pieces.pop().codes
            codes[end - len(own) : end], end = own, end - len(own)
        starts = MARGIN + _starts(np.tile(lengths, strands))
        ends = starts + np.tile(lengths, strands)
        if strands == 2:
            _lay_out(device, CODE_COMPLEMENTS, codes, ends[: len(names)] - 1, -1, lengths, codes[MARGIN + size :])
        return cls.load(device, names, starts, ends, codes)

    @classmethod
    def load(cls, device: Device, names: pa.StringArray, starts: Ints, ends: Ints, codes: Bytes) -> "Genome":
        kernels: Kernels = device.kernels(__package__)
        device_codes = device.upload(codes)
        return cls(names, starts, ends, codes, device_codes, kernels.pack(device, device_codes))

    @property
    def lengths(self) -> Ints:
        """Of the records."""
        return (self.ends - self.starts)[: len(self.names)]

    @property
    def nbytes(self) -> int:
        return int(self.codes.nbytes + self.planes.nbytes)

    def strands_at(self, positions: Ints) -> Ints:
        return self.starts.searchsorted(positions, "right") - 1

    def locate(self, starts: Ints, ends: Ints) -> Spans:
        strands = self.strands_at(starts)
        reverse = strands >= len(self.names)
        own_starts = np.where(reverse, self.ends[strands] - ends, starts - self.starts[strands])
        return Spans(strands % len(self.names), own_starts, own_starts + ends - starts, reverse)


def _lay_out(device: Device, table: Bytes, source: Bytes, firsts: Ints, step: int, lengths: Ints, codes: Bytes) -> None:
    """Translate records that go from `firsts` in `source` by `step`, each to its place in `codes`."""
    starts = _starts(lengths)

    def translate(start: int) -> None:
        own = slice(starts.searchsorted(start, "right") - 1, starts.searchsorted(start + _TASK_CODES))
        _translate(table, source, firsts[own], step, lengths[own], starts[own] - start, codes[start:][:_TASK_CODES])

    list(device.map(translate, range(0, len(codes), _TASK_CODES)))


@compiled
def _translate(table: Bytes, source: Bytes, firsts: Ints, step: int, lengths: Ints, starts: Ints, codes: Bytes) -> None:
    for record in range(len(starts)):
        first, start = firsts[record], starts[record]
        for at in range(max(-start, 0), min(lengths[record], len(codes) - start)):
            codes[uint64(start + at)] = table[source[uint64(first + step * at)]]
