"""Which pairs are hits.

A hit meets `max_evalue`. With `mask`, it also does so with the query's repeats masked, and the score scaled down to
the pair's composition. Two sorts of hit are certain without statistics: one that is nearly identical over most of
both sequences is spared the second test, and an exact match of the whole query is spared both.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from workers.engine.algorithms.bias.interface import LEAST_RATIO, WHOLE_RATIO, bias_kernels
from workers.engine.algorithms.dp import interface as layout
from workers.engine.algorithms.dp.aligner import Aligner, Spans
from workers.engine.algorithms.dp.tasks import align_all
from workers.engine.algorithms.statistics.evalues import Statistics
from workers.engine.contract.progress import Progress
from workers.engine.device.arrays import DeviceArray, Ints
from workers.engine.kinds.search.candidates import Candidates
from workers.engine.kinds.search.queries import QueryGroup
from workers.engine.kinds.search.spec import SearchParams

Flags = NDArray[np.bool_]

COPY_IDENTITY = 0.9
_COPY_SCORE_SHARE = 1 / 8
"""Of the query's own score: well below a copy's, and above most failed hits', which are then not traced."""
_TARGET_LENGTHS = 1 << np.arange(18)
_FLOOR_MARGIN = 3
"""For the lengths between those."""
_SURE_SCORE = 1 << 13


def could_be_copies(query_lengths: DeviceArray, target_lengths: DeviceArray) -> DeviceArray:
    """Whether an alignment of `COPY_IDENTITY` could span more than half of both."""
    return (COPY_IDENTITY * query_lengths < 2 * target_lengths) & (COPY_IDENTITY * target_lengths < 2 * query_lengths)


def exact_scores(scorer: Aligner, queries: Spans, targets: Spans, progress: Progress = lambda _: None) -> Ints:
    if not len(queries.lengths):
        return np.empty(0, np.int64)
    return np.asarray(align_all(scorer, queries, targets, progress).results[layout.SCORE], np.int64)


@dataclass(frozen=True)
class Thresholds:
    params: SearchParams
    scorer: Aligner
    """Gives the mode's exact scores."""
    statistics: Statistics
    queries: QueryGroup

    @property
    def tracer(self) -> Aligner:
        return replace(self.scorer, scheme=self.scorer.scheme._replace(traceback=1))

    @cached_property
    def floors(self) -> Ints:
        """For each query, a score that any hit reaches."""
        lengths, places = np.unique(self.queries.lengths, return_inverse=True)
        fails, passes = (np.full((len(lengths), len(_TARGET_LENGTHS)), score) for score in (0, _SURE_SCORE))
        while (passes - fails > 1).any():
            score = (fails + passes + 1) // 2
            is_hit = self.statistics.evalues(score, lengths[:, None], _TARGET_LENGTHS) <= self.params.max_evalue
            fails, passes = np.where(is_hit, fails, score), np.where(is_hit, score, passes)
        # A short target makes a score more significant, but only if it is long enough to reach it.
        passes[passes > 2 * self.scorer.scheme.highest * _TARGET_LENGTHS] = _SURE_SCORE
        least: Ints = np.minimum(passes.min(axis=1)[places] - _FLOOR_MARGIN, self.queries.self_scores)
        return least.clip(max(self.params.min_score or 1, 1))

    def too_short(self, target_length: int) -> Ints:
        """The queries whose exact match in such a target would not meet `max_evalue`."""
        lengths = self.queries.lengths
        evalues = self.statistics.evalues(self.queries.self_scores, lengths, target_length)
        return np.flatnonzero((evalues > self.params.max_evalue) & (lengths > 0))

    def could_pass(self, found: Candidates) -> Flags:
        """For scores that may be too high."""
        return self._is_significant(found, found.scores) | self._could_be_exact(found)

    def passing(self, targets: Spans, found: Candidates) -> Candidates:
        """The hits among pairs with exact scores."""
        found = found.take(found.scores >= self.floors[found.queries])
        is_significant = self._is_significant(found, found.scores)
        is_hit = is_significant.copy()
        if self.params.mask:
            is_hit[is_significant] = self._survives_bias(targets, found.take(is_significant))

        could_be_copy = is_significant & could_be_copies(self.queries.lengths[found.queries], found.target_lengths)
        could_be_copy &= found.scores >= _COPY_SCORE_SHARE * self.queries.self_scores[found.queries]
        if len(appeals := np.flatnonzero(~is_hit & (could_be_copy | self._could_be_exact(found)))):
            is_exact, is_copy = self._likeness(targets, found.take(appeals))
            is_hit[appeals] = is_exact | (is_copy & is_significant[appeals])
        return found.take(is_hit)

    def _is_significant(self, pairs: Candidates, scores: Ints) -> Flags:
        evalues = self.statistics.evalues(scores.clip(0), self.queries.lengths[pairs.queries], pairs.target_lengths)
        return evalues <= self.params.max_evalue

    def _could_be_exact(self, pairs: Candidates) -> Flags:
        return pairs.scores >= self.queries.self_scores[pairs.queries]

    def _survives_bias(self, targets: Spans, pairs: Candidates) -> Flags:
        """Starts from the worst ratio and masked score, and finds the true ones only where they could matter."""
        device, scheme, masked = self.scorer.device, self.scorer.scheme, self.queries.masked_spans
        most_lost = self.queries.masked_letters[pairs.queries] * (scheme.highest - scheme.lowest)
        scores, ratios = pairs.scores - most_lost, np.full(len(most_lost), LEAST_RATIO)

        def survive(scores: Ints) -> Flags:
            return self._is_significant(pairs, (scores * ratios + WHOLE_RATIO // 2) // WHOLE_RATIO)

        def sides(which: Flags) -> tuple[Spans, Spans]:
            return masked.take(pairs.queries[which]), targets.take(pairs.targets[which])

        if not (doubtful := ~survive(scores)).any():
            return ~doubtful
        ratios[doubtful] = bias_kernels(device).lambda_ratios(device, self.queries.model, *sides(doubtful))
        doubtful = ~survive(scores) & survive(pairs.scores)
        scores[doubtful] = exact_scores(self.scorer, *sides(doubtful))
        return survive(scores)

    def _likeness(self, targets: Spans, pairs: Candidates) -> tuple[Flags, Flags]:
        """Whether each is an exact match of the whole query, and whether it is nearly identical over most of both."""
        queries = self.queries.spans.take(pairs.queries)
        traced = align_all(self.tracer, queries, targets.take(pairs.targets)).results
        matches, columns = traced[layout.MATCHES], traced[layout.COLUMNS]
        spans = traced[[layout.QUERY_END, layout.TARGET_END]] - traced[[layout.QUERY_START, layout.TARGET_START]]
        covers_most = (2 * spans > [queries.lengths, pairs.target_lengths]).all(axis=0)
        return (matches == columns) & (matches == queries.lengths), covers_most & (matches >= COPY_IDENTITY * columns)
