"""Batches to their hits, a bounded number at a time."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, groupby, pairwise, repeat
from operator import itemgetter
from typing import Literal, NamedTuple, TypeVar

from workers.engine.algorithms import patterns
from workers.engine.algorithms.patterns.best import Contest, contests
from workers.engine.algorithms.patterns.hits import Hits, leftmost_of_each
from workers.engine.algorithms.patterns.interface import Kernels, Search, Stretch
from workers.engine.device import Device
from workers.engine.device.arrays import Ints
from workers.engine.input.batch import Batch
from workers.engine.input.reader import AnyBatch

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
    search: Search
    keep: Literal["all", "first", "best"]
    """`first` is for each record and query, and holds within a span, not between spans."""

    def scan(self, batches: Iterable[AnyBatch], finish: Callable[[AnyBatch, Hits], T]) -> Iterator[T]:
        """What `finish` makes, on the device's threads, of each span that has hits. The spans come in order."""
        room = self.device.working_memory // (_BYTES_PER_LETTER * self.device.threads)

        def spans_of(batch: AnyBatch) -> list[Span]:
            most = SPAN_LETTERS if isinstance(batch, Batch) else DEVICE_SPAN_LETTERS
            size = max(min(most, room), self.search.longest)
            return Span(batch, 0, len(batch.residues)).split(-(-len(batch.residues) // size))

        spans = chain.from_iterable(map(spans_of, batches))
        if self.keep == "best":
            return self._best(self._scan_spans(spans, lambda batch, hits: (batch, hits)), finish)
        return self._scan_spans(spans, finish)

    def _best(self, spans: Iterable[tuple[AnyBatch, Hits]], finish: Callable[[AnyBatch, Hits], T]) -> Iterator[T]:
        def of_each_batch() -> Iterator[tuple[AnyBatch, Contest]]:
            for _, group in groupby(spans, lambda span: span[0].first_record):
                batch, first = next(group)
                yield from zip(repeat(batch), contests(chain([first], map(itemgetter(1), group))))  # noqa: B031

        def decide(entry: tuple[AnyBatch, Contest]) -> list[T]:
            batch, contest = entry
            winners = contest.winners()
            return [finish(batch, winners)] if len(winners.starts) else []

        return chain.from_iterable(self.device.map(decide, of_each_batch()))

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
        hits = self.search.decode(raw, span.start, span.batch.offsets)
        return finish(span.batch, leftmost_of_each(hits) if self.keep == "first" else hits)

    def _find(self, span: Span, room: int) -> tuple[int, Ints]:
        batch, start, end = span
        device = self.device
        kernels: Kernels = device.kernels(patterns.__name__)
        residues, offsets = batch.residues[start : end + self.search.longest], batch.offsets
        if len(residues) < len(batch.residues):
            first, last = offsets.searchsorted([start, start + len(residues) - 1], side="right")
            offsets = (offsets[first - 1 : last + 1] - start).clip(0, len(residues))
        stretch = Stretch(*kernels.pack(device, residues), device.upload(offsets), len(residues), int(end - start))
        return self.search.find(device, stretch, self.keep == "first", room)
