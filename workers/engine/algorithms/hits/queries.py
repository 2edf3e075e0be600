"""Some queries on the device, as they are and with their repeats masked."""

from collections.abc import Sequence
from functools import cached_property, reduce

import numpy as np
import pyarrow as pa

from workers.engine.algorithms.bias.interface import Model, bias_kernels
from workers.engine.algorithms.dp.aligner import Aligner
from workers.engine.algorithms.dust.interface import dust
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
        if rules.matrix:
            kernels, model = bias_kernels(self._device), Model.of(rules.matrix)
            if rules.mask:
                self.masked = kernels.mask_repeats(self._device, model, side.sequences)
            self._tallies = kernels.tally(self._device, model, side.sequences, self.masked)
            self.self_scores, self.masked_letters = self._device.download(self._tallies)
        else:
            self.masked = dust(self._device, side.sequences) if rules.mask else self.masked
            self.self_scores = MATCH * side.spans.lengths

    def __len__(self) -> int:
        return len(self.side)

    @cached_property
    def self_score_range(self) -> tuple[Ints, Ints]:
        """The least and the most among a record's sequences."""
        if not self.side.is_translated:
            return (self.self_scores[:: self.side.frames],) * 2
        device, frames = self._device, list(self._tallies[0].reshape(-1, self.side.frames).T)
        return device.download(reduce(device.xp.minimum, frames)), device.download(reduce(device.xp.maximum, frames))

    def names(self, records: Ints) -> pa.StringArray:
        """Of one or more, in ascending order."""
        names, first = [], 0
        for batch in self._batches:
            if len(own := records[slice(*records.searchsorted([first, first + len(batch)]))]):
                names.append(batch.headers_of(own - first).names())
            first += len(batch)
        return pa.concat_arrays(names)
