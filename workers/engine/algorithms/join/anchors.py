"""From seed hits with like windows to anchors, in Numba. `interface` defines them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from workers.engine.algorithms.hits.interface import Sequences
from workers.engine.algorithms.join import interface as layout
from workers.engine.algorithms.join import windows
from workers.engine.algorithms.join.interface import SEED_AT, WINDOW, Rules, Table
from workers.engine.algorithms.join.windows import signed
from workers.engine.device.arrays import Bytes, Ints
from workers.engine.device.jit import compiled, inlined, popcount
from workers.engine.device.prefetch import prefetch

Rows = NDArray[np.int32]
HIT_COLUMNS = 4
"""A hit's entry in the table, its place in the targets, its matches, and the number of its shape."""


class Task(NamedTuple):
    queries: Sequences
    floors: Rows
    query_places: tuple[int, int]
    targets: Bytes
    anchors: Rows


@compiled
def add_anchors(rules: Rules, table: Table, task: Task, hits: Ints, count: int) -> int:
    """After `count` others. Returns how many there are then. Each pass fetches what the next one reads."""
    for hit in range(len(hits)):
        prefetch(table.places, hits[hit, 0])
    for hit in range(len(hits)):
        centre = (table.places[hits[hit, 0]] & (1 << layout.COPY_BIT) - 1) + layout.CENTRE
        prefetch(task.queries.codes, centre - layout.REACH)
        prefetch(task.queries.codes, centre + layout.REACH - 1)
    for hit in range(len(hits)):
        entry, target_at, matches, number = hits[hit, 0], hits[hit, 1], hits[hit, 2], hits[hit, 3]
        is_copy, place = divmod(signed(table.places[entry]), 1 << layout.COPY_BIT)
        if is_copy:
            blanks = table.windows[entry, 1] & table.windows[entry, 2] & table.windows[entry, 3]
            counts = 100 * popcount(np.uint64(matches)) >= layout.COPY_PERCENT * (WINDOW - popcount(np.uint64(blanks)))
        else:
            is_strong = popcount(np.uint64(matches)) >= layout.STRONG_MATCHES
            counts = not (is_strong and _follows_another(table.seeding.shapes, number, matches))
        if counts and task.query_places[0] <= place < task.query_places[1]:
            count = _add_anchor(rules, table.seeding, task, place + layout.CENTRE, target_at + layout.CENTRE, count)
    return count


@inlined
def _follows_another(shapes: NDArray[np.uint32], number: int, matches: int) -> bool:
    """Whether the window also shows a hit of an earlier shape, or of this one further left."""
    for other in range(number + 1):
        hits, shape = windows.PLANE if other < number else (1 << SEED_AT) - 1, shapes[other] >> SEED_AT
        for offset in range(layout.MAX_SPAN):
            hits &= matches >> offset if shape >> offset & 1 else hits
        if hits:
            return True
    return False


@inlined
def _add_anchor(rules: Rules, seeding: layout.Seeding, task: Task, query_at: int, target_at: int, count: int) -> int:
    left, right = _reach(rules, task, query_at, target_at, -1), _reach(rules, task, query_at, target_at, 1)
    score, query, beyond = left[0] + right[0], 0, len(task.floors)
    if score < seeding.least_score:
        return count
    while beyond - query > 1:
        middle = (query + beyond) // 2
        query, beyond = (middle, beyond) if task.queries.offsets[middle] <= query_at else (query, middle)
    if 100 * score < seeding.anchor_percent * task.floors[query]:
        return count
    span = 0
    for step, gained in (-1, left[1]), (1, right[1]):
        moved = step * gained
        while rules.several and gained > layout.GOES_ON:
            more, gained = _reach(rules, task, query_at + moved, target_at + moved, step)
            score, moved = score + more, moved + step * gained
        span += moved
    if count < len(task.anchors):
        own = task.anchors[count]
        own[layout.QUERY], own[layout.ANCHOR_SCORE] = query, score
        own[layout.QUERY_AT], own[layout.TARGET_AT] = query_at + span // 2, target_at + span // 2
    return count + 1


@inlined
def _reach(rules: Rules, task: Task, query_at: int, target_at: int, step: int) -> tuple[int, int]:
    """The best gap-free extension's score and length."""
    queries, targets = task.queries.codes, task.targets
    letters = layout.REACH if step > 0 else min(query_at, target_at, layout.REACH)
    query_at, target_at, total, best = query_at - (step < 0), target_at - (step < 0), 0, 0
    for i in range(letters):
        pair = queries[np.uint64(query_at + step * i)] * layout.TABLE_CODES + targets[np.uint64(target_at + step * i)]
        total += rules.steps[np.uint64(pair)]
        best = max(best, total)
    return (best + layout.STEP_SCALE - 1) // layout.STEP_SCALE, -best % layout.STEP_SCALE
