"""Records laid end to end as codes, so that one number says where any base is."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from workers.engine.arrays import Bytes, DeviceArray, Ints
from workers.engine.compare.kernels import MARGIN, WORD_BASES, Kernels
from workers.engine.compare.scoring import CODE_COMPLEMENTS, CODES, MASKING_CODES
from workers.engine.device import Device
from workers.engine.jit import compiled
from workers.engine.sequences.batch import Batch, all_names, join_offsets

DEVICE_BYTES_PER_BASE = 1.5
_TASK_BASES = 1 << 21


class Piece(NamedTuple):
    """A batch's records, encoded."""

    codes: Bytes
    offsets: Ints
    names: pa.StringArray

    @classmethod
    def of(cls, device: Device, batch: Batch, masks: bool) -> "Piece":
        codes, table = np.empty_like(batch.residues), MASKING_CODES if masks else CODES
        list(device.map(lambda part: _translate(table, batch.residues[part], codes[part]), _parts(len(codes))))
        return cls(codes, batch.offsets.copy(), all_names([batch]))


@dataclass(frozen=True)
class Genome:
    """Its strands are the records and, for queries, then their reverse complements from the last to the first."""

    names: pa.StringArray
    starts: Ints
    ends: Ints
    """Of each strand."""
    codes: Bytes
    device_codes: DeviceArray
    planes: DeviceArray

    @classmethod
    def join(cls, device: Device, pieces: list[Piece], *, both_strands: bool) -> "Genome":
        """Empties `pieces` as it goes, so that memory never holds the bases twice."""
        names = pa.concat_arrays([piece.names for piece in pieces])
        offsets = join_offsets([piece.offsets for piece in pieces]) + MARGIN
        starts, ends, middle = offsets[:-1], offsets[1:] - 1, int(offsets[-1])
        size = 2 * middle if both_strands else middle + MARGIN
        codes, end = np.zeros(-(-size // WORD_BASES) * WORD_BASES, np.uint8), middle
        while pieces:
            own = pieces.pop().codes
            codes[end - len(own) : end], end = own, end - len(own)
        if both_strands:
            forward, reverse = codes[:middle], codes[middle:size]
            list(device.map(lambda part: _mirror(forward, part.start, reverse[part]), _parts(middle)))
            starts, ends = np.append(starts, size - ends[::-1]), np.append(ends, size - starts[::-1])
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

    def locate(self, starts: Ints, ends: Ints) -> "Spans":
        strands = self.strands_at(starts)
        reverse = strands >= len(self.names)
        own_starts = np.where(reverse, self.ends[strands] - ends, starts - self.starts[strands])
        records = np.where(reverse, 2 * len(self.names) - 1 - strands, strands)
        return Spans(records, own_starts, own_starts + ends - starts, reverse)


class Spans(NamedTuple):
    """Stretches of records, measured on their forward strands."""

    records: Ints
    starts: Ints
    ends: Ints
    reverse: np.ndarray


def _parts(size: int) -> Iterator[slice]:
    return (slice(start, start + _TASK_BASES) for start in range(0, size, _TASK_BASES))


@compiled
def _translate(table: Bytes, letters: Bytes, codes: Bytes) -> None:
    for at in range(len(codes)):
        codes[at] = table[letters[at]]


@compiled
def _mirror(forward: Bytes, first: int, reverse: Bytes) -> None:
    last = len(forward) - 1 - first
    for at in range(len(reverse)):
        reverse[at] = CODE_COMPLEMENTS[forward[last - at]]
