"""Some queries against the database: scan, pick, rescore, and hold against the thresholds."""

from collections.abc import Callable, Iterator

import numpy as np

from workers.engine.algorithms.dp.scoring import Scoring
from workers.engine.algorithms.scan.interface import (
    CEILINGS,
    FILTER,
    GAPLESS,
    GAPPED,
    Queries,
    filter_shortfall,
    scan_kernels,
)
from workers.engine.contract.progress import Progress, part_of
from workers.engine.device.arrays import DeviceArray, Ints
from workers.engine.kinds.search.candidates import QUERY_BITS, Candidates, sample_floors, select
from workers.engine.kinds.search.database import Block
from workers.engine.kinds.search.spec import SearchParams
from workers.engine.kinds.search.thresholds import Thresholds, could_be_copies, exact_scores

STRICT_EVALUE = 0.1
"""Up to here, few enough pairs come near a hit's score by chance that a bound on it can rule out the rest."""
LEAST_CANDIDATES = 1000
CANDIDATES_PER_HIT = 4
DEEPER_SEARCH = 4

MAX_SCORES = 1 << 25
"""Pairs in one scan."""
_BYTES_PER_SCORE = 128
_FEW_LETTERS = 80
"""In a query this short, any mask may hide a copy from the filter; in others, one of a quarter of the letters."""


def scan_for(params: SearchParams) -> int:
    if params.mode == "exhaustive":
        return GAPPED
    return GAPLESS if params.mode == "gapless" and params.max_evalue > STRICT_EVALUE else FILTER


def candidates_per_query(params: SearchParams) -> int:
    return max(LEAST_CANDIDATES, CANDIDATES_PER_HIT * params.max_hits)


class Searcher:
    def __init__(self, thresholds: Thresholds, scoring: Scoring, blocks: Callable[[], Iterator[Block]]) -> None:
        self.thresholds, self.scoring, self.blocks = thresholds, scoring, blocks
        self.params, self.scorer, self.queries = thresholds.params, thresholds.scorer, thresholds.queries

    def hits(self, progress: Progress) -> Candidates:
        """Each query's best, with one more than `max_hits` where there are more."""
        most = candidates_per_query(self.params)
        found = self._candidates(np.arange(len(self.queries)), most, progress)
        hits = self._hits_among(found)
        return self._with_copies(self._deepened(hits, found, most), most) if self.params.mode == "fast" else hits

    def _deepened(self, hits: Candidates, found: Candidates, most: int) -> Candidates:
        """Where hits still come from far down the filter's list, as in a diverse family, more lie beyond its end."""
        is_full = found.nth_scores(most, len(self.queries)) > 0
        far_down = found.take(is_full[found.queries] & (found.ranks() >= most // 2))
        if not len(again := np.unique(far_down.queries[far_down.are_among(hits)])):
            return hits
        deeper = self._hits_among(self._candidates(again, DEEPER_SEARCH * most))
        joined = Candidates.join([hits.take(~np.isin(hits.queries, again)), deeper])
        return joined.take(np.argsort(joined.queries, kind="stable"))

    def _with_copies(self, hits: Candidates, most: int) -> Candidates:
        """The filter sees masked queries, and too little of some to find even their copies. Those go again."""
        masked, lengths = self.queries.masked_letters, self.queries.lengths
        if not len(again := np.flatnonzero((masked > 0) & ((lengths < _FEW_LETTERS) | (4 * masked >= lengths)))):
            return hits
        copies = self._hits_among(self._candidates(again, most, for_copies=True))
        joined = Candidates.join([hits, copies.take(~copies.are_among(hits))])
        return joined.best(self.scorer.device, self.params.max_hits + 1)

    def _candidates(
        self, queries: Ints, most: int, progress: Progress = lambda _: None, *, for_copies: bool = False
    ) -> Candidates:
        found, done = Candidates.join([]), 0.0
        cells = max(self.queries.batch.bases * self.thresholds.statistics.target_letters, 1)
        for block in self.blocks():
            parts = [found]
            for own in self._scan_batches(block, queries):
                before, done = done, done + int(self.queries.lengths[own].sum()) * block.letters / cells
                scores = self._scan(block, own, for_copies, part_of(progress, before, done))
                parts.append(_in_database(self._pick(block, own, scores, most), block))
                del scores  # before the next are made
                progress(done)
            found = Candidates.join(parts)
            if block.first_record:  # a block's own are the best of it already
                found = found.best(self.scorer.device, most)
        return found

    def _hits_among(self, found: Candidates) -> Candidates:
        if self.params.mode == "fast":
            found = Candidates.join(
                [
                    _in_database(self.thresholds.passing(block.targets, self._rescored(block, own)), block)
                    for block, own, _ in self.by_block(found)
                ]
            )
        return found.best(self.scorer.device, self.params.max_hits + 1)

    def by_block(self, found: Candidates) -> Iterator[tuple[Block, Candidates, Ints]]:
        """The blocks that have candidates; those, with targets numbered in the block; and their places in `found`."""
        for block in self.blocks() if len(found.targets) else ():
            own = found._replace(targets=found.targets - block.first_record)
            if len(places := np.flatnonzero((own.targets >= 0) & (own.targets < len(block)))):
                yield block, own.take(places), places

    def _scan_batches(self, block: Block, queries: Ints) -> Iterator[Ints]:
        scores = min(MAX_SCORES, self.scorer.device.working_memory // _BYTES_PER_SCORE)
        size = min(max(scores // len(block), 1), 1 << QUERY_BITS)
        return iter(np.array_split(queries, -(-len(queries) // size)))

    def _scan(self, block: Block, queries: Ints, for_copies: bool, progress: Progress) -> DeviceArray:
        device, scan, is_fast = self.scorer.device, scan_for(self.params), self.params.mode == "fast"
        # What only a repeat finds is no hit, so it must not crowd the filter's list.
        codes = self.queries.masked_codes if is_fast and not for_copies else self.queries.codes
        own = Queries(codes, self.queries.spans.offsets[queries], self.queries.lengths[queries])
        scores = scan_kernels(device).scan(self.scorer, scan, self.scoring, own, block.targets, block.layout)
        if for_copies:
            exact = device.upload(self.queries.self_scores[queries].clip(max=CEILINGS[scan]))[:, None]
            alike = could_be_copies(device.upload(own.lengths)[:, None], device.upload(block.targets.lengths))
            scores *= alike | (scores >= exact)
        if scan == FILTER and not is_fast:
            scores += filter_shortfall(self.scoring, block.rare_letters)
        self._resolve(block, queries, scores, CEILINGS[scan], progress)
        return scores

    def _pick(self, block: Block, queries: Ints, scores: DeviceArray, most: int) -> Candidates:
        """The filter's best candidates; or in the other modes, whose scans never score too low, the best hits."""
        device, thresholds = self.scorer.device, self.thresholds

        def picked(floors: Ints, most: int) -> Candidates:
            found = select(device, scores, floors, most, block.targets.lengths)
            return found._replace(queries=queries[found.queries])

        def best_hits(found: Candidates) -> Candidates:
            if scan_for(self.params) != GAPLESS:
                found = self._rescored(block, found.take(thresholds.could_pass(found)))
            return thresholds.passing(block.targets, found).best(self.scorer.device, self.params.max_hits + 1)

        if self.params.mode == "fast":
            return picked(sample_floors(device, scores, most, block.targets.lengths), most)
        found = picked(thresholds.floors[queries], most)
        hits = best_hits(found)
        # A pair that was not picked scores no more than the last that was. Could it still be among the best?
        last_picked = found.nth_scores(most, len(self.queries))[queries]
        floors = np.maximum(hits.nth_scores(self.params.max_hits + 1, len(self.queries)), thresholds.floors)[queries]
        return best_hits(picked(floors, len(block))) if (last_picked >= floors).any() else hits

    def _resolve(self, block: Block, queries: Ints, scores: DeviceArray, ceiling: int, progress: Progress) -> None:
        """Put exact scores where the scan's cells were too narrow."""
        device = self.scorer.device
        places = device.xp.flatnonzero(scores >= ceiling)
        rows, targets = np.divmod(device.download(places), len(block))
        exact = exact_scores(self.scorer, self.queries.spans.take(queries[rows]), block.targets.take(targets), progress)
        scores.ravel()[places] = device.upload(exact.astype(np.int32))

    def _rescored(self, block: Block, filtered: Candidates) -> Candidates:
        """With exact scores, which those that reached the scan's ceiling have already."""
        scores, rough = filtered.scores.copy(), filtered.scores < CEILINGS[scan_for(self.params)]
        own = filtered.take(rough)
        scores[rough] = exact_scores(self.scorer, self.queries.spans.take(own.queries), block.targets.take(own.targets))
        return filtered._replace(scores=scores)


def _in_database(found: Candidates, block: Block) -> Candidates:
    return found._replace(targets=found.targets + block.first_record)
