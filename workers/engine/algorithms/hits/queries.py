"""Some queries on the device, as they are and with their repeats masked."""

from collections.abc import Sequence
from functools import cached_property, reduce

import numpy as np
import pyarrow as pa

from workers.engine.algorithms.bias.interface import Model, bias_kernels
from workers.engine.algorithms.dp.aligner import Aligner
from workers.engine.algorithms.dust.interface import dust
from workers.engine.algorithms.exact.degenerate import variants_of
from workers.engine.algorithms.hits.interface import STRETCH_BASES
from workers.engine.algorithms.hits.rules import Rules
from workers.engine.algorithms.hits.sides import Side
from workers.engine.algorithms.statistics.karlin_altschul import MATCH
from workers.engine.device.arrays import Ints
from workers.engine.input.reader import AnyBatch


class QueryGroup:
    """`self_scores` and `masked_letters` are by sequence, and all else by record."""

    def __init__(self, batches: Sequence[AnyBatch], rules: Rules, encoder: Aligner) -> None:
        self._batches, self._device = batches, encoder.device
        self.side = side = Side.of(encoder, rules.query_reading, batches)
        self.masked = side.sequences.codes
        self.is_long = side.lengths > (STRETCH_BASES if side.frames > 1 else np.inf)
        """Whether `max_hits` counts for each stretch of it."""
        kernels, self.variants = bias_kernels(self._device), None
        if rules.matrix:
            model = Model.of(rules.matrix)
            self.masked = kernels.mask_repeats(self._device, model, side.sequences) if rules.mask else self.masked
            own_scores = model.self_scores
        else:
            self.masked = dust(self._device, side.sequences) if rules.mask else self.masked
            self.variants = variants_of(self._device, rules.scoring, side.spans)
            own_scores = np.full(len(rules.scoring.scores), MATCH, np.int8)
        self._tallies = kernels.tally(self._device, own_scores, side.sequences, self.masked)
        self.self_scores, self.masked_letters = self._device.download(self._tallies)

    def __len__(self) -> int:
        return len(self.side)

    @cached_property
    def self_score_range(self) -> tuple[Ints, Ints]:
        """The least and the most among a record's sequences."""
        if not self.side.is_translated:
            return (self.self_scores[:: self.side.frames],) * 2
        device, frames = self._device, list(self._tallies[0].reshape(-1, self.side.frames).T)
        return device.download(reduce(device.xp.minimum, frames)), device.download(reduce(device.xp.maximum, frames))

    @property
    def mostly_repeats(self) -> Ints:
        """The queries of blastn whose masks leave too few seeds for near matches."""
        is_masked = self.variants is not None and 2 * self.masked_letters[:: self.side.frames] > self.side.lengths
        return np.flatnonzero(is_masked)

    @property
    def too_vague(self) -> Ints:
        return np.unique(self.variants.too_vague // self.side.frames) if self.variants else np.empty(0, np.int64)

    def names(self, records: Ints) -> pa.StringArray:
        """Of one or more, in ascending order."""
        names, first = [], 0
        for batch in self._batches:
            if len(own := records[slice(*records.searchsorted([first, first + len(batch)]))]):
                names.append(batch.headers_of(own - first).names())
            first += len(batch)
        return pa.concat_arrays(names)
