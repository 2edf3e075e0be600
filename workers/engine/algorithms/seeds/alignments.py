"""What any stage finds."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numba import uint64
from numpy.typing import NDArray

from workers.engine.algorithms.seeds.interface import LENGTH, QUERY, RUN_COLUMNS, SCORE
from workers.engine.device.arrays import Ints
from workers.engine.device.jit import compiled, inlined
from workers.engine.device.spans import sums_of


class Alignments(NamedTuple):
    scores: Ints
    run_counts: Ints
    runs: Ints
    """Each alignment's in turn, along the target. Whatever lies between two of one alignment is gaps."""

    @staticmethod
    def join(parts: Sequence["Alignments"]) -> "Alignments":
        nothing = Alignments(np.empty(0, np.int64), np.empty(0, np.int64), np.empty((0, RUN_COLUMNS), np.int64))
        return Alignments(*map(np.concatenate, zip(nothing, *parts, strict=True)))

    @staticmethod
    def of_segments(segments: Ints) -> "Alignments":
        return Alignments(segments[:, SCORE], np.ones(len(segments), np.int64), segments[:, :RUN_COLUMNS].copy())

    @property
    def first_runs(self) -> Ints:
        firsts: Ints = self.run_counts.cumsum() - self.run_counts
        return firsts

    @property
    def starts(self) -> Ints:
        """A row for each alignment, with its `TARGET` and its `QUERY`."""
        return self.runs.take(self.first_runs, axis=0)[:, :LENGTH]

    @property
    def ends(self) -> Ints:
        lasts = self.runs.take(self.run_counts.cumsum() - 1, axis=0)
        ends: Ints = lasts[:, :LENGTH] + lasts[:, LENGTH, None]
        return ends

    @property
    def pairs(self) -> Ints:
        return sums_of(self.runs, self.run_counts)[:, LENGTH]

    @property
    def columns(self) -> Ints:
        columns: Ints = (self.ends - self.starts).sum(axis=1) - self.pairs
        return columns

    def take(self, which: Ints | NDArray[np.bool_]) -> "Alignments":
        counts = self.run_counts[which]
        return Alignments(self.scores[which], counts, self._runs_from(self.first_runs[which], counts))

    def clip(self, which: Ints, starts: Ints, ends: Ints) -> "Alignments":
        """Of each of these alignments, the pairs in a span of the query. They keep its score, and may be none."""
        firsts, lasts = self.first_runs[which], self.run_counts.cumsum()[which]
        _narrow(self.runs, np.ascontiguousarray(starts), np.ascontiguousarray(ends), firsts, lasts)
        counts = (lasts - firsts) * (starts < ends)
        runs, some = self._runs_from(firsts, counts), counts > 0
        lasts = counts.cumsum()[some] - 1
        firsts = lasts + 1 - counts[some]
        runs[firsts] += np.outer(np.maximum(starts[some] - runs[firsts, QUERY], 0), [1, 1, -1])
        runs[lasts, LENGTH] = np.minimum(runs[lasts, LENGTH], ends[some] - runs[lasts, QUERY])
        return Alignments(self.scores[which], counts, runs)

    def _runs_from(self, firsts: Ints, counts: Ints) -> Ints:
        runs = np.empty((counts.sum(), RUN_COLUMNS), np.int64)
        _gather(self.runs.reshape(-1), firsts, counts, runs.reshape(-1))
        return runs


@inlined
def gap_before(runs: Ints, run: int, side: int) -> int:
    """The bases of one side between a run and the one before."""
    gap: int = runs[run, side] - runs[run - 1, side] - runs[run - 1, LENGTH]
    return gap


@compiled
def reverse_runs(runs: Ints) -> None:
    for run in range(len(runs) // 2):
        for column in range(RUN_COLUMNS):
            runs[run, column], runs[-1 - run, column] = runs[-1 - run, column], runs[run, column]


@compiled
def _gather(runs: Ints, firsts: Ints, counts: Ints, gathered: Ints) -> None:
    size = 0
    for own in range(len(firsts)):
        for at in range(RUN_COLUMNS * firsts[own], RUN_COLUMNS * (firsts[own] + counts[own])):
            gathered[uint64(size)], size = runs[uint64(at)], size + 1


@compiled
def _narrow(runs: Ints, starts: Ints, ends: Ints, firsts: Ints, lasts: Ints) -> None:
    """Each range of runs, to those that reach into its span."""
    for span in range(len(starts)):
        for is_end in range(2):
            low, high = firsts[span], lasts[span]
            while low < high:
                run = (low + high) // 2
                if runs[run, QUERY] < ends[span] if is_end else runs[run, QUERY] + runs[run, LENGTH] <= starts[span]:
                    low = run + 1
                else:
                    high = run
            (lasts if is_end else firsts)[span] = low
