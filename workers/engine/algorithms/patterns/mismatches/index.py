"""The index: from a window of the text to the patterns that could match there.

An ambiguous letter of the text is a wildcard too. A window with a few is looked up under every key
that they allow; one with many is tried against the anchors directly. Two bounds keep runs of N
cheap: an anchor tolerates only so many unknown letters, and its pattern needs known ones nearby.
And where all within reach is N, a match has a twin to its left, so for a first match only the
record's start is tried.
"""

from typing import NamedTuple

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from workers.engine.algorithms.patterns.mismatches.anchors import Anchors, choose_anchors, entries
from workers.engine.algorithms.patterns.patterns import Patterns
from workers.engine.device import Device
from workers.engine.device.arrays import DeviceArray, Ints, Words
from workers.engine.device.jit import compiled

# Columns of `Index.anchors`.
PATTERN, OFFSET, FIRST_WORD, LENGTH, UNKNOWN_ALLOWED, ANCHOR_COLUMNS = range(6)

# Columns of `Index.plans`.
DIRECT_ANCHORS, KNOWN_NEEDED, PLAN_COLUMNS = range(3)
LOOK_UP = -1

MAX_ANCHORS = 1 << 27
"""So that, with their wildcards, their entries can be numbered in 32 bits. Callers must keep to it."""


class Index(NamedTuple):
    occupied: DeviceArray
    """A bit for each key: far smaller than `buckets`, so most look-ups stay in cache."""
    buckets: DeviceArray
    """Key i's anchors are `entries[buckets[i] : buckets[i + 1]]`."""
    entries: DeviceArray
    anchors: DeviceArray
    """A row for each, those that tolerate the most ambiguous letters first."""
    plans: DeviceArray
    """A row for each number of ambiguous letters in a window: `LOOK_UP`, or how many of the first
    anchors to try; and the fewest letters other than N that any of their matches holds."""
    patterns: DeviceArray
    pattern_count: int
    anchor_bases: int
    longest: int
    mismatches: int


def build_index(device: Device, patterns: Patterns, mismatches: int, max_unknown: float) -> Index:
    anchors = choose_anchors(patterns, mismatches)
    allowed = patterns.unknown_allowed(max_unknown)[anchors.patterns]
    tolerance = np.minimum(allowed + np.bitwise_count(anchors.wildcards) // 2, anchors.bases)
    order = np.argsort(-tolerance.astype(np.int8), kind="stable")

    rows = np.empty((len(order), ANCHOR_COLUMNS), np.int64)
    rows[:, PATTERN] = owners = anchors.patterns[order]
    rows[:, OFFSET] = anchors.offsets[order]
    rows[:, FIRST_WORD] = patterns.first_words[owners]
    rows[:, LENGTH] = patterns.lengths[owners]
    rows[:, UNKNOWN_ALLOWED] = allowed[order]
    known_needed = np.maximum(patterns.informative[owners] - allowed[order], 0)

    keys = 4**anchors.bases
    occupied, buckets = np.zeros(-(-keys // 32), np.uint32), np.zeros(keys + 1, np.int32)
    filed = np.empty(entries(anchors.wildcards).sum(), np.int32)
    _file(anchors.keys[order], anchors.wildcards[order], occupied, buckets, filed)

    arrays = occupied, buckets, filed, rows, _plans(anchors, tolerance, known_needed), patterns.words
    occupied, buckets, filed, rows, plans, words = map(device.upload, arrays)
    device.synchronize()
    longest = int(patterns.lengths.max())
    return Index(
        occupied, buckets, filed, rows, plans, words, len(patterns.lengths), anchors.bases, longest, mismatches
    )


def _plans(anchors: Anchors, tolerance: Ints, known_needed: Ints) -> Ints:
    candidates_per_key = entries(anchors.wildcards).sum() / 4**anchors.bases
    plans = np.zeros((anchors.bases + 1, PLAN_COLUMNS), np.int64)
    for ambiguous, plan in enumerate(plans):
        if tolerant := np.count_nonzero(tolerance >= ambiguous):
            look_up_cost = 4**ambiguous * (1 / 4 + candidates_per_key)
            plan[:] = LOOK_UP if look_up_cost < tolerant else tolerant, known_needed[:tolerant].min()
    return plans


@compiled
def _file(
    keys: Words, wildcards: Words, occupied: NDArray[np.uint32], buckets: NDArray[np.int32], filed: NDArray[np.int32]
) -> None:
    """A counting sort of the anchors by every key that they allow."""
    for counting in (True, False):
        for anchor in range(len(keys)):
            choice = uint64(0)
            while True:
                key = keys[anchor] | choice
                if counting:
                    buckets[key] += 1
                    occupied[key >> uint64(5)] |= uint64(1) << (key & uint64(31))
                else:
                    buckets[key] -= 1
                    filed[buckets[key]] = anchor
                choice = (choice - wildcards[anchor]) & wildcards[anchor]
                if not choice:
                    break
        if counting:
            for bucket in range(1, len(buckets)):
                buckets[bucket] += buckets[bucket - 1]
