"""Records laid end to end as codes, so that one number says where any base is."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numba import uint64
from numpy.typing import NDArray

from workers.engine.algorithms.seeds.interface import MARGIN, Kernels
from workers.engine.algorithms.seeds.scoring import CODES, MASKED, MASKING_CODES, complement
from workers.engine.device import Device
from workers.engine.device.arrays import Bytes, DeviceArray, Ints
from workers.engine.device.jit import compiled, inlined
from workers.engine.device.simd import LANES, any_above, load, look_up, splat, store
from workers.engine.input.batch import Batch, Headers, split_names

DEVICE_BYTES_PER_CODE = 1.5
BIN_BASES = 64
"""Each strand starts at a multiple of this, so no result depends on the records before it."""
_TASK_CODES = 1 << 21
_UPLOAD_CODES = 1 << 23
_ENCODED, _MASKING, _COPIED, _REVERSED = range(4)
"""Ways to lay out a record: the first two from letters, and the others from codes."""
_TABLES = np.stack([CODES, MASKING_CODES])
_BEFORE_A, _Z = b"@Z"
_UPPER_CASE_BASES = np.isin(np.arange(256), list(b"ACGTU"))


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
    masked: int

    @classmethod
    def of(cls, device: Device, batch: Batch, masks: bool) -> "Piece":
        """With `masks`, lower case is a mask in each record that also has upper case."""
        lengths, ways = batch.lengths, np.full(len(batch), _ENCODED, np.uint8)
        if masks:
            _choose_masking(batch.residues, batch.offsets, ways)
        codes = np.empty(codes_taken(lengths).sum(), np.uint8)
        masked = _lay_out(device, ways, batch.residues, batch.offsets[:-1], lengths, codes)
        return cls(codes, lengths, Headers.join([batch]), masked)


class Spans(NamedTuple):
    """Stretches of records, measured on their forward strands."""

    records: Ints
    starts: Ints
    ends: Ints
    reverse: NDArray[np.bool_]


@dataclass(frozen=True)
class Strands:
    """A genome on the host: its records in order and, for queries, their reverse complements in order."""

    names: pa.StringArray
    starts: Ints
    ends: Ints
    is_reverse: NDArray[np.bool_]
    """Of each strand."""
    codes: Bytes

    @cached_property
    def records(self) -> Ints:
        """Of the strands."""
        return np.where(self.is_reverse, self.is_reverse.cumsum(), (~self.is_reverse).cumsum()) - 1

    @cached_property
    def origins(self) -> Ints:
        """Where each record's forward strand starts."""
        return self.starts[~self.is_reverse]

    @cached_property
    def lengths(self) -> Ints:
        """Of the records."""
        return self.ends[~self.is_reverse] - self.origins

    @cached_property
    def mirrors(self) -> Ints:
        """Of each strand. Its span from a to b is the other strand's from `mirror - b` to `mirror - a`."""
        mirrors: Ints = (self.origins + self.ends[self.is_reverse])[self.records]
        return mirrors

    def strands_at(self, positions: Ints) -> Ints:
        return self.starts.searchsorted(positions, "right") - 1

    def records_at(self, positions: Ints) -> Ints:
        return self.records[self.strands_at(positions)]

    def forward(self, starts: Ints, ends: Ints) -> tuple[Ints, Ints]:
        """The same spans, on forward strands."""
        spans = self.locate(starts, ends)
        return spans.starts + self.origins[spans.records], spans.ends + self.origins[spans.records]

    def locate(self, starts: Ints, ends: Ints) -> Spans:
        strands = self.strands_at(starts)
        reverse = self.is_reverse[strands]
        own_starts = np.where(reverse, self.ends[strands] - ends, starts - self.starts[strands])
        return Spans(self.records[strands], own_starts, own_starts + ends - starts, reverse)


@dataclass(frozen=True)
class Genome(Strands):
    """With its bases on the device too."""

    device_codes: DeviceArray
    planes: DeviceArray

    @classmethod
    def join(cls, device: Device, pieces: list[Piece], *, strands: int) -> "Genome":
        """Empties `pieces` as it goes, so that memory never holds the bases twice."""
        names = split_names(b"".join(piece.headers.name_lines() for piece in pieces))
        lengths = np.concatenate([piece.lengths for piece in pieces])
        codes = _empty_codes(lengths, strands)

        def copies() -> Iterator[tuple[Bytes, Bytes]]:
            end = MARGIN + sum(len(piece.codes) for piece in pieces)
            while pieces:
                end -= len(own := pieces.pop().codes)
                if len(own) < _TASK_CODES:
                    codes[end:][: len(own)] = own
                else:
                    yield codes[end:][: len(own)], own

        list(device.map(lambda pair: np.copyto(*pair), copies()))
        return cls._complete(device, names, lengths, codes, strands)

    @classmethod
    def excerpt(cls, device: Device, whole: Strands, starts: Ints, ends: Ints) -> "Genome":
        """A query with a record for each of these spans."""
        codes = _empty_codes(ends - starts, 2)
        _lay_out(device, _COPIED, whole.codes, starts, ends - starts, codes[MARGIN:])
        return cls._complete(device, pa.nulls(len(starts), pa.string()), ends - starts, codes, 2)

    @classmethod
    def _complete(cls, device: Device, names: pa.StringArray, lengths: Ints, codes: Bytes, strands: int) -> "Genome":
        """`codes` has the forward strands."""
        starts = MARGIN + _starts(np.tile(lengths, strands))
        ends = starts + np.tile(lengths, strands)
        if strands == 2:
            lasts, reverse = ends[: len(names)] - 1, codes[len(codes) // 2 :]
            _lay_out(device, _REVERSED, codes, lasts, lengths, reverse)
        return cls.load(device, names, starts, ends, codes)

    @classmethod
    def load(cls, device: Device, names: pa.StringArray, starts: Ints, ends: Ints, codes: Bytes) -> "Genome":
        kernels: Kernels = device.kernels(__package__)
        device_codes, is_reverse = _upload(device, codes), np.arange(len(starts)) >= len(names)
        return cls(names, starts, ends, is_reverse, codes, device_codes, kernels.pack(device, device_codes))

    @property
    def nbytes(self) -> int:
        return int(self.codes.nbytes + self.planes.nbytes)


def _empty_codes(lengths: Ints, strands: int) -> Bytes:
    """Only the margins are set."""
    codes = np.empty(strands * int(codes_taken(lengths).sum()) + 2 * MARGIN, np.uint8)
    codes[:MARGIN] = codes[-MARGIN:] = 0
    return codes


def _upload(device: Device, codes: Bytes) -> DeviceArray:
    """On all threads, through their pinned buffers: one copy from pageable memory is several times as slow."""
    if device.backend == "cpu" or len(codes) < 4 * _UPLOAD_CODES:
        return device.upload(codes)
    copy = device.xp.empty(len(codes), np.uint8)

    def send(start: int) -> None:
        device.upload_into(codes[start : start + _UPLOAD_CODES], copy[start : start + _UPLOAD_CODES])

    list(device.map(send, range(0, len(codes), _UPLOAD_CODES)))
    return copy


def _lay_out(device: Device, ways: Bytes | int, source: Bytes, firsts: Ints, lengths: Ints, codes: Bytes) -> int:
    """Bring records from their `firsts` in `source` to their places in `codes`, each with the empty codes after it.

    Returns how many are masked.
    """
    starts, chosen = _starts(lengths), np.full(len(lengths), ways, np.uint8)
    size, task = int(codes_taken(lengths).sum()), max(_TASK_CODES, len(codes) // (4 * device.threads))

    def translate(start: int) -> int:
        own = slice(starts.searchsorted(start, "right") - 1, starts.searchsorted(start + task))
        return _translate(chosen[own], source, firsts[own], lengths[own], starts[own] - start, codes[start:][:task])

    return sum(device.map(translate, range(0, size, task)))


@compiled
def _translate(ways: Bytes, source: Bytes, firsts: Ints, lengths: Ints, starts: Ints, codes: Bytes) -> int:
    masked = 0
    for record in range(len(starts)):
        first, start = firsts[record], starts[record]
        low, high = max(-start, 0), min(lengths[record], len(codes) - start)
        codes[max(start + lengths[record], 0) : start + (lengths[record] // BIN_BASES + 1) * BIN_BASES] = 0
        if ways[record] == _REVERSED:
            for at in range(low, high):
                codes[uint64(start + at)] = complement(source[uint64(first - at)])
        elif ways[record] == _COPIED:
            for at in range(low, high):
                codes[uint64(start + at)] = source[uint64(first + at)]
        elif low < high:
            masked += _encode(_TABLES[ways[record]], source[first + low : first + high], codes[start + low :])
    return masked


@inlined
def _encode(table: Bytes, letters: Bytes, codes: Bytes) -> int:
    """Returns how many are masked. The capitals' codes fit in a vector, so a block of those takes one shuffle."""
    masked, capitals = 0, load(table, _BEFORE_A)
    for block in range(0, len(letters), LANES):
        if block + LANES <= len(letters) and not any_above(load(letters, block), splat(letters, _Z)):
            store(codes, block, look_up(capitals, load(letters, block) & splat(letters, LANES - 1)))
            continue
        for at in range(block, min(block + LANES, len(letters))):
            codes[uint64(at)] = code = table[letters[uint64(at)]]
            masked += code & MASKED
    return masked // MASKED


@compiled
def _choose_masking(letters: Bytes, offsets: Ints, ways: Bytes) -> None:
    for record in range(len(ways)):
        for at in range(offsets[record], offsets[record + 1]):
            if _UPPER_CASE_BASES[letters[at]]:
                ways[record] = _MASKING
                break
