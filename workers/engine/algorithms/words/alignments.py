"""From segments to the alignments that a search reports."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numba import uint64
from numpy.typing import NDArray

from workers.engine.algorithms.hits.interface import Found
from workers.engine.algorithms.seeds.alignments import Alignments
from workers.engine.algorithms.seeds.interface import LENGTH, QUERY, TARGET
from workers.engine.algorithms.seeds.scoring import UNKNOWN
from workers.engine.algorithms.seeds.spelling import Speller
from workers.engine.algorithms.words.interface import Kernels
from workers.engine.algorithms.ydrop.gapped import GappedAligner
from workers.engine.device.arrays import Bytes, Ints
from workers.engine.device.jit import compiled
from workers.engine.device.spans import sums_of, tasks
from workers.engine.output.formats import strings

NEAR_DIAGONALS = 50
"""As blastn does, leave out an alignment that lies within a better one's spans, and starts or ends this near it."""
_SEGMENT_WEIGHT = 256
"""In bases: what an extension costs beyond its segment."""
_MOST_TASK_WEIGHT = 1 << 26


@dataclass(frozen=True)
class PairAligner:
    """Each pair of a query and a target is aligned as if alone, so threads can share them out."""

    aligner: GappedAligner
    corrections: NDArray[np.int8]
    """The aligner scores any IUPAC code as N. For two codes, what they score beyond that."""
    floors: NDArray[np.int32]

    def align(self, segments: Ints, ranks: Ints) -> Iterator[Found]:
        """`segments` are those of one pair after another, and `ranks` their places among its own, the best first."""
        device, bounds = self.aligner.device, np.append(np.flatnonzero(ranks == 0), len(ranks))
        weights = np.diff(np.append(0, (segments[:, LENGTH] + _SEGMENT_WEIGHT).cumsum())[bounds])
        kernels: Kernels = device.kernels(__package__)
        weight = min(max(int(weights.sum()) // device.threads + 1, kernels.TASK_BASES), _MOST_TASK_WEIGHT)

        def align(pairs: slice) -> Found:
            own = slice(bounds[pairs.start], bounds[pairs.stop])
            # Every pair's best go first. By the others' turn, most of them lie on an alignment, and cost nothing.
            return self._align(segments[own].take(ranks[own].argsort(kind="stable"), axis=0))

        return device.map(align, list(tasks(weights, weight)) or [slice(0, 0)])

    def _align(self, segments: Ints) -> Found:
        target, query = self.aligner.target, self.aligner.query
        found = self.aligner.align(segments, lambda _: None)
        gains = np.empty(len(found.runs), np.int64)
        _correct(target.codes, query.codes, self.corrections, found.runs, gains)
        found = found._replace(scores=found.scores + sums_of(gains, found.run_counts))
        found = found.take(found.scores >= self.floors[query.strands_at(found.starts[:, QUERY])])
        found = found.take(~_are_inside_others(found))
        starts, ends = found.starts, found.ends
        targets, queries = target.strands_at(starts[:, TARGET]), query.strands_at(starts[:, QUERY])
        cigars = pa.array([], pa.string())
        if len(starts):
            (text, text_ends), _ = Speller(target, query, found).cigars(np.arange(len(starts)))
            cigars = strings(text.copy(), np.append(0, text_ends))
        places = (
            *(each[:, QUERY] - query.starts[queries] for each in (starts, ends)),
            *(each[:, TARGET] - target.starts[targets] for each in (starts, ends)),
        )
        return Found._make([queries, targets, found.scores, *places, cigars])


@compiled
def _correct(target: Bytes, query: Bytes, corrections: NDArray[np.int8], runs: Ints, gains: Ints) -> None:
    for run in range(len(runs)):
        row, column, gain = runs[run, TARGET], runs[run, QUERY], 0
        for at in range(runs[run, LENGTH]):
            own, other = target[uint64(row + at)], query[uint64(column + at)]
            if (own | other) & UNKNOWN:
                gain += corrections[own, other]
        gains[run] = gain


def _are_inside_others(found: Alignments) -> NDArray[np.bool_]:
    starts, ends, inside = found.starts.copy(), found.ends.copy(), np.zeros(len(found.scores), np.bool_)
    for corners in starts, ends:
        diagonals = corners[:, TARGET] - corners[:, QUERY]
        _mark_inside(diagonals.argsort(), diagonals, starts, ends, found.scores, inside)
    return inside


@compiled
def _mark_inside(
    order: Ints, diagonals: Ints, starts: Ints, ends: Ints, scores: Ints, inside: NDArray[np.bool_]
) -> None:
    for place in range(len(order)):
        for later in range(place + 1, len(order)):
            inner, outer = order[place], order[later]
            if diagonals[outer] - diagonals[inner] >= NEAR_DIAGONALS:
                break
            if scores[inner] > scores[outer]:
                inner, outer = outer, inner
            is_inside = scores[inner] < scores[outer]
            for side in (TARGET, QUERY):
                is_inside &= (starts[outer, side] <= starts[inner, side]) & (ends[inner, side] <= ends[outer, side])
            inside[inner] |= is_inside
