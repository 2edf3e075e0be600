"""The best hits: those that no better hit half covers."""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from workers.engine.algorithms.patterns.hits import Hits
from workers.engine.device.arrays import Ints
from workers.engine.device.jit import compiled


class Contest(NamedTuple):
    """A span's hits, and those of other spans that could cover them."""

    earlier: list[Hits]
    own: Hits
    later: list[Hits]

    def winners(self) -> Hits:
        first = sum(len(hits.starts) for hits in self.earlier)
        covered = _covered(Hits.join([*self.earlier, self.own, *self.later]))
        return self.own.take(~covered[first : first + len(self.own.starts)])


def contests(spans: Iterable[Hits]) -> Iterator[Contest]:
    """For each span of one batch. A span waits for the later ones only as far as the middle of its own hits."""
    earlier: list[Hits] = []
    waiting: deque[tuple[Hits, int]] = deque()
    for span in chain(spans, [None]):
        if span:
            waiting.append((span, int((span.starts + span.ends).max()) // 2))
        while waiting and (not span or span.starts[-1] > waiting[0][1]):
            own, middle = waiting.popleft()
            reaching = (hits.take(hits.ends > own.starts[0]) for hits in earlier)
            earlier = [hits for hits in reaching if len(hits.starts)]
            later = [hits.take(slice(hits.starts.searchsorted(middle, side="right"))) for hits, _ in waiting]
            yield Contest(earlier, own, later)
            earlier = [*earlier, own]


def _covered(hits: Hits) -> NDArray[np.bool_]:
    merits = np.stack([hits.starts - hits.ends, hits.unknown, hits.edits])
    order = np.lexsort(merits)
    ranks = np.empty_like(order)
    ranks[order] = np.diff(merits[:, order], prepend=0).any(axis=0).cumsum()
    covered = np.zeros(len(ranks), np.bool_)
    _cover_by_earlier(hits.starts, hits.ends, ranks, np.zeros(ranks.max() + 1, np.int64), covered)
    _cover_by_later(hits.starts, hits.ends, ranks, np.empty_like(ranks), covered)
    return covered


@compiled
def _cover_by_earlier(starts: Ints, ends: Ints, ranks: Ints, furthest: Ints, covered: NDArray[np.bool_]) -> None:
    """Of the better hits so far, only the furthest end matters. `furthest` is a Fenwick tree over ranks, from 1."""
    for hit in range(len(ranks)):
        rank = ranks[hit] - 1
        while rank:
            covered[hit] |= 2 * furthest[rank] >= starts[hit] + ends[hit]
            rank &= rank - 1
        rank = ranks[hit]
        while rank < len(furthest) and furthest[rank] < ends[hit]:
            furthest[rank] = ends[hit]
            rank += rank & -rank


@compiled
def _cover_by_later(starts: Ints, ends: Ints, ranks: Ints, next_better: Ints, covered: NDArray[np.bool_]) -> None:
    """Look through each hit's first half, leaping over hits that are no better, as a repeat's are."""
    size = len(ranks)
    for hit in range(size - 1, -1, -1):
        other = hit + 1
        while other < size and ranks[other] >= ranks[hit]:
            other = next_better[other]
        next_better[hit] = other
        while not covered[hit] and other < size and 2 * starts[other] <= starts[hit] + ends[hit]:
            if ranks[other] < ranks[hit]:
                covered[hit] = 2 * (ends[other] - starts[other]) >= ends[hit] - starts[hit]
                other += 1
            else:
                other = next_better[other]
