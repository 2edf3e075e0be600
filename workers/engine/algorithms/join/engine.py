"""The engine of seeded search for proteins and frames. `hits.interface` gives the contract."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from workers.engine.algorithms.dp.aligner import Aligner
from workers.engine.algorithms.dp.scoring import PAD, Scoring
from workers.engine.algorithms.hits.interface import Found, Queries, Sequences
from workers.engine.algorithms.join import interface as layout
from workers.engine.algorithms.join import seeds
from workers.engine.algorithms.join.interface import Rules, Table, join_kernels
from workers.engine.algorithms.join.tables import build_tables, table_bytes
from workers.engine.contract.progress import Progress, part_of
from workers.engine.device import Device
from workers.engine.device.arrays import DeviceArray, Ints
from workers.engine.device.ordering import device_order

NARROW_GAP, WIDE_GAP = 20, 64
"""An extension's X is the cost of a gap this long. The second is a little above BLAST's, to join what that joins."""
SLICE_LETTERS = 1 << 26
"""Of queries, for one pass over the targets."""
_BYTES_PER_ANCHOR = 96
_LEAST_ANCHORS, _MOST_EXPECTED_ANCHORS, _ANCHORS_PER_LETTER = 1 << 16, 1 << 27, 16
_TASKS_PER_THREAD, _LEAST_LETTERS = 4, 1 << 12


class NoIndex(NamedTuple):
    """The queries are indexed, and the targets only read."""

    nbytes: int = 0


class JoinEngine:
    bytes_per_letter = 0

    def __init__(self, aligner: Aligner, scoring: Scoring, several: bool) -> None:
        self.device, scheme = aligner.device, aligner.scheme
        classes = np.full(layout.TABLE_CODES, layout.OTHER, np.uint8)
        for number, letters in enumerate(seeds.CLASSES):
            classes[scoring.codes[list(letters.encode())]] = number
        classes[PAD] = layout.END
        scores = np.pad(scoring.scores, (0, layout.TABLE_CODES - len(scoring.scores)))
        steps = scores.astype(np.int32) * layout.STEP_SCALE - 1
        scores[PAD] = scores[:, PAD] = np.iinfo(np.int8).min
        steps[PAD] = steps[:, PAD] = -layout.REACH * steps.max()
        self.rules = Rules(
            self.device.upload(classes),
            self.device.upload(scores.ravel()),
            self.device.upload(steps.ravel()),
            scheme.gap_open,
            scheme.gap_extend,
            narrow_drop=scheme.gap_open + scheme.gap_extend * NARROW_GAP,
            wide_drop=scheme.gap_open + scheme.gap_extend * WIDE_GAP,
            several=int(several),
        )

    def index(self, targets: Sequences) -> NoIndex:
        return NoIndex()

    def search(self, queries: Queries, targets: Sequences, index: NoIndex, progress: Progress) -> Iterator[Found]:
        device, kernels = self.device, join_kernels(self.device)
        query_offsets, target_offsets = device.download(queries.sequences.offsets), device.download(targets.offsets)
        threads = device.threads if kernels.RUNS_ON_ITS_THREAD else 1
        shares = _TASKS_PER_THREAD * threads if threads > 1 else 1
        tasks = _cut(target_offsets, min(kernels.TASK_LETTERS, max(target_offsets[-1] // shares, _LEAST_LETTERS)))
        letters = min(SLICE_LETTERS, device.workspace_bytes // 2 // table_bytes(self.rules))
        # Threads share a table and take a range of targets each. If the targets are too few, each has its own table.
        side_by_side = len(tasks) < threads and query_offsets[-1] > _LEAST_LETTERS * threads
        letters = min(letters, query_offsets[-1]) // threads if side_by_side else letters
        room = max(device.workspace_bytes // 2 // _BYTES_PER_ANCHOR // threads, 1)
        joiner = _Joiner(device, self.rules, queries, targets, query_offsets, target_offsets, tasks, room)

        def find(own: range) -> Found:
            # Only one long query can be far too large for a table, and then its frames take turns.
            frames = _cut(query_offsets[own.start : own.stop + 1] - query_offsets[own.start], 2 * letters)
            told = (lambda _: None) if side_by_side else progress
            return Found.join([joiner.find(own[each.start : each.stop], told) for each in frames])

        slices = _cut(query_offsets, letters, queries.frames)
        for own, found in zip(slices, (device.map if side_by_side else map)(find, slices), strict=True):
            progress(query_offsets[own.stop] / query_offsets[-1])
            yield found


def _cut(offsets: Ints, letters: int, step: int = 1) -> list[range]:
    """The sequences in about equal ranges of about so many letters at most, cut at multiples of `step`."""
    shares = np.linspace(0, offsets[-1], -(-offsets[-1] // max(letters, 1)) + 1)
    cuts = np.unique(offsets[::step].searchsorted(shares)) * step
    return [range(*ends) for ends in pairwise(cuts.tolist())]


@dataclass(frozen=True)
class _Joiner:
    """Takes the targets past the tables of some queries."""

    device: Device
    rules: Rules
    queries: Queries
    targets: Sequences
    query_offsets: Ints
    target_offsets: Ints
    tasks: list[range]
    """Of targets."""
    room: int
    """For one task's anchors."""

    def find(self, queries: range, progress: Progress) -> Found:
        tables, parts = build_tables(self.device, self.rules, self.queries, queries, self.query_offsets), []
        for part in self.device.map(partial(self._boxes, tables, queries), self.tasks):
            parts.append(part)
            before, after = self.query_offsets[[queries.start, queries.stop]] / self.query_offsets[-1]
            part_of(progress, before, after)(len(parts) / len(self.tasks))
        return Found.join(parts)

    def _boxes(self, tables: list[Table], queries: range, targets: range, expected: int = 0) -> Found:
        """Halves the targets, or else the queries, until their anchors fit."""
        device, sides = self.device, ((self.query_offsets, queries), (self.target_offsets, targets))
        query_places, target_places = (range(offsets[own.start], offsets[own.stop]) for offsets, own in sides)
        guess = max(_ANCHORS_PER_LETTER * min(len(query_places), len(target_places)), _LEAST_ANCHORS)
        expected = expected or min(guess, _MOST_EXPECTED_ANCHORS, self.room)
        anchors = device.xp.empty((expected, layout.ANCHOR_COLUMNS), np.int32)
        count = join_kernels(device).join(
            device, self.rules, tables, self.queries, self.targets, query_places, target_places, anchors
        )
        if count <= expected:
            return self._extended(anchors[:count])
        del anchors
        if count <= self.room or len(queries) == len(targets) == 1:
            return self._boxes(tables, queries, targets, count)
        if len(targets) > 1:
            return Found.join([self._boxes(tables, queries, half, self.room) for half in _halves(targets)])
        return Found.join([self._boxes(tables, half, targets, self.room) for half in _halves(queries)])

    def _extended(self, anchors: DeviceArray) -> Found:
        device, xp = self.device, self.device.xp
        if not len(anchors):
            return Found._make([*np.empty((2 + layout.BOX_COLUMNS, 0), np.int64), None])
        queries, query_at, target_at = (
            anchors[:, column].astype(np.int64) for column in (layout.QUERY, layout.QUERY_AT, layout.TARGET_AT)
        )
        targets = xp.searchsorted(self.targets.offsets, target_at, "right") - 1
        keys = [queries << 32 | targets]
        if self.rules.several:
            diagonals = target_at - self.targets.offsets[targets] - (query_at - self.queries.sequences.offsets[queries])
            keys.append(diagonals + (1 << layout.LOCUS_BITS - 1) >> layout.LOCUS_BITS)
        order = device_order(xp, *keys)
        is_bound = xp.zeros(len(order) + 1, np.bool_)
        is_bound[:: len(order)] = True
        for key in keys:
            is_bound[1:-1] |= xp.diff(key.take(order)) != 0
        bounds = xp.flatnonzero(is_bound)
        boxes = join_kernels(device).extend(
            device,
            self.rules,
            self.queries,
            self.targets,
            anchors.take(order, axis=0),
            bounds,
            targets[order[bounds[:-1]]],
        )
        rows = xp.flatnonzero(boxes[:, layout.SCORE])
        own = order.take(rows)
        columns = xp.concatenate([queries.take(own)[None], targets.take(own)[None], boxes.take(rows, axis=0).T])
        return Found._make([*device.download(columns), None])


def _halves(whole: range) -> tuple[range, range]:
    return whole[: len(whole) // 2], whole[len(whole) // 2 :]
