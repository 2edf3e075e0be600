"""Pairs of sequences on a device to their best alignments."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from workers.engine.algorithms.dp import interface as layout
from workers.engine.algorithms.dp import shapes
from workers.engine.algorithms.dp.interface import GLOBAL, LOCAL, UNREACHED, Kernels, Results, Scheme, Tables
from workers.engine.algorithms.dp.scoring import Scoring
from workers.engine.algorithms.dp.windows import cut_targets
from workers.engine.contract.errors import InputError, OverBudgetError
from workers.engine.device import Device
from workers.engine.device.arrays import Bytes, DeviceArray, Ints
from workers.engine.device.jit import compiled

_RUN_BYTES = 11
"""The longest that a CIGAR's number and operation can be."""


class Spans(NamedTuple):
    """One side of some pairs: stretches of `Aligner.encode`'s codes. Offsets and lengths are on the host."""

    codes: DeviceArray
    offsets: Ints
    lengths: Ints

    def take(self, which: Ints | slice) -> "Spans":
        return Spans(self.codes, self.offsets[which], self.lengths[which])


class Alignments(NamedTuple):
    results: Results
    """A column for each pair, with the rows that `interface` names."""
    cigars: pa.StringArray | None
    """Of `=`, `X`, `I` and `D`. None without traceback, and empty for a pair below `min_score`."""

    def take(self, pairs: Ints) -> "Alignments":
        return Alignments(self.results.take(pairs, axis=1), None if self.cigars is None else self.cigars.take(pairs))


@dataclass(frozen=True)
class Aligner:
    """A scoring scheme on a device. Threads may share it."""

    device: Device
    scheme: Scheme
    tables: Tables

    @classmethod
    def build(
        cls,
        device: Device,
        scoring: Scoring,
        mode: int,
        gap_open: int,
        gap_extend: int,
        *,
        traceback: bool,
        band: int | None = None,
        min_score: int | None = None,
    ) -> "Aligner":
        """A gap of L letters costs `gap_open + L * gap_extend`. Pairs below `min_score` are scored but not traced."""
        scheme = Scheme(
            mode=mode,
            gap_open=gap_open,
            gap_extend=gap_extend,
            band=layout.NO_BAND if band is None else band,
            highest=int(scoring.scores.max()),
            lowest=int(scoring.scores.min()),
            traceback=int(traceback),
            min_score=UNREACHED if min_score is None else min_score,
        )
        arrays = (scoring.codes, scoring.scores, scoring.identical, scoring.complements, scoring.scores.max(axis=1))
        tables = Tables(*map(device.upload, arrays))
        device.synchronize()
        return cls(device, scheme, tables)

    @property
    def kernels(self) -> Kernels:
        kernels: Kernels = self.device.kernels(__package__)
        return kernels

    def encode(self, pieces: list[Bytes]) -> DeviceArray:
        """Letters as codes on the device, each at its place in the joined pieces."""
        return self.kernels.encode(self.device, pieces, self.tables.codes)

    def align(self, queries: Spans, targets: Spans) -> Alignments:
        """Query i with target i, for one task of `tasks.cut`. `tasks.align_all` takes any number."""
        if not (pieces := cut_targets(self.scheme, queries.lengths, targets.lengths, self.kernels.TASK_PAIRS // 2)):
            return self._align_whole(queries, targets)
        scorer = replace(self, scheme=self.scheme._replace(traceback=0))
        parts = Spans(targets.codes, targets.offsets[pieces.pairs] + pieces.starts, pieces.lengths)
        long, *windows = pieces.windows(scorer._align_whole(queries.take(pieces.pairs), parts).results)
        starts, lengths = np.zeros_like(targets.offsets), targets.lengths.copy()
        starts[long], lengths[long] = windows
        found = self._align_whole(queries, Spans(targets.codes, targets.offsets + starts, lengths))
        found.results[layout.TARGET_END] += starts
        if self.scheme.traceback:
            found.results[layout.TARGET_START] += starts * (found.results[layout.SCORE] >= self.scheme.min_score)
        return found

    def _align_whole(self, queries: Spans, targets: Spans) -> Alignments:
        scheme, count = self.scheme, len(queries.lengths)
        pairs = np.empty((layout.PAIR_ROWS, count), np.int64)
        results = np.zeros((layout.RESULT_ROWS if scheme.traceback else layout.SWEEP_ROWS, count), np.int32)
        room = self.device.workspace_bytes
        pair, fits_cells = _begin(scheme, queries[1:], targets[1:], room, pairs, results)
        if pair >= 0:
            fault = f"a pair of {queries.lengths[pair]:,} by {targets.lengths[pair]:,} letters is too large"
            if fits_cells:
                raise OverBudgetError(
                    f"{fault}: it needs more than the {room:,} bytes of workspace that SEQWARP_MEMORY_BUDGET allows"
                )
            raise InputError(
                f"{fault}: its scores could span {shapes.WIDE_VALUES:,} points, "
                f"or a side has {layout.NO_BAND:,} letters"
            )
        results, text = self.kernels.align(
            self.device, scheme, self.tables, queries.codes, targets.codes, pairs, results
        )
        if not scheme.traceback:
            return Alignments(results, None)
        offsets = np.zeros(count + 1, np.int32)
        results[layout.TEXT_BYTES].cumsum(out=offsets[1:])
        return Alignments(results, pa.StringArray.from_buffers(count, pa.py_buffer(offsets), pa.py_buffer(text)))


@compiled
def _begin(
    scheme: Scheme, queries: tuple[Ints, ...], targets: tuple[Ints, ...], room: int, pairs: Ints, results: Results
) -> tuple[int, bool]:
    """Fill in `pairs`, and each one's best alignment on the border.

    Returns a pair that is too large or -1, and whether its scores at least would fit.
    """
    text_end = 0
    for i in range(pairs.shape[1]):
        rows, columns = queries[1][i], targets[1][i]
        low, high = shapes.diagonals(rows, columns, scheme.band)
        fits_cells = shapes.fits_cells(scheme, rows, columns)
        if not (fits_cells and shapes.fits_room(scheme, rows, columns, high - low + 1, room)):
            return i, fits_cells
        # At worst, every query letter is a run and has a deletion beside it.
        text_end += 2 * rows + min(2 * columns, _RUN_BYTES * (rows + 1)) if scheme.traceback else 0
        pairs[layout.QUERY_OFFSET, i], pairs[layout.QUERY_LENGTH, i] = queries[0][i], rows
        pairs[layout.TARGET_OFFSET, i], pairs[layout.TARGET_LENGTH, i] = targets[0][i], columns
        pairs[layout.TEXT_END, i] = text_end
        if scheme.mode != LOCAL:
            end = columns if scheme.mode == GLOBAL else 0
            on_border = rows == 0 or (end == 0 and low == -rows)
            results[layout.SCORE, i] = shapes.gap(scheme, rows + end) if on_border else UNREACHED
            results[layout.QUERY_END, i], results[layout.TARGET_END, i] = rows, end
    return -1, True
