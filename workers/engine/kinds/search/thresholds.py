"""Which pairs are hits.

A hit meets `max_evalue`. With `mask`, it must do so again, with its score scaled down to the pair's composition:

- As a rule, the query's repeats are masked for that.
- Where that would leave too little of the query, an alignment that spans most of both sequences may pass unmasked.
  Their composition is then much the alignment's own, so scaling is correction enough.
- One that is nearly identical over most of both always passes.

An exact match of the whole query is a hit whatever its E-value.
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

HEAVILY_MASKED = 1 / 3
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

        if len(failed := np.flatnonzero(~is_hit & (is_significant | self._could_be_exact(found)))):
            is_hit[failed] = self._passes_by_its_alignment(targets, found.take(failed))
        return found.take(is_hit)

    def _is_significant(self, pairs: Candidates, scores: Ints) -> Flags:
        evalues = self.statistics.evalues(scores.clip(0), self.queries.lengths[pairs.queries], pairs.target_lengths)
        return evalues <= self.params.max_evalue

    def _could_be_exact(self, pairs: Candidates) -> Flags:
        return pairs.scores >= self.queries.self_scores[pairs.queries]

    def _survives_bias(self, targets: Spans, pairs: Candidates) -> Flags:
        """Starts from the worst ratio and masked score, and finds the true ones only where they could matter."""
        scheme, masked = self.scorer.scheme, self.queries.masked_spans
        most_lost = self.queries.masked_letters[pairs.queries] * (scheme.highest - scheme.lowest)
        scores, ratios = pairs.scores - most_lost, np.full(len(most_lost), LEAST_RATIO)

        def survive(scores: Ints) -> Flags:
            return self._is_significant(pairs, _scaled(scores, ratios))

        def sides(which: Flags) -> tuple[Spans, Spans]:
            return masked.take(pairs.queries[which]), targets.take(pairs.targets[which])

        if not (doubtful := ~survive(scores)).any():
            return ~doubtful
        ratios[doubtful] = self._lambda_ratios(*sides(doubtful))
        doubtful = ~survive(scores) & survive(pairs.scores)
        scores[doubtful] = exact_scores(self.scorer, *sides(doubtful))
        return survive(scores)

    def _passes_by_its_alignment(self, targets: Spans, pairs: Candidates) -> Flags:
        """Only the pairs that could pass are traced."""
        queries, targets = self.queries.spans.take(pairs.queries), targets.take(pairs.targets)
        is_alike = self._is_significant(pairs, pairs.scores) & could_be_copies(queries.lengths, targets.lengths)
        could_be_copy = is_alike & (pairs.scores >= _COPY_SCORE_SHARE * self.queries.self_scores[pairs.queries])
        survives_unmasked = is_alike & (self.queries.masked_letters[pairs.queries] >= HEAVILY_MASKED * queries.lengths)
        if len(own := np.flatnonzero(survives_unmasked)):
            scores = _scaled(pairs.scores[own], self._lambda_ratios(queries.take(own), targets.take(own)))
            survives_unmasked[own] = self._is_significant(pairs.take(own), scores)

        passes: Flags = could_be_copy | survives_unmasked | self._could_be_exact(pairs)
        if len(own := np.flatnonzero(passes)):
            queries, targets = queries.take(own), targets.take(own)
            traced = align_all(self.tracer, queries, targets).results
            matches, columns = traced[layout.MATCHES], traced[layout.COLUMNS]
            spans = traced[[layout.QUERY_END, layout.TARGET_END]] - traced[[layout.QUERY_START, layout.TARGET_START]]
            spans_most = (2 * spans > [queries.lengths, targets.lengths]).all(axis=0)
            is_copy = could_be_copy[own] & (matches >= COPY_IDENTITY * columns)
            is_exact = (matches == columns) & (matches == queries.lengths)
            passes[own] = is_exact | (spans_most & (is_copy | survives_unmasked[own]))
        return passes

    def _lambda_ratios(self, queries: Spans, targets: Spans) -> Ints:
        device = self.scorer.device
        return bias_kernels(device).lambda_ratios(device, self.queries.model, queries, targets)


def _scaled(scores: Ints, ratios: Ints) -> Ints:
    return (scores * ratios + WHOLE_RATIO // 2) // WHOLE_RATIO
