"""Batches of samples to their matches, a bounded number at a time."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, groupby, pairwise, repeat
from operator import itemgetter
from typing import NamedTuple, TypeVar

import numpy as np

from workers.engine.algorithms import patterns
from workers.engine.algorithms.patterns.best import Contest, contests
from workers.engine.algorithms.patterns.hits import Hits, decode, leftmost_of_each
from workers.engine.algorithms.patterns.interface import Kernels, Stretch
from workers.engine.device import Device
from workers.engine.device.arrays import Ints
from workers.engine.input.batch import Batch
from workers.engine.input.reader import AnyBatch
from workers.engine.kinds.match.rows import Found
from workers.engine.kinds.match.signatures import Signatures
from workers.engine.kinds.match.spec import MatchParams

SPAN_LETTERS = 16 << 20
DEVICE_SPAN_LETTERS = 128 << 20
"""For a batch that a GPU has parsed, which needs no staging buffer."""
SPAN_HITS = 1 << 19
"""A span with more is cut up and scanned again, so that memory doesn't grow with the hits."""

_BYTES_PER_LETTER = 4

T = TypeVar("T")


class Span(NamedTuple):
    """The matches that start in `batch.residues[start:end]`."""

    batch: AnyBatch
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

    def scan(self, batches: Iterable[AnyBatch]) -> Iterator[Found]:
        """Matches in row order. `report=first` holds within each `Found`, not between them."""
        room = self.device.working_memory // (_BYTES_PER_LETTER * self.device.threads)

        def spans_of(batch: AnyBatch) -> list[Span]:
            most = SPAN_LETTERS if isinstance(batch, Batch) else DEVICE_SPAN_LETTERS
            size = max(min(most, room), self.signatures.index.longest)
            return Span(batch, 0, len(batch.residues)).split(-(-len(batch.residues) // size))

        spans = chain.from_iterable(map(spans_of, batches))
        if self.params.report == "best":
            return self._best(self._scan_spans(spans, lambda batch, hits: (batch, hits)))
        return self._scan_spans(spans, Found.in_batch)

    def _best(self, spans: Iterable[tuple[AnyBatch, Hits]]) -> Iterator[Found]:
        def of_each_batch() -> Iterator[tuple[AnyBatch, Contest]]:
            for _, group in groupby(spans, lambda span: span[0].first_record):
                batch, first = next(group)
                yield from zip(repeat(batch), contests(chain([first], map(itemgetter(1), group))))  # noqa: B031

        def decide(entry: tuple[AnyBatch, Contest]) -> Found | None:
            batch, contest = entry
            winners = contest.winners()
            return Found.in_batch(batch, winners) if len(winners.starts) else None

        return filter(None, self.device.map(decide, of_each_batch()))

    def _scan_spans(self, spans: Iterable[Span], finish: Callable[[AnyBatch, Hits], T]) -> Iterator[T]:
        for result in self.device.map(partial(self._scan_span, finish), spans):
            if isinstance(result, list):
                yield from self._scan_spans(result, finish)
            else:
                yield result

    def _scan_span(self, finish: Callable[[AnyBatch, Hits], T], span: Span) -> T | list[Span]:
        """What `finish` makes of the span's matches or, if they are too many, its pieces."""
        found, raw = self._find(span, SPAN_HITS)
        if found > SPAN_HITS and span.end - span.start > 1:
            return span.split(-(-3 * found // (2 * SPAN_HITS)))
        if not found:
            return []
        while found > len(raw):
            found, raw = self._find(span, found)
        hits = decode(raw, span.start, span.batch.offsets, self.signatures.lengths, self.signatures.strands)
        return finish(span.batch, leftmost_of_each(hits) if self.params.report == "first" else hits)

    def _find(self, span: Span, room: int) -> tuple[int, Ints]:
        batch, start, end = span
        device, index = self.device, self.signatures.index
        kernels: Kernels = device.kernels(patterns.__name__)
        residues, offsets = batch.residues[start : end + index.longest], batch.offsets
        if len(residues) < len(batch.residues):
            first, last = offsets.searchsorted([start, start + len(residues) - 1], side="right")
            offsets = (offsets[first - 1 : last + 1] - start).clip(0, len(residues))
        stretch = Stretch(*kernels.pack(device, residues), device.upload(offsets), len(residues), int(end - start))

        first_only = self.params.report == "first"
        pairs = (len(offsets) - 1) * index.pattern_count
        if first_only and pairs <= len(residues):
            leftmost = device.xp.full(pairs, len(residues), np.int64)
        else:
            leftmost = device.xp.empty(0, np.int64)
        return kernels.scan(device, index, stretch, first_only, leftmost, room)
