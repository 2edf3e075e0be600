"""Tables and the join in Numba, which `interface` defines. `anchors` and `xdrop` extend the hits."""

import numpy as np

from workers.engine.algorithms.hits.interface import Queries, Sequences
from workers.engine.algorithms.join import interface as layout
from workers.engine.algorithms.join import windows, xdrop
from workers.engine.algorithms.join.anchors import HIT_COLUMNS, Rows, Task, add_anchors
from workers.engine.algorithms.join.interface import END, WINDOW, Rules, Table
from workers.engine.algorithms.join.windows import AHEAD, Window, signed
from workers.engine.device import Device
from workers.engine.device.arrays import Bytes, Ints
from workers.engine.device.atomics import atomic_add
from workers.engine.device.jit import compiled, popcount
from workers.engine.device.prefetch import prefetch

TASK_LETTERS = 1 << 19
RUNS_ON_ITS_THREAD = True
_BATCH = 64
"""Places whose buckets are fetched from memory together."""
_QUEUED_HITS = 128
_LINE_ENTRIES = 4
_FETCHED_ENTRIES = 32


def mark(device: Device, rules: Rules, queries: Queries, own: range, tiers: Bytes) -> Bytes:
    offsets = queries.sequences.offsets[own.start : own.stop + 1]
    marks = np.empty(offsets[-1] - offsets[0], np.uint8)
    _mark(rules.classes, queries.sequences.codes, queries.masked, offsets, tiers, marks)
    return marks


def list_seeds(device: Device, marks: Bytes, first_place: int, table: Table) -> None:
    def list_part(start: int) -> None:
        batch, words = np.empty((4, (len(table.seeding.shapes) + 1) * _BATCH), np.int64), _words(table)
        _list_seeds(marks, first_place, table, words, start, min(start + TASK_LETTERS, len(marks)), batch)

    list(device.map(list_part, range(0, len(marks), TASK_LETTERS)))


def join(
    device: Device,
    rules: Rules,
    tables: list[Table],
    queries: Queries,
    targets: Sequences,
    query_places: range,
    target_places: range,
    anchors: Rows,
) -> int:
    task = Task(queries.sequences, queries.floors, (query_places.start, query_places.stop), targets.codes, anchors)
    count, batch, hits = 0, np.empty((6, _BATCH), np.int64), np.empty((_QUEUED_HITS, HIT_COLUMNS), np.int64)
    for table in tables:
        count = _join(rules, table, _words(table), task, target_places.start, target_places.stop, batch, hits, count)
    return count


def extend(
    device: Device,
    rules: Rules,
    queries: Queries,
    targets: Sequences,
    anchors: Rows,
    locus_bounds: Ints,
    locus_targets: Ints,
) -> Rows:
    boxes, band = np.zeros((len(anchors), layout.BOX_COLUMNS), np.int32), xdrop.Band.of(rules)
    xdrop.extend_loci(
        rules, queries.sequences, queries.floors, targets, anchors, locus_bounds, locus_targets, band, boxes
    )
    return boxes


def _words(table: Table) -> Ints:
    """Its windows, as `windows` holds them."""
    words: Ints = table.windows.view(np.int64).ravel()
    return words


@compiled
def _mark(classes: Bytes, codes: Bytes, masked: Bytes, offsets: Ints, tiers: Bytes, marks: Bytes) -> None:
    for i, tier in enumerate(tiers):
        step, sample = max((offsets[i + 1] - offsets[i] - 1) // layout.COPY_SEEDS, layout.LEAST_COPY_STEP), offsets[i]
        for at in range(offsets[i], offsets[i + 1]):
            flags = (masked[at] != codes[at]) << layout.MASKED_BIT | (at == sample) << layout.SAMPLED_BIT
            marks[at - offsets[0]] = classes[codes[at]] | flags | tier << layout.TIER_SHIFT
            sample += step * (at == sample)
        for at in range(offsets[i], offsets[i + 1] - layout.LEAST_COPY_STEP, layout.LEAST_COPY_STEP):
            before, seen = at - layout.LONG_REPEAT, 0
            if masked[at] != codes[at] and (before < offsets[i] or masked[before] == codes[before]):
                for place in range(at, at + layout.LEAST_COPY_STEP):
                    seen |= 1 << classes[codes[place]]
                marks[at - offsets[0]] |= (popcount(np.uint64(seen)) >= layout.GENE_CLASSES) << layout.SAMPLED_BIT


@compiled
def _list_seeds(marks: Bytes, first_place: int, table: Table, words: Ints, start: int, stop: int, batch: Ints) -> None:
    seeding, window, masked = table.seeding, Window(-1, -1), 0
    lows, highs, places, slots = batch[0], batch[1], batch[2], batch[3]
    for first in range(start - WINDOW, stop, _BATCH):
        count = 0
        for at in range(first, min(first + _BATCH, stop)):
            entering = signed(marks[at + AHEAD]) if 0 <= at + AHEAD < len(marks) else END
            window = windows.advance(window, entering)
            masked = masked >> 1 | (entering >> layout.MASKED_BIT & 1) << WINDOW - 1
            if at < start or marks[at] >> layout.TIER_SHIFT != seeding.tier:
                continue
            blank = windows.blanks(window)
            repeats = 0 if masked & ~blank == 0 or windows.is_varied(window, blank) else masked
            has_copy_seed = repeats != 0 and marks[at] >> layout.SAMPLED_BIT & 1 != 0
            for kind in range(-signed(has_copy_seed), len(seeding.shapes)):  # -1 is the copy seed
                number, hidden = max(kind, 0), blank if kind < 0 else blank | repeats
                shape = signed(seeding.shapes[number])
                lows[count], highs[count] = windows.as_query(window, hidden)
                places[count] = first_place + at | (kind < 0) << layout.COPY_BIT
                slots[count] = number << seeding.bucket_bits | windows.bucket(window, shape, seeding.bucket_bits)
                prefetch(table.bounds, slots[count])
                count += hidden & shape == 0
        for i in range(count):
            slots[i] = atomic_add(table.bounds, slots[i], -1 if len(words) else 1) - 1
            if len(words):
                prefetch(words, 2 * slots[i])
                prefetch(table.places, slots[i])
        for i in range(count if len(words) else 0):
            words[2 * slots[i]], words[2 * slots[i] + 1], table.places[slots[i]] = lows[i], highs[i], places[i]


@compiled
def _join(
    rules: Rules, table: Table, words: Ints, task: Task, start: int, stop: int, batch: Ints, hits: Ints, count: int
) -> int:
    """Each pass over a batch fetches what the next one reads. Few branches depend on the letters."""
    seeding, targets, window, queued = table.seeding, task.targets, Window(-1, -1), 0
    lows, highs, blanks, begins, ends, busy = batch[0], batch[1], batch[2], batch[3], batch[4], batch[5]
    for at in range(start, start + AHEAD):
        window = windows.advance(window, signed(rules.classes[targets[at]]))
    for first in range(start, stop, _BATCH):
        size = min(_BATCH, stop - first)
        for i in range(size):
            window = windows.advance(window, signed(rules.classes[targets[first + i + AHEAD]]))
            blanks[i] = windows.blanks(window)
            lows[i], highs[i] = windows.as_target(window, blanks[i])
        for number in range(len(seeding.shapes)):
            shape, bounds = signed(seeding.shapes[number]), table.bounds[number << seeding.bucket_bits :]
            for i in range(size):
                begins[i] = windows.bucket(Window(lows[i], highs[i]), shape, seeding.bucket_bits)
                prefetch(bounds, begins[i])
            filled = 0
            for i in range(size):
                slot = np.uint64(begins[i])
                begins[i], ends[i], busy[filled] = bounds[slot], bounds[slot + np.uint64(1)], i
                filled += (begins[i] != ends[i]) & (blanks[i] & shape == 0)
            for i in busy[:filled]:
                for entry in range(begins[i], min(ends[i], begins[i] + _FETCHED_ENTRIES), _LINE_ENTRIES):
                    prefetch(words, 2 * entry)
            for i in busy[:filled]:
                target = Window(lows[i], highs[i])
                for entry in range(begins[i], ends[i]):
                    query = Window(words[np.uint64(2 * entry)], words[np.uint64(2 * entry + 1)])
                    matches = windows.matches(query, target)
                    own = np.uint64(queued)
                    hits[own, 0], hits[own, 1], hits[own, 2], hits[own, 3] = entry, first + i, matches, number
                    queued += (popcount(np.uint64(matches)) >= seeding.least_matches) & (matches & shape == shape)
                    if queued == _QUEUED_HITS:
                        count, queued = add_anchors(rules, table, task, hits[:queued], count), 0
    return add_anchors(rules, table, task, hits[:queued], count)
