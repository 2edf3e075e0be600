"""Which alignments are hits.

A hit meets `max_evalue`. In protein, with `mask`, it must do so again, with its score scaled down to the pair's
composition. Of a translated side, that is the composition around the alignment.

- As a rule, the query's repeats are masked for that.
- Where that would leave too little of the query, an alignment that spans most of both sequences may pass unmasked.
  Their composition is then much the alignment's own, so scaling is correction enough. A translated side need not be
  spanned if the composition is ordinary, as that of a loose repeat is.
- One that is nearly identical over most of both always passes. A translated side need not be spanned.

An exact match of the whole query is a hit whatever its E-value.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from workers.engine.algorithms.bias.interface import LEAST_RATIO, WHOLE_RATIO, Model, bias_kernels
from workers.engine.algorithms.dp import interface as layout
from workers.engine.algorithms.dp.aligner import Aligner, Alignments, Spans
from workers.engine.algorithms.dp.tasks import align_all
from workers.engine.algorithms.hits.interface import Found
from workers.engine.algorithms.hits.queries import QueryGroup
from workers.engine.algorithms.hits.rules import Rules
from workers.engine.algorithms.hits.sides import Side
from workers.engine.algorithms.statistics.evalues import Flags, Statistics
from workers.engine.contract.progress import Progress
from workers.engine.device.arrays import DeviceArray, Ints

HEAVILY_MASKED = 1 / 3
COPY_IDENTITY = 0.9
ORDINARY_RATIO = WHOLE_RATIO * 3 // 4
FLANK_LETTERS = 20
"""On each side of an alignment, that count towards a frame's composition."""
_COPY_SCORE_SHARE = 1 / 8
"""Of a protein's own score: well below a copy's, and above most failed hits', which are then not traced."""


def could_be_copies(query_lengths: DeviceArray, target_lengths: DeviceArray) -> DeviceArray:
    """Whether an alignment of `COPY_IDENTITY` could span more than half of both."""
    return (COPY_IDENTITY * query_lengths < 2 * target_lengths) & (COPY_IDENTITY * target_lengths < 2 * query_lengths)


def exact_scores(scorer: Aligner, queries: Spans, targets: Spans, progress: Progress = lambda _: None) -> Ints:
    if not len(queries.lengths):
        return np.empty(0, np.int64)
    return np.asarray(align_all(scorer, queries, targets, progress).results[layout.SCORE], np.int64)


@dataclass(frozen=True)
class Thresholds:
    rules: Rules
    scorer: Aligner
    """Gives the mode's exact scores."""
    statistics: Statistics
    queries: QueryGroup

    @cached_property
    def floors(self) -> Ints:
        """For each query, a score that any hit reaches, unless it is an exact match."""
        return self.floors_at(self.rules.max_evalue).clip(self.least_score)

    def floors_at(self, evalue: float) -> Ints:
        lengths, places = self._lengths
        return self.statistics.floors(lengths, evalue, self.scorer.scheme.highest).clip(1)[places]

    @property
    def least_score(self) -> int:
        return max(self.rules.min_score or 1, 1)

    def too_short(self, target_length: int) -> Ints:
        """The queries whose exact match in such a target would not meet `max_evalue`."""
        lengths, places = self._lengths
        needed = self.statistics.least_scores(lengths, self.rules.max_evalue, target_length)
        return np.flatnonzero((self.queries.self_score_range[1] < needed[places]) & (self.queries.side.lengths > 0))

    @cached_property
    def _lengths(self) -> tuple[Ints, Ints]:
        """The different lengths of the queries' shortest frames, and which is each query's."""
        side = self.queries.side
        lengths = np.unique(side.lengths)
        return (lengths + 1 - side.unit).clip(0) // side.unit, lengths.searchsorted(side.lengths)

    def could_pass(self, queries: Ints, scores: Ints, target_lengths: Ints) -> Flags:
        """For scores that may be too high."""
        could_be_exact: Flags = scores >= self.queries.self_scores[queries]
        return self._are_significant(queries, scores, target_lengths) | could_be_exact

    def boxes(self, targets: Side, found: Found) -> tuple[Spans, Spans]:
        return (
            self.queries.side.parts(found.queries, found.query_starts, found.query_ends),
            targets.parts(found.targets, found.target_starts, found.target_ends),
        )

    def traced(self, targets: Side, found: Found) -> Alignments:
        """Within their boxes, from which places count."""
        mode = layout.GLOBAL if self.rules.several else layout.LOCAL
        tracer = replace(self.scorer, scheme=self.scorer.scheme._replace(mode=mode, traceback=1))
        return align_all(tracer, *self.boxes(targets, found))

    def are_hits(self, targets: Side, found: Found) -> Flags:
        is_enough = found.scores >= self.least_score
        is_significant = self._are_significant(found.queries, found.scores, targets.spans.lengths[found.targets])
        could_be_exact: Flags = found.scores >= self.queries.self_scores[found.queries]
        if not self.rules.matrix:  # only an exact match of DNA scores so much
            return is_enough & (is_significant | could_be_exact)
        is_hit = is_enough & is_significant
        if self.rules.mask:
            is_hit[is_hit.copy()] = self._survive_bias(targets, found.take(is_hit))
        if len(failed := np.flatnonzero(is_enough & ~is_hit & (is_significant | could_be_exact))):
            is_hit[failed] = self._pass_by_alignment(targets, found.take(failed), is_significant[failed])
        return is_hit

    def _are_significant(self, queries: Ints, scores: Ints, target_lengths: Ints) -> Flags:
        lengths = self.queries.side.spans.lengths[queries]
        return self.statistics.are_significant(scores, lengths, target_lengths, self.rules.max_evalue)

    def _survive_bias(self, targets: Side, found: Found) -> Flags:
        """Starts from the worst ratio and masked score, and finds the true ones only where they could matter."""
        scheme, masked, lengths = self.scorer.scheme, self.queries.masked, targets.spans.lengths[found.targets]
        most_lost = self.queries.masked_letters[found.queries].astype(np.int64) * (scheme.highest - scheme.lowest)
        scores, ratios = found.scores - most_lost, np.full(len(most_lost), LEAST_RATIO)

        def survive(own: Ints, scores: Ints) -> Flags:
            return self._are_significant(found.queries[own], _scaled(scores[own], ratios[own]), lengths[own])

        survives = self._are_significant(found.queries, _scaled(scores, ratios), lengths)
        if len(own := np.flatnonzero(~survives)):
            ratios[own] = self._lambda_ratios(targets, found.take(own), masked)
            survives[own] = survive(own, scores)
            own = own[~survives[own] & (most_lost[own] > 0)]
        if len(own) and len(own := own[survive(own, found.scores)]):
            query_boxes, target_boxes = self.boxes(targets, found.take(own))
            scores[own] = exact_scores(self.scorer, query_boxes._replace(codes=masked), target_boxes)
            survives[own] = survive(own, scores)
        return survives

    def _pass_by_alignment(self, targets: Side, found: Found, is_significant: Flags) -> Flags:
        """Only the pairs that could pass are traced."""
        queries, self_scores = self.queries.side, self.queries.self_scores[found.queries]
        lengths = np.stack([queries.spans.lengths[found.queries], targets.spans.lengths[found.targets]])
        is_alike = is_significant & could_be_copies(*lengths)
        masked, is_loose = self.queries.masked_letters[found.queries], np.zeros_like(is_alike)
        if self.rules.several:  # the boxes are the alignments' own
            protein = int(queries.is_translated)
            spans_most = 2 * np.stack([boxes.lengths for boxes in self.boxes(targets, found)]) > lengths
            could_be_copy = is_significant & spans_most[protein]
            is_loose = could_be_copy & (masked >= HEAVILY_MASKED * lengths[protein])
            is_alike &= spans_most.all(axis=0)
        else:
            could_be_copy = is_alike & (found.scores >= _COPY_SCORE_SHARE * self_scores)
        survives_unmasked = is_alike & (masked >= HEAVILY_MASKED * lengths[0])
        if len(own := np.flatnonzero(survives_unmasked | is_loose)):
            ratios = self._lambda_ratios(targets, found.take(own), queries.spans.codes)
            survives = self._are_significant(found.queries[own], _scaled(found.scores[own], ratios), lengths[1, own])
            survives_unmasked[own] = survives & (survives_unmasked[own] | (ratios >= ORDINARY_RATIO))

        passes: Flags = could_be_copy | survives_unmasked | (found.scores >= self_scores)
        if len(own := np.flatnonzero(passes)):
            traced = self.traced(targets, found.take(own)).results
            matches, columns = traced[layout.MATCHES], traced[layout.COLUMNS]
            spans = traced[[layout.QUERY_END, layout.TARGET_END]] - traced[[layout.QUERY_START, layout.TARGET_START]]
            spans_enough = self.rules.several | (2 * spans > lengths[:, own]).all(axis=0)
            is_copy = could_be_copy[own] & (matches >= COPY_IDENTITY * columns)
            is_exact = (matches == columns) & (matches == lengths[0, own])
            passes[own] = is_exact | (spans_enough & (is_copy | survives_unmasked[own]))
        return passes

    def _lambda_ratios(self, targets: Side, found: Found, query_codes: DeviceArray) -> Ints:
        queries = _surroundings(self.queries.side, found.queries, found.query_starts, found.query_ends)
        others = _surroundings(targets, found.targets, found.target_starts, found.target_ends)
        device, model = self.scorer.device, Model.of(self.rules.matrix)
        return bias_kernels(device).lambda_ratios(device, model, queries._replace(codes=query_codes), others)


def _surroundings(side: Side, sequences: Ints, starts: Ints, ends: Ints) -> Spans:
    if not side.is_translated:
        return side.spans.take(sequences)
    ends = np.minimum(ends + FLANK_LETTERS, side.spans.lengths[sequences])
    return side.parts(sequences, np.maximum(starts - FLANK_LETTERS, 0), ends)


def _scaled(scores: Ints, ratios: Ints) -> Ints:
    return (scores * ratios + WHOLE_RATIO // 2) // WHOLE_RATIO
