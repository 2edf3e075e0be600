"""Regular FASTQ parsed on a GPU, into batches that stay there. `fastq.cu` says what is regular."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from workers.engine.contract.job import Input, Limits
from workers.engine.device import Device
from workers.engine.device.arrays import Bytes, DeviceArray, Ints
from workers.engine.device.launch import WARP_LANES, CudaModule
from workers.engine.input.alphabets import Alphabet
from workers.engine.input.batch import TERMINATOR, Headers

RECORD_LINES = 4
_TILE_BYTES = 4096
_LANE_BYTES = 64
"""Of text, about what a thread copies. With a warp for each, a few long records would leave the card idle."""
_LEAST_RECORD_BYTES = 16
"""On average. Text with more line ends would need more memory for them than for itself."""
_IRREGULAR, _LOWEST_QUALITY, _HIGHEST_QUALITY, _TEXT_USED, _RESIDUES = range(5)
_BLANK_REPORT = np.array([0, ord("~"), ord("!"), 0, 0], np.uint32)

_MODULE = CudaModule(
    Path(__file__).with_name("fastq.cu"),
    TILE_BYTES=_TILE_BYTES,
    TERMINATOR=TERMINATOR,
    IRREGULAR=_IRREGULAR,
    LOWEST_QUALITY=_LOWEST_QUALITY,
    HIGHEST_QUALITY=_HIGHEST_QUALITY,
    TEXT_USED=_TEXT_USED,
    RESIDUES=_RESIDUES,
)


@dataclass(frozen=True)
class DeviceBatch:
    """A `Batch` on a GPU. Only what is asked for comes to the host."""

    device: Device
    text: DeviceArray
    line_starts: DeviceArray
    residues: DeviceArray
    device_offsets: DeviceArray
    qualities: DeviceArray | None
    quality_extremes: Bytes
    file: Input
    first_record: int

    def __len__(self) -> int:
        return len(self.device_offsets) - 1

    @property
    def bases(self) -> int:
        return len(self.residues) - len(self)

    @cached_property
    def offsets(self) -> Ints:
        return self.device.download(self.device_offsets)

    @property
    def lengths(self) -> Ints:
        return np.diff(self.offsets) - 1

    def slice(self, start: int, end: int) -> "DeviceBatch":
        """Any thread may use it at once. `quality_extremes` stay those of the whole."""
        offsets = self.device_offsets[start : end + 1]
        from_zero = offsets - offsets[:1]
        first, last = self.device.download(offsets[:: end - start].copy()).tolist()
        return replace(
            self,
            line_starts=self.line_starts[RECORD_LINES * start : RECORD_LINES * end + 1],
            residues=self.residues[first:last],
            device_offsets=from_zero,
            qualities=None if self.qualities is None else self.qualities[first:last],
            first_record=self.first_record + start,
        )

    def headers_of(self, records: Ints) -> Headers:
        device = self.device
        lines = device.upload(RECORD_LINES * records + np.arange(2)[:, None])
        marks, ends = device.download(self.line_starts.take(lines)).astype(np.int64)
        offsets = np.append(0, (ends - marks - len("@\n")).cumsum())
        text = device.xp.empty(int(offsets[-1]), np.uint8)
        spans = {"starts": device.upload(marks + 1), "offsets": device.upload(offsets), "count": len(records)}
        _MODULE.launch("gather", len(records) * WARP_LANES, text=self.text, **spans, out=text)
        return Headers(device.download(text), offsets)

    def quality_sums(self, starts: Ints, ends: Ints) -> Ints:
        sums = self.device.xp.empty(len(starts), np.int64)
        spans = {"starts": self.device.upload(starts), "ends": self.device.upload(ends), "count": len(starts)}
        _MODULE.launch("add_up", len(starts) * WARP_LANES, values=self.qualities, **spans, sums=sums)
        return self.device.download(sums)


@dataclass(frozen=True)
class DeviceParser:
    file: Input
    device: Device
    alphabet: Alphabet
    keep_qualities: bool
    limits: Limits

    def parse(self, rest: DeviceArray, piece: DeviceArray, first_record: int) -> tuple[DeviceBatch | None, DeviceArray]:
        """The whole records in `rest` and then `piece`, and what is left. No batch, unless all are regular."""
        device, xp, size = self.device, self.device.xp, len(rest) + len(piece)
        text = xp.empty(-(-size // _TILE_BYTES) * _TILE_BYTES, np.uint8)
        text[len(rest) : size], text[size:] = piece, 0
        if len(rest):
            text[: len(rest)] = rest
        line_starts = self._line_starts(text)
        if not (count := (len(line_starts) - 1) // RECORD_LINES):
            return None, text[:size]

        sizes = xp.empty(count + 1, np.int64)
        _MODULE.launch("measure", count, line_starts=line_starts, record_count=count, sizes=sizes)
        offsets, report = sizes.cumsum(), device.upload(_BLANK_REPORT)
        residues = xp.empty(size // 2, np.uint8)  # as much again is qualities
        qualities = xp.empty(len(residues) if self.keep_qualities else 0, np.uint8)
        lane_bits = max(size // (count * _LANE_BYTES), WARP_LANES - 1).bit_length()
        _MODULE.launch(
            "copy_records",
            count << lane_bits,
            text=text,
            line_starts=line_starts,
            offsets=offsets,
            record_count=count,
            lane_bits=lane_bits,
            letters=sum(1 << letter % 32 for letter in self.alphabet.letters),
            max_header=min(self.limits.max_header_bytes, size),
            max_letters=min(self.limits.max_record_bases, size),
            residues=residues,
            room=len(residues),
            keep_qualities=self.keep_qualities,
            qualities=qualities,
            report=report,
        )
        report = device.download(report)
        extremes = report[[_LOWEST_QUALITY, _HIGHEST_QUALITY]].astype(np.uint8)
        if report[_IRREGULAR] or (extremes < ord("!")).any() or (extremes > ord("~")).any():
            return None, text[:size]
        used = int(report[_RESIDUES])
        kept, seen = qualities[:used] if self.keep_qualities else None, extremes if used > count else extremes[:0]
        batch = DeviceBatch(device, text, line_starts, residues[:used], offsets, kept, seen, self.file, first_record)
        return batch, text[int(report[_TEXT_USED]) : size]

    def _line_starts(self, text: DeviceArray) -> DeviceArray:
        xp, tiles = self.device.xp, len(text) // _TILE_BYTES
        tile_lines = xp.empty(tiles, np.int64)
        _MODULE.launch("count_lines", tiles * WARP_LANES, text=text, tile_count=tiles, tile_lines=tile_lines)
        through = tile_lines.cumsum()
        lines = int(self.device.download(through[-1:])[0])
        if lines * _LEAST_RECORD_BYTES > len(text) * RECORD_LINES:
            return xp.zeros(1, np.uint32)
        starts = xp.empty(lines + 1, np.uint32)
        _MODULE.launch(
            "list_lines", tiles * WARP_LANES, text=text, tile_count=tiles, lines_through=through, line_starts=starts
        )
        return starts
