"""A group's hits, gathered block by block: judged, cut to `max_hits`, traced and described, on all threads."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import pairwise
from typing import NamedTuple, TypeVar

import numpy as np
import pyarrow as pa

from workers.engine.algorithms.dp import interface as layout
from workers.engine.algorithms.hits.database import Block
from workers.engine.algorithms.hits.interface import Found
from workers.engine.algorithms.hits.ranking import rank
from workers.engine.algorithms.hits.thresholds import Thresholds
from workers.engine.device.arrays import Ints
from workers.engine.device.ordering import sort_order

T = TypeVar("T")

LEAST_TASK_ROWS, MOST_TASK_ROWS = 1 << 12, 1 << 17
GPU_SHARES = 6
"""Tasks for each part of the alignments. Beside a GPU they are mostly calls, so more would only queue for the GIL."""

Judge = Callable[[Block, Found], Found]
"""The hits among some alignments."""
Describe = Callable[[Block, Found], pa.RecordBatch]
"""A row for each traced hit, with a `score`."""


class Hits(NamedTuple):
    """In the order of their queries."""

    records: Ints
    found: Found
    """As they were before tracing, which decides their rank. Targets are numbered through the database."""
    rows: pa.RecordBatch

    def of_queries(self, first: int, end: int) -> "Hits":
        own = slice(*self.records.searchsorted([first, end]))
        return Hits(self.records[own], Found(*(column[own] for column in self.found[:-1])), self.rows[own])


class Collection:
    def __init__(self, thresholds: Thresholds, describe: Describe) -> None:
        self._thresholds, self._describe, self._queries = thresholds, describe, thresholds.queries
        self._device, self._parts = thresholds.scorer.device, list[Hits]()
        self._shares = self._device.threads if self._device.backend == "cpu" else GPU_SHARES
        self.is_cut_off = np.zeros(len(self._queries), np.bool_)
        self.has_hits = np.zeros(len(self._queries), np.bool_)

    def __len__(self) -> int:
        return sum(len(part.records) for part in self._parts)

    def add(self, block: Block, parts: Iterable[Found], judge: Judge = lambda _, found: found) -> None:
        if self._parts and block.first_record:  # so that what is held does not grow with the blocks
            self._parts = list(self._device.map(partial(self._merged, False), self._ranges()))
        tasks = ((found, rows) for found in parts for rows in self._tasks(found))
        described = self._device.map(lambda task: self._described(block, judge(block, task[0].take(task[1]))), tasks)
        self._parts += filter(None, described)

    def rows(self, finish: Callable[[pa.RecordBatch], T]) -> Iterator[T]:
        """What `finish` makes of the final rows, some queries at a time."""
        parts = sorted(self._parts, key=lambda part: int(part.records[0]))
        if not self._queries.is_long.any() and all(
            one.records[-1] < other.records[0] for one, other in pairwise(parts)
        ):
            return self._device.map(lambda part: finish(part.rows), parts)  # each has all of its queries' hits
        return self._device.map(lambda queries: finish(self._merged(True, queries).rows), self._ranges())

    def _tasks(self, found: Found) -> Iterator[Ints]:
        """The rows of whole queries."""
        size = min(max(len(found.queries) // self._shares, LEAST_TASK_ROWS), MOST_TASK_ROWS)
        if len(found.queries) <= size:
            return iter([np.arange(len(found.queries))] if len(found.queries) else [])
        order, frames = sort_order(self._device, found.queries), self._queries.side.frames
        firsts = found.queries[order[::size]] // frames * frames
        return iter(np.split(order, np.unique(found.queries.searchsorted(firsts, sorter=order))[1:]))

    def _ranked(self, found: Found, are_all: bool) -> Ints:
        kept, cut_off = rank(self._queries, found, self._thresholds.rules.max_hits, are_all)
        self.is_cut_off[cut_off] = True
        return kept

    def _described(self, block: Block, found: Found) -> Hits | None:
        if not len(found.queries):
            return None
        found = found.take(self._ranked(found, are_all=False))
        traced = self._traced(block, found) if found.cigars is None else found
        records = found.queries // self._queries.side.frames
        if (traced.scores != found.scores).any():
            order = _best_first(records, traced.scores)
            found, traced = found.take(order), traced.take(order)
        rows = self._describe(block, traced)
        self.has_hits[records] = True
        targets = found.targets + block.first_record * block.side.frames
        return Hits(records, found._replace(targets=targets, cigars=None), rows)

    def _traced(self, block: Block, found: Found) -> Found:
        results, cigars = self._thresholds.traced(block.side, found)
        return found._replace(
            scores=results[layout.SCORE].astype(np.int64),
            query_starts=found.query_starts + results[layout.QUERY_START],
            query_ends=found.query_starts + results[layout.QUERY_END],
            target_starts=found.target_starts + results[layout.TARGET_START],
            target_ends=found.target_starts + results[layout.TARGET_END],
            cigars=cigars,
        )

    def _ranges(self) -> Iterator[tuple[int, int]]:
        """Of queries, each with some hits."""
        step = LEAST_TASK_ROWS
        marks = np.sort(np.concatenate([np.empty(0, np.int64), *(part.records[::step] for part in self._parts)]))
        stride = min(max(len(marks) // self._shares, 1), MOST_TASK_ROWS // step)
        return pairwise([*np.unique(marks[::stride]).tolist(), len(self._queries)])

    def _merged(self, are_all: bool, queries: tuple[int, int]) -> Hits:
        first, end = queries
        parts = [
            part.of_queries(*queries) for part in self._parts if part.records[0] < end and part.records[-1] >= first
        ]
        found, rows = Found.join([part.found for part in parts]), pa.concat_batches([part.rows for part in parts])
        kept = self._ranked(found, are_all)
        records = found.queries[kept] // self._queries.side.frames
        kept = kept[_best_first(records, rows["score"].to_numpy()[kept])]
        return Hits(records, found.take(kept), rows.take(kept))


def _best_first(records: Ints, scores: Ints) -> Ints:
    """The order by the traced scores, which may be above those that decided the ranks."""
    return ((records << 32) - scores).argsort(kind="stable")
