"""Some queries against the database: scan, pick, rescore, and hold against the thresholds."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from workers.engine.align import pairing
from workers.engine.align.aligner import Aligner, Alignments, Spans
from workers.engine.align.kernels import SCORE
from workers.engine.align.scoring import Scoring
from workers.engine.arrays import Bytes, DeviceArray, Ints
from workers.engine.search.candidates import QUERY_BITS, Candidates, select
from workers.engine.search.database import Block
from workers.engine.search.kernels import CEILINGS, FILTER, GAPLESS, GAPPED, Kernels, Queries
from workers.engine.search.masking import low_complexity
from workers.engine.search.spec import SearchParams
from workers.engine.search.statistics import Statistics
from workers.engine.sequences.batch import Batch

SCANS = {"fast": FILTER, "exhaustive": GAPPED, "gapless": GAPLESS}
LEAST_CANDIDATES = 1000
CANDIDATES_PER_HIT = 4

MAX_SCORES = 1 << 25
"""Pairs in one scan."""
_BYTES_PER_SCORE = 128
_TARGET_LENGTHS = 1 << np.arange(18)
_FLOOR_MARGIN = 3
"""For the lengths between those."""
_SURE_SCORE = 1 << 13


def candidates_per_query(params: SearchParams) -> int:
    return max(LEAST_CANDIDATES, CANDIDATES_PER_HIT * params.max_hits)


def align_all(aligner: Aligner, queries: Spans, targets: Spans) -> Alignments:
    """Any number of pairs from one up, in tasks."""

    def align(task: tuple[range, float]) -> Alignments:
        pairs = slice(task[0].start, task[0].stop)
        return aligner.align(queries.take(pairs), targets.take(pairs))

    results, cigars = zip(
        *aligner.device.map(align, pairing.cut(aligner, queries.lengths, targets.lengths, False)), strict=True
    )
    return Alignments(np.concatenate(results, axis=1), None if cigars[0] is None else pa.concat_arrays(cigars))


@dataclass(frozen=True)
class Searcher:
    params: SearchParams
    scoring: Scoring
    scorer: Aligner
    """Gives the mode's exact scores."""
    statistics: Statistics
    batch: Batch
    blocks: Callable[[], Iterator[Block]]
    scanned: Callable[[int], None]
    """Is told of each scan's cells."""

    def hits(self) -> Candidates:
        """Each query's best, with one more than `max_hits` where there are more."""
        found, most = Candidates.join([]), candidates_per_query(self.params)
        for block in self.blocks():
            parts = [self._scan(block, queries, most) for queries in self._scan_batches(block)]
            found = Candidates.join([found, *(_in_database(part, block) for part in parts)]).best(most)
        if self.params.mode == "fast":
            parts = []
            for block, candidates in self.by_block(found):
                scores = self._exact(self.queries.take(candidates.queries), block.targets.take(candidates.targets))
                rescored = candidates._replace(scores=scores)
                parts.append(_in_database(self._passing(block, rescored), block))
            found = Candidates.join(parts)
        return found.best(self.params.max_hits + 1)

    def by_block(self, found: Candidates) -> Iterator[tuple[Block, Candidates]]:
        """The blocks that have candidates, and those, with targets numbered in the block."""
        for block in self.blocks() if len(found.targets) else ():
            own = found._replace(targets=found.targets - block.first_record)
            if (inside := (own.targets >= 0) & (own.targets < len(block))).any():
                yield block, own.take(inside)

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
            list(device.map(mask, np.array_split(spans, min(len(spans), device.threads))))
        return letters

    @cached_property
    def _masked(self) -> tuple[Spans, Ints]:
        """The queries with X for their low-complexity letters, and the most that this takes from any score."""
        changed = np.add.reduceat(self._masked_letters != self.batch.residues, self.batch.offsets[:-1], dtype=np.int64)
        most_lost = changed * (self.scorer.scheme.highest - self.scorer.scheme.lowest)
        return self.queries._replace(codes=self.scorer.encode([self._masked_letters])), most_lost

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

    def _scan_batches(self, block: Block) -> Iterator[Ints]:
        scores = min(MAX_SCORES, self.scorer.device.working_memory // _BYTES_PER_SCORE)
        size = min(max(scores // len(block), 1), 1 << QUERY_BITS)
        return iter(np.array_split(np.arange(len(self.batch)), -(-len(self.batch) // size)))

    def _scan(self, block: Block, queries: Ints, most: int) -> Candidates:
        """The filter's best candidates, or in the other modes the best hits."""
        device, scan, lengths = self.scorer.device, SCANS[self.params.mode], block.targets.lengths
        kernels: Kernels = device.kernels(__package__)
        # What only a low-complexity stretch finds is no hit, so it must not crowd the filter.
        codes = self.scoring.codes[self._masked_letters if scan == FILTER else self.batch.residues]
        own = Queries(codes, self.batch.offsets[queries], self.batch.lengths[queries])
        scores = kernels.scan(self.scorer, scan, self.scoring, own, block.targets, block.layout)
        self.scanned(int(own.lengths.sum()) * int(lengths.sum()))

        def picked(floors: Ints, most: int) -> Candidates:
            found = select(device, scores, floors, most, lengths)
            return found._replace(queries=queries[found.queries])

        if scan == FILTER:
            return picked(np.zeros(len(queries), np.int64), most)
        self._resolve(block, queries, scores, CEILINGS[scan])
        found = picked(self._floors[queries], most)
        hits = self._passing(block, found)
        # Where the thresholds removed so many that hits may lie further down, look at all.
        tried, passed = (np.bincount(part.queries, minlength=len(self.batch))[queries] for part in (found, hits))
        if ((tried == most) & (passed <= self.params.max_hits)).any():
            hits = self._passing(block, picked(self._floors[queries], len(block)))
        return hits.best(self.params.max_hits + 1)

    def _resolve(self, block: Block, queries: Ints, scores: DeviceArray, ceiling: int) -> None:
        """Put exact scores where the scan's cells were too narrow."""
        device = self.scorer.device
        places = device.xp.flatnonzero(scores >= ceiling)
        rows, targets = np.divmod(device.download(places), len(block))
        exact = self._exact(self.queries.take(queries[rows]), block.targets.take(targets))
        scores.ravel()[places] = device.upload(exact.astype(np.int32))

    def _exact(self, queries: Spans, targets: Spans) -> Ints:
        if not len(queries.lengths):
            return np.empty(0, np.int64)
        return np.asarray(align_all(self.scorer, queries, targets).results[SCORE], np.int64)

    def _passing(self, block: Block, found: Candidates) -> Candidates:
        def is_significant(pairs: Candidates, scores: Ints) -> NDArray[np.bool_]:
            evalues = self.statistics.evalues(scores, self.batch.lengths[pairs.queries], pairs.target_lengths)
            return evalues <= self.params.max_evalue

        found = found.take(found.scores >= self._floors[found.queries])
        found = found.take(is_significant(found, found.scores))
        masked, most_lost = self._masked
        # Only where masking could cost a hit its significance does it take another alignment to know.
        keep = is_significant(found, (found.scores - most_lost[found.queries]).clip(0))
        doubtful = found.take(~keep)
        masked_scores = self._exact(masked.take(doubtful.queries), block.targets.take(doubtful.targets))
        keep[~keep] = is_significant(doubtful, masked_scores)
        return found.take(keep)


def _in_database(found: Candidates, block: Block) -> Candidates:
    return found._replace(targets=found.targets + block.first_record)
