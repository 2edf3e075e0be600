"""Batches of samples to their matches, a bounded number at a time."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from workers.engine.arrays import Ints
from workers.engine.device import Device
from workers.engine.match import hits as rules
from workers.engine.match.hits import Hits
from workers.engine.match.kernels import Kernels, Stretch
from workers.engine.match.rows import Found
from workers.engine.match.signatures import Signatures
from workers.engine.match.spec import MatchParams
from workers.engine.sequences.batch import Batch

SPAN_LETTERS = 16 << 20
SPAN_HITS = 1 << 19
"""A span with more is cut up and scanned again, so that memory doesn't grow with the hits."""

_BYTES_PER_LETTER = 4


class Span(NamedTuple):
    """The matches that start in `batch.residues[start:end]`."""

    batch: Batch
    start: int
    end: int

    def split(self, pieces: int) -> list["Span"]:
        cuts = (self.start + (self.end - self.start) * i // pieces for i in range(pieces + 1))
        return [Span(self.batch, start, end) for start, end in pairwise(cuts) if start < end]


@dataclass(frozen=True)
class Scanner:
    device: Device
    signatures: Signatures
    params: MatchParams

    def scan(self, batches: Iterable[Batch]) -> Iterator[Found]:
        """Matches in row order. `report=first` holds within each `Found`, not between them."""
        room = self.device.working_memory // (_BYTES_PER_LETTER * self.device.threads)
        size = max(min(SPAN_LETTERS, room), self.signatures.index.longest)
        whole = (Span(batch, 0, len(batch.residues)) for batch in batches)
        return self._scan_spans(piece for span in whole for piece in span.split(-(-span.end // size)))

    def _scan_spans(self, spans: Iterable[Span]) -> Iterator[Found]:
        for result in self.device.map(self._scan_span, spans):
            if isinstance(result, Found):
                yield result
            else:
                yield from self._scan_spans(result)

    def _scan_span(self, span: Span) -> Found | list[Span]:
        """The span's matches or, if they are too many, its pieces."""
        batch, start, end = span
        found, raw = self._find(batch, start, end, start, SPAN_HITS)
        if found > SPAN_HITS and end - start > 1:
            return span.split(-(-3 * found // (2 * SPAN_HITS)))
        if not found:
            return []
        hits = self._decode(batch, start, raw) if found == len(raw) else self._all_hits(batch, start, end, start)
        if self.params.report == "first":
            hits = rules.first(hits)
        elif self.params.report == "best":
            if end - start < len(batch.residues):  # those that overlap these may start in other spans
                hits = self._all_hits(batch, max(start - self.signatures.index.longest, 0), hits.ends.max(), start)
            hits = rules.best(hits)
            hits = hits.take(slice(*hits.starts.searchsorted([start, end])))
            if not len(hits.starts):
                return []
        return Found.in_batch(batch, hits)

    def _all_hits(self, batch: Batch, start: int, end: int, ends_above: int) -> Hits:
        found, raw = self._find(batch, start, end, ends_above, SPAN_HITS)
        while found > len(raw):
            found, raw = self._find(batch, start, end, ends_above, found)
        return self._decode(batch, start, raw)

    def _decode(self, batch: Batch, origin: int, raw: Ints) -> Hits:
        return rules.decode(raw, origin, batch.offsets, self.signatures.lengths, self.signatures.strands)

    def _find(self, batch: Batch, start: int, end: int, ends_above: int, room: int) -> tuple[int, Ints]:
        device, index = self.device, self.signatures.index
        kernels: Kernels = device.kernels(__package__)
        residues, offsets = batch.residues[start : end + index.longest], batch.offsets
        if len(residues) < len(batch.residues):
            first, last = offsets.searchsorted([start, start + len(residues) - 1], side="right")
            offsets = (offsets[first - 1 : last + 1] - start).clip(0, len(residues))
        bounds = len(residues), int(end - start), ends_above - start
        stretch = Stretch(*kernels.pack(device, residues), device.upload(offsets), *bounds)

        first_only = self.params.report == "first"
        pairs = (len(offsets) - 1) * index.pattern_count
        if first_only and pairs <= len(residues):
            leftmost = device.xp.full(pairs, len(residues), np.int64)
        else:
            leftmost = device.xp.empty(0, np.int64)
        return kernels.scan(device, index, stretch, first_only, leftmost, room)
