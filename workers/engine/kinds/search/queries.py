"""Some queries on the device, as they are and with their repeats masked."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from workers.engine.algorithms.bias.interface import LETTERS, Model, bias_kernels
from workers.engine.algorithms.dp.aligner import Aligner, Spans
from workers.engine.algorithms.dp.scoring import Scoring
from workers.engine.device.arrays import Bytes, Ints
from workers.engine.input.batch import Batch
from workers.engine.kinds.search.spec import SearchParams

_LEAST_IDENTITY_SCORE = 2
"""Of any amino acid against itself, in any matrix."""


class QueryGroup:
    def __init__(self, batch: Batch, params: SearchParams, scoring: Scoring, encoder: Aligner) -> None:
        self.batch, self.lengths, self.model = batch, batch.lengths, Model.of(params.matrix)
        self.spans = Spans(encoder.encode([batch.residues]), batch.offsets[:-1], self.lengths)
        self.codes: Bytes = scoring.codes[batch.residues]
        self.masked_spans, self.masked_codes = self.spans, self.codes
        if params.mask:
            masked = bias_kernels(encoder.device).mask_repeats(encoder.device, self.model, self.spans)
            self.masked_spans = self.spans._replace(codes=masked)
            self.masked_codes = encoder.device.download(masked[: len(self.codes)])

    def __len__(self) -> int:
        return len(self.lengths)

    @cached_property
    def masked_letters(self) -> Ints:
        return self._sums(self.masked_codes != self.codes)

    @cached_property
    def self_scores(self) -> Ints:
        """What a target that holds the whole query scores at least, in the filter too."""
        own = self.model.scores.diagonal()
        own = np.where(self.model.letters < LETTERS, own, np.minimum(own, -1))
        # Each query's terminator is one of the other letters. A query that is mostly X has no exact matches.
        return np.maximum(self._sums(own[self.codes]) + 1, _LEAST_IDENTITY_SCORE * self.lengths).clip(1)

    def _sums(self, values: NDArray[Any]) -> Ints:
        sums: Ints = np.add.reduceat(values, self.spans.offsets, dtype=np.int64)
        return sums
