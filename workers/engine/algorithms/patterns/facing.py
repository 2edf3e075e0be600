"""Pairs of hits that face each other, as the primers of a PCR product do.

────────▶                 forward: on +
═══════════════════════   the pair's length
             ◀─────────   reverse: on -, and starting where the forward one ends or later
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from workers.engine.algorithms.patterns.circles import Text
from workers.engine.algorithms.patterns.hits import Hits

CHUNK_PAIRS = 1 << 16


class Pairs(NamedTuple):
    """In the order of the forward hits, and then of the reverse ones."""

    text: Text
    forward: Hits
    reverse: Hits


class Pairing:
    """Takes a scanner's hits as they come, and holds only those within `longest` of the last."""

    def __init__(self, longest: int) -> None:
        self._longest = longest
        self._held: tuple[Text, Hits] | None = None

    def add(self, text: Text, hits: Hits) -> Iterator[Pairs]:
        if self._held and self._held[0] is text:
            hits = Hits.join([self._held[1], hits])
        else:
            yield from self.finish()
        settled = hits.starts.searchsorted(hits.starts[-1] - self._longest, side="right")
        self._held = text, hits.take(slice(settled, None))
        yield from self._pairs(text, hits.take(slice(settled)), hits)

    def finish(self) -> Iterator[Pairs]:
        if self._held:
            (text, hits), self._held = self._held, None
            yield from self._pairs(text, hits, hits)

    def _pairs(self, text: Text, first: Hits, second: Hits) -> Iterator[Pairs]:
        forward, reverse = text.own(first.take(first.strands == 0)), second.take(second.strands == 1)
        # On a circle, a reverse hit counts where it is first met.
        one_lap = np.minimum(forward.ends + text.lengths(forward.records), text.batch.offsets[forward.records + 1])
        lows = reverse.starts.searchsorted(forward.ends)
        highs = reverse.starts.searchsorted(np.minimum(forward.starts + self._longest, one_lap))
        through = np.append(0, (highs - lows).clip(0).cumsum())
        for start, end in pairwise([*range(0, through[-1], CHUNK_PAIRS), through[-1]]):
            numbers = np.arange(start, end)
            left = through.searchsorted(numbers, side="right") - 1
            right = lows[left] + numbers - through[left]
            if (short := reverse.ends[right] - forward.starts[left] <= self._longest).any():
                yield Pairs(text, forward.take(left[short]), reverse.take(right[short]))
