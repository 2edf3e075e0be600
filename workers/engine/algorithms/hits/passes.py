"""A scanner's passes through the database.

`exhaustive` and `gapless` take one. In `fast`, the first lists each query's best candidates by the filter, and aligns
those. A deeper one follows for the queries whose list proved too short, and an unmasked one for those whose masks
could hide their copies.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np

from workers.engine.algorithms.hits.candidates import QUERY_BITS, Candidates
from workers.engine.algorithms.hits.database import Block, Database, Source
from workers.engine.algorithms.hits.interface import hidden_by_masks
from workers.engine.algorithms.hits.rules import Rules
from workers.engine.algorithms.hits.scanner import Purpose, Scanner
from workers.engine.algorithms.scan.interface import CEILINGS, FILTER
from workers.engine.contract.progress import Progress, part_of
from workers.engine.device import Device
from workers.engine.device.arrays import Ints

T = TypeVar("T")

GROUP_PASSES, _PASSES_AHEAD = 16, 2
"""Through a database that a GPU holds, so that it scans for some while the host picks for others."""
LEAST_CANDIDATES = 1000
CANDIDATES_PER_HIT = 4
DEEPER_SEARCH = 4
_FAR_HITS = 3
"""So many from the second half of a list call for a longer one."""
_TARGETS_PER_CANDIDATE, _FEWEST_CANDIDATES = 80, 192
"""In a small database, fewer lie between a hit and the top of the filter's list."""


def candidates_per_query(rules: Rules) -> int:
    return max(LEAST_CANDIDATES, CANDIDATES_PER_HIT * rules.max_hits)


def overlaps(device: Device, database: Database) -> bool:
    """Whether several passes run at once."""
    return device.backend != "cpu" and database.held is not None


class _Shortlist(NamedTuple):
    pairs: Candidates
    """Those of the filter's list that may be hits, with exact scores."""
    far_down: Candidates
    """The same, from the second half of a list that was cut short."""
    crowded: Ints
    """The queries whose list was cut short among scores that the filter cannot tell apart."""


class Passes:
    def __init__(self, scanner: Scanner, database: Database, source: Source) -> None:
        self.scanner, self.database, self.source = scanner, database, source
        self.device, self.rules, self.queries = scanner.device, scanner.rules, scanner.queries
        self.lengths = scanner.spans.lengths

    def hits(self, progress: Progress) -> Candidates:
        """Each query's best, with one more than `max_hits` where there are more."""
        queries, usual = np.arange(len(self.queries)), candidates_per_query(self.rules)
        if self.rules.mode != "fast":
            parts = self._in_passes(partial(self._candidates, usual, "first"), queries, progress)
            return self.scanner.best(Candidates.join(parts))
        enough = max(self.database.records // _TARGETS_PER_CANDIDATE, _FEWEST_CANDIDATES)
        most = min(usual, max(enough, CANDIDATES_PER_HIT * self.rules.max_hits))
        lists = self._shortlists(most, "first", queries, progress)
        if not len(hidden := hidden_by_masks(self.queries.masked_letters, self.lengths)):
            return self._deepened(lists, most)

        def find_copies() -> Candidates:
            return self._judged(self._shortlists(most, "copies", hidden))

        if len(queries) > 1 << QUERY_BITS and overlaps(self.device, self.database):
            with self.device.beside(find_copies) as found:
                hits = self._deepened(lists, most)
            copies = found.result()
        else:
            hits, copies = self._deepened(lists, most), find_copies()
        return self.scanner.best(Candidates.join([hits, copies.take(~copies.are_among(hits))]))

    def _deepened(self, lists: list[_Shortlist], most: int) -> Candidates:
        """Where hits still come from far down the filter's list, as in a diverse family, more lie beyond its end."""
        hits, far_down = self._judged(lists), Candidates.join([own.far_down for own in lists])
        counts = np.bincount(far_down.queries[far_down.are_among(hits)])
        diverse = np.flatnonzero(counts >= min(_FAR_HITS, self.rules.max_hits))
        if not len(again := np.unique(np.concatenate([diverse, *(own.crowded for own in lists)]))):
            return hits
        deeper = self._judged(self._shortlists(DEEPER_SEARCH * most, "deeper", again))
        return self.scanner.best(Candidates.join([hits.take(~np.isin(hits.queries, again)), deeper]))

    def _in_passes(self, task: Callable[[Ints, Progress], T], queries: Ints, progress: Progress) -> list[T]:
        count, parts = min(len(queries) >> QUERY_BITS, GROUP_PASSES), []
        if count < 2 or not overlaps(self.device, self.database):
            return [task(queries, progress)]
        passes = np.array_split(queries, count)
        for part in self.device.map(lambda own: task(own, lambda _: None), passes, _PASSES_AHEAD):
            parts.append(part)
            progress(len(parts) / count)
        return parts

    def _judged(self, lists: list[_Shortlist]) -> Candidates:
        hits = Candidates.join([own.pairs for own in lists])
        if self.database.held is not None:  # together, since a few long pairs take as long as many
            hits = Candidates.join([_in_database(self.scanner.passing(*own), own[0]) for own in self.by_block(hits)])
        return self.scanner.best(hits)

    def _shortlists(
        self, most: int, purpose: Purpose, queries: Ints, progress: Progress = lambda _: None
    ) -> list[_Shortlist]:
        return self._in_passes(partial(self._shortlist, most, purpose), queries, progress)

    def _shortlist(self, most: int, purpose: Purpose, queries: Ints, progress: Progress) -> _Shortlist:
        found, parts = self._candidates(most, purpose, queries, progress), []
        for block, own in self.by_block(found):
            own = self.scanner.rescored(block, own)
            # A block that is not held would have to be read again to judge its pairs later.
            own = self.scanner.passing(block, own) if self.database.held is None else self.scanner.reaching_floors(own)
            parts.append(_in_database(own, block))
        pairs = Candidates.join(parts)
        lasts = np.flatnonzero(found.ranks() == most - 1)
        second_halves = found.take((lasts[:, None] - np.arange(most - most // 2)).ravel())
        far_down = second_halves.take(second_halves.are_among(pairs))
        return _Shortlist(pairs, far_down, found.queries[lasts[found.scores[lasts] >= CEILINGS[FILTER]]])

    def _candidates(self, most: int, purpose: Purpose, queries: Ints, progress: Progress) -> Candidates:
        found, done = Candidates.join([]), 0.0
        cells = max(int(self.lengths[queries].sum()) * self.database.letters, 1)
        for block in self.database.blocks(self.source):
            parts = [found]
            for own in self.scanner.scan_batches(block, queries):
                before, done = done, done + int(self.lengths[own].sum()) * block.letters / cells
                scores = self.scanner.scan(block, own, purpose, part_of(progress, before, done))
                parts.append(_in_database(self.scanner.pick(block, own, scores, most), block))
                del scores  # before the next are made
                progress(done)
            found = Candidates.join(parts)
            if block.first_record:  # a block's own are the best of it already
                found = found.best(self.device, most)
        return found

    def by_block(self, found: Candidates) -> Iterator[tuple[Block, Candidates]]:
        """The blocks that have candidates, and those, with targets numbered in the block."""
        for block in self.database.blocks(self.source, indexed=False) if len(found.targets) else ():
            own = found._replace(targets=found.targets - block.first_record)
            if len(places := np.flatnonzero((own.targets >= 0) & (own.targets < len(block)))):
                yield block, own if len(places) == len(own.targets) else own.take(places)


def _in_database(found: Candidates, block: Block) -> Candidates:
    return found._replace(targets=found.targets + block.first_record)
