"""Batches to their hits, a bounded number at a time."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, groupby, pairwise, repeat
from operator import itemgetter
from typing import Literal, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from workers.engine.algorithms import patterns
from workers.engine.algorithms.patterns.best import Contest, contests
from workers.engine.algorithms.patterns.circles import Text, Unrolled
from workers.engine.algorithms.patterns.hits import Hits, leftmost_of_each
from workers.engine.algorithms.patterns.interface import Kernels, Search, Stretch
from workers.engine.device import Device
from workers.engine.device.arrays import Ints
from workers.engine.input.batch import Batch

SPAN_LETTERS = 16 << 20
DEVICE_SPAN_LETTERS = 128 << 20
"""For a batch that a GPU has parsed, which needs no staging buffer."""
SPAN_HITS = 1 << 19
"""A span with more is cut up and scanned again, so that memory doesn't grow with the hits."""

_BYTES_PER_LETTER = 4

T = TypeVar("T")


class Span(NamedTuple):
    """The hits that start in `text.batch.residues[start:end]`."""

    text: Text
    start: int
    end: int

    def split(self, pieces: int) -> list["Span"]:
        cuts = (self.start + (self.end - self.start) * i // pieces for i in range(pieces + 1))
        return [Span(self.text, start, end) for start, end in pairwise(cuts) if start < end]


@dataclass(frozen=True)
class Scanner:
    device: Device
    search: Search
    keep: Literal["all", "first", "best"]
    """`first` is for each record and query, and holds within a span, not between spans."""

    def unroll(self, batch: Batch, circular: NDArray[np.bool_], pairs_within: int = 0) -> Text:
        """With margins that hold all that bears on a circle's own hits."""
        reach = self.search.reach
        around = reach.context + reach.longest * (self.keep == "best")
        return Unrolled.of(batch, circular, around, pairs_within + around + reach.longest, reach)

    def scan(self, texts: Iterable[Text], finish: Callable[[Text, Hits], T]) -> Iterator[T]:
        """What `finish` makes, on the device's threads, of each span that has hits, in order.

        Unless only the first are kept, they include those in a circle's margins.
        """
        device, reach = self.device, self.search.reach
        room = min(device.working_memory // (_BYTES_PER_LETTER * device.threads), self.search.span_letters(device))

        def spans_of(text: Text) -> list[Span]:
            most = SPAN_LETTERS if isinstance(text.batch, Batch) else DEVICE_SPAN_LETTERS
            size, letters = max(min(most, room), reach.longest + 2 * reach.context), len(text.batch.residues)
            return Span(text, 0, letters).split(-(-letters // size))

        spans = chain.from_iterable(map(spans_of, texts))
        if self.keep == "best":
            return self._best(self._scan_spans(spans, lambda text, hits: (text, hits)), finish)
        return self._scan_spans(spans, finish)

    def _best(self, spans: Iterable[tuple[Text, Hits]], finish: Callable[[Text, Hits], T]) -> Iterator[T]:
        def of_each_batch() -> Iterator[tuple[Text, Contest]]:
            for _, group in groupby(spans, lambda span: span[0].batch.first_record):
                text, first = next(group)
                yield from zip(repeat(text), contests(chain([first], map(itemgetter(1), group))))  # noqa: B031

        def decide(entry: tuple[Text, Contest]) -> list[T]:
            text, contest = entry
            winners = contest.winners()
            return [finish(text, winners)] if len(winners.starts) else []

        return chain.from_iterable(self.device.map(decide, of_each_batch()))

    def _scan_spans(self, spans: Iterable[Span], finish: Callable[[Text, Hits], T]) -> Iterator[T]:
        for result in self.device.map(partial(self._scan_span, finish), spans):
            if isinstance(result, list):
                yield from self._scan_spans(result, finish)
            else:
                yield result

    def _scan_span(self, finish: Callable[[Text, Hits], T], span: Span) -> T | list[Span]:
        """What `finish` makes of the span's hits or, if they are too many, its pieces."""
        text, start, end = span
        reach = self.search.reach
        wider = Span(text, max(start - reach.context, 0), min(end + reach.context, len(text.batch.residues)))
        found, raw = self._find(wider, SPAN_HITS)
        if found > SPAN_HITS and (most_pieces := (end - start) // (reach.context + 1)) > 1:
            return span.split(min(-(-3 * found // (2 * SPAN_HITS)), most_pieces))
        if not found:
            return []
        while found > len(raw):
            found, raw = self._find(wider, found)
        hits = self.search.decode(raw, wider.start, text.batch.offsets)
        hits = text.fitting(hits.take(slice(*hits.starts.searchsorted([start, end]))), reach)
        if self.keep == "first":
            hits = leftmost_of_each(text.own(hits))
        return finish(text, hits) if len(hits.starts) else []

    def _find(self, span: Span, room: int) -> tuple[int, Ints]:
        device, batch, start, end = self.device, span.text.batch, span.start, span.end
        kernels: Kernels = device.kernels(patterns.__name__)
        residues, offsets = batch.residues[start : end + self.search.reach.longest], batch.offsets
        if len(residues) < len(batch.residues):
            first, last = offsets.searchsorted([start, start + len(residues) - 1], side="right")
            offsets = (offsets[first - 1 : last + 1] - start).clip(0, len(residues))
        stretch = Stretch(*kernels.pack(device, residues), device.upload(offsets), len(residues), int(end - start))
        # A circle's first hit need not be the leftmost, if a margin comes before it.
        first_only = self.keep == "first" and not (isinstance(span.text, Unrolled) and self.search.reach.context)
        return self.search.find(device, stretch, first_only, room)
