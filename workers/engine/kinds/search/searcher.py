"""Some queries against the database: scan, pick, rescore, and hold against the thresholds."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from workers.engine.algorithms.dp.aligner import Aligner, Spans
from workers.engine.algorithms.dp.interface import SCORE
from workers.engine.algorithms.dp.scoring import Scoring
from workers.engine.algorithms.dp.tasks import align_all
from workers.engine.algorithms.scan.interface import (
    CEILINGS,
    FILTER,
    GAPLESS,
    GAPPED,
    Queries,
    filter_shortfall,
    scan_kernels,
)
from workers.engine.algorithms.statistics.evalues import Statistics
from workers.engine.algorithms.statistics.masking import low_complexity
from workers.engine.contract.progress import Progress, part_of
from workers.engine.device.arrays import Bytes, DeviceArray, Ints
from workers.engine.input.batch import Batch
from workers.engine.kinds.search.candidates import QUERY_BITS, Candidates, sample_floors, select
from workers.engine.kinds.search.database import Block
from workers.engine.kinds.search.spec import SearchParams

STRICT_EVALUE = 0.1
"""Up to here, few enough pairs come near a hit's score by chance that a bound on it can rule out the rest."""
LEAST_CANDIDATES = 1000
CANDIDATES_PER_HIT = 4
DEEPER_SEARCH = 4

MAX_SCORES = 1 << 25
"""Pairs in one scan."""
_BYTES_PER_SCORE = 128
_TARGET_LENGTHS = 1 << np.arange(18)
_FLOOR_MARGIN = 3
"""For the lengths between those."""
_SURE_SCORE = 1 << 13
_MASKED_LETTERS = 2048
"""Fewer are not worth waking a thread for."""


def scan_for(params: SearchParams) -> int:
    if params.mode == "exhaustive":
        return GAPPED
    return GAPLESS if params.mode == "gapless" and params.max_evalue > STRICT_EVALUE else FILTER


def candidates_per_query(params: SearchParams) -> int:
    return max(LEAST_CANDIDATES, CANDIDATES_PER_HIT * params.max_hits)


@dataclass(frozen=True)
class Searcher:
    params: SearchParams
    scoring: Scoring
    scorer: Aligner
    """Gives the mode's exact scores."""
    statistics: Statistics
    batch: Batch
    blocks: Callable[[], Iterator[Block]]
    progress: Progress

    def hits(self) -> Candidates:
        """Each query's best, with one more than `max_hits` where there are more."""
        most = candidates_per_query(self.params)
        found = self._candidates(np.arange(len(self.batch)), most, self.progress)
        hits = self._hits_among(found)
        if self.params.mode != "fast":
            return hits
        # Where hits still come from far down the filter's list, as in a diverse family, more lie beyond its end.
        is_full = found.nth_scores(most, len(self.batch)) > 0
        far_down = found.take(is_full[found.queries] & (found.ranks() >= most // 2))
        if not len(again := np.unique(far_down.queries[far_down.are_among(hits)])):
            return hits
        deeper = self._hits_among(self._candidates(again, DEEPER_SEARCH * most, lambda _: None))
        joined = Candidates.join([hits.take(~np.isin(hits.queries, again)), deeper])
        return joined.take(np.argsort(joined.queries, kind="stable"))

    def _candidates(self, queries: Ints, most: int, progress: Progress) -> Candidates:
        found, done = Candidates.join([]), 0.0
        cells = max(self.batch.bases * self.statistics.target_letters, 1)
        for block in self.blocks():
            parts = [found]
            for own in self._scan_batches(block, queries):
                before, done = done, done + int(self.batch.lengths[own].sum()) * block.letters / cells
                parts.append(_in_database(self._scan(block, own, most, part_of(progress, before, done)), block))
                progress(done)
            found = Candidates.join(parts)
            if block.first_record:  # a block's own are the best of it already
                found = found.best(self.scorer.device, most)
        return found

    def _hits_among(self, found: Candidates) -> Candidates:
        if self.params.mode == "fast":
            rescored = ((block, self._rescored(block, own)) for block, own, _ in self.by_block(found))
            found = Candidates.join([_in_database(self._passing(block, own), block) for block, own in rescored])
        return found.best(self.scorer.device, self.params.max_hits + 1)

    def by_block(self, found: Candidates) -> Iterator[tuple[Block, Candidates, Ints]]:
        """The blocks that have candidates; those, with targets numbered in the block; and their places in `found`."""
        for block in self.blocks() if len(found.targets) else ():
            own = found._replace(targets=found.targets - block.first_record)
            if len(places := np.flatnonzero((own.targets >= 0) & (own.targets < len(block)))):
                yield block, own.take(places), places

    @cached_property
    def queries(self) -> Spans:
        return Spans(self.scorer.encode([self.batch.residues]), self.batch.offsets[:-1], self.batch.lengths)

    @cached_property
    def _masked_letters(self) -> Bytes:
        letters = self.batch.residues.copy()

        def mask(spans: Ints) -> None:
            for start, end in spans.tolist():
                query = letters[start : end - 1]
                query[low_complexity(query.tobytes(), self.params.matrix)] = ord("X")

        if self.params.mask:
            device, spans = self.scorer.device, sliding_window_view(self.batch.offsets, 2)
            tasks = min(len(spans), self.batch.bases // _MASKED_LETTERS + 1, device.threads)
            list(device.map(mask, np.array_split(spans, tasks)))
        return letters

    @cached_property
    def _masked(self) -> tuple[Spans, Ints]:
        """The queries with X for their low-complexity letters, and the most that this takes from any score."""
        changed = np.add.reduceat(self._masked_letters != self.batch.residues, self.batch.offsets[:-1], dtype=np.int64)
        most_lost = changed * (self.scorer.scheme.highest - self.scorer.scheme.lowest)
        return self.queries._replace(codes=self.scorer.encode([self._masked_letters])), most_lost

    @cached_property
    def _scanned_codes(self) -> Bytes:
        """What only a low-complexity stretch finds is no hit, so it must not crowd the filter of `fast`."""
        return self.scoring.codes[self._masked_letters if self.params.mode == "fast" else self.batch.residues]

    @cached_property
    def _floors(self) -> Ints:
        """For each query, a score that any hit reaches."""
        lengths, places = np.unique(self.batch.lengths, return_inverse=True)
        fails, passes = (np.full((len(lengths), len(_TARGET_LENGTHS)), score) for score in (0, _SURE_SCORE))
        while (passes - fails > 1).any():
            score = (fails + passes + 1) // 2
            is_hit = self.statistics.evalues(score, lengths[:, None], _TARGET_LENGTHS) <= self.params.max_evalue
            fails, passes = np.where(is_hit, fails, score), np.where(is_hit, score, passes)
        # A short target makes a score more significant, but only if it is long enough to reach it.
        passes[passes > 2 * self.scorer.scheme.highest * _TARGET_LENGTHS] = _SURE_SCORE
        least: Ints = passes.min(axis=1)[places] - _FLOOR_MARGIN
        return least.clip(max(self.params.min_score or 1, 1))

    def _scan_batches(self, block: Block, queries: Ints) -> Iterator[Ints]:
        scores = min(MAX_SCORES, self.scorer.device.working_memory // _BYTES_PER_SCORE)
        size = min(max(scores // len(block), 1), 1 << QUERY_BITS)
        return iter(np.array_split(queries, -(-len(queries) // size)))

    def _scan(self, block: Block, queries: Ints, most: int, progress: Progress) -> Candidates:
        """The filter's best candidates; or in the other modes, whose scans never score too low, the best hits."""
        device, scan, is_fast = self.scorer.device, scan_for(self.params), self.params.mode == "fast"
        kernels = scan_kernels(device)
        own = Queries(self._scanned_codes, self.batch.offsets[queries], self.batch.lengths[queries])
        scores = kernels.scan(self.scorer, scan, self.scoring, own, block.targets, block.layout)
        if scan == FILTER and not is_fast:
            scores += filter_shortfall(self.scoring, block.rare_letters)
        self._resolve(block, queries, scores, CEILINGS[scan], progress)

        def picked(floors: Ints, most: int) -> Candidates:
            found = select(device, scores, floors, most, block.targets.lengths)
            return found._replace(queries=queries[found.queries])

        def best_hits(found: Candidates) -> Candidates:
            if scan != GAPLESS:
                found = self._rescored(block, found.take(self._is_significant(found, found.scores)))
            return self._passing(block, found).best(self.scorer.device, self.params.max_hits + 1)

        if is_fast:
            return picked(sample_floors(device, scores, most, block.targets.lengths), most)
        found = picked(self._floors[queries], most)
        hits = best_hits(found)
        # A pair that was not picked scores no more than the last that was. Could it still be among the best?
        last_picked = found.nth_scores(most, len(self.batch))[queries]
        floors = np.maximum(hits.nth_scores(self.params.max_hits + 1, len(self.batch)), self._floors)[queries]
        return best_hits(picked(floors, len(block))) if (last_picked >= floors).any() else hits

    def _resolve(self, block: Block, queries: Ints, scores: DeviceArray, ceiling: int, progress: Progress) -> None:
        """Put exact scores where the scan's cells were too narrow."""
        device = self.scorer.device
        places = device.xp.flatnonzero(scores >= ceiling)
        rows, targets = np.divmod(device.download(places), len(block))
        exact = self._exact(self.queries.take(queries[rows]), block.targets.take(targets), progress)
        scores.ravel()[places] = device.upload(exact.astype(np.int32))

    def _rescored(self, block: Block, filtered: Candidates) -> Candidates:
        """With exact scores, which those that reached the scan's ceiling have already."""
        scores, rough = filtered.scores.copy(), filtered.scores < CEILINGS[scan_for(self.params)]
        own = filtered.take(rough)
        scores[rough] = self._exact(self.queries.take(own.queries), block.targets.take(own.targets))
        return filtered._replace(scores=scores)

    def _exact(self, queries: Spans, targets: Spans, progress: Progress = lambda _: None) -> Ints:
        if not len(queries.lengths):
            return np.empty(0, np.int64)
        return np.asarray(align_all(self.scorer, queries, targets, progress).results[SCORE], np.int64)

    def _is_significant(self, pairs: Candidates, scores: Ints) -> NDArray[np.bool_]:
        evalues = self.statistics.evalues(scores, self.batch.lengths[pairs.queries], pairs.target_lengths)
        return evalues <= self.params.max_evalue

    def _passing(self, block: Block, found: Candidates) -> Candidates:
        found = found.take(found.scores >= self._floors[found.queries])
        found = found.take(self._is_significant(found, found.scores))
        masked, most_lost = self._masked
        # Only where masking could cost a hit its significance does it take another alignment to know.
        keep = self._is_significant(found, (found.scores - most_lost[found.queries]).clip(0))
        doubtful = found.take(~keep)
        masked_scores = self._exact(masked.take(doubtful.queries), block.targets.take(doubtful.targets))
        keep[~keep] = self._is_significant(doubtful, masked_scores)
        return found.take(keep)


def _in_database(found: Candidates, block: Block) -> Candidates:
    return found._replace(targets=found.targets + block.first_record)
