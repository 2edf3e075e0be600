"""The inner loop in Numba. `interface` gives the contract, and `scan.cu` the method."""

import numpy as np
from numpy import uint64

from workers.engine.algorithms.patterns.cpu import informative_before
from workers.engine.algorithms.patterns.interface import Stretch
from workers.engine.algorithms.patterns.letters import (
    WORD_LETTERS,
    ambiguous,
    informative,
    keys_and_wildcards,
    present,
    word_at,
)
from workers.engine.algorithms.patterns.mismatches.index import (
    DIRECT_ANCHORS,
    FIRST_WORD,
    KNOWN_NEEDED,
    LENGTH,
    LOOK_UP,
    OFFSET,
    PATTERN,
    UNKNOWN_ALLOWED,
    Index,
)
from workers.engine.algorithms.patterns.mismatches.interface import CROWDED_LETTERS, HALF_BITS
from workers.engine.device import Device
from workers.engine.device.arrays import Ints
from workers.engine.device.jit import compiled, inlined, popcount


def scan(
    device: Device, index: Index, stretch: Stretch, first_only: bool, leftmost: Ints, room: int
) -> tuple[int, Ints]:
    hits = device.buffers["hits"].take(16 * room).view(np.int64).reshape(room, 2)
    found = _scan(index, stretch, first_only, leftmost, hits)
    return found, hits[:found]


@compiled
def _scan(index: Index, stretch: Stretch, first_only: bool, leftmost: Ints, hits: Ints) -> int:
    window = (uint64(1) << uint64(2 * index.anchor_bases)) - uint64(1)
    found = record = 0
    next_keys, next_wildcards = keys_and_wildcards(stretch.words[0])
    for word in range(-(-stretch.letters // WORD_LETTERS)):
        keys, wildcards = next_keys, next_wildcards
        next_keys, next_wildcards = keys_and_wildcards(stretch.words[word + 1])
        keys, wildcards = keys | next_keys << uint64(32), wildcards | next_wildcards << uint64(32)

        # Without a branch for each window, find the few that need a closer look.
        promising = uint64(0)
        for i in range(WORD_LETTERS):
            promising |= _occupied(index, keys >> uint64(2 * i) & window) << uint64(i)
        if wildcards:
            for i in range(WORD_LETTERS):
                promising |= uint64(wildcards >> uint64(2 * i) & window != uint64(0)) << uint64(i)

        while promising:
            i = popcount(~promising & (promising - uint64(1)))
            promising &= promising - uint64(1)
            at = word * WORD_LETTERS + i
            if at >= stretch.letters:
                break
            while stretch.offsets[record + 1] <= at:
                record += 1
            key, wild = keys >> uint64(2 * i) & window, wildcards >> uint64(2 * i) & window
            unknown = popcount(wild) // 2
            direct, needed = index.plans[unknown, DIRECT_ANCHORS], index.plans[unknown, KNOWN_NEEDED]
            from_start = False
            if direct and unknown >= CROWDED_LETTERS:
                record_start, record_end = stretch.offsets[record], stretch.offsets[record + 1] - 1
                near = max(at - index.longest, record_start), min(at + index.longest, record_end)
                known = informative_before(stretch, near[1]) - informative_before(stretch, near[0])
                from_start = first_only and known == 0 and record_end - record_start >= WORD_LETTERS
                if known < needed or (from_start and at > record_start):
                    continue

            # One loop over candidates serves all three ways to find them, so `_try` is inlined once.
            look_up, choice = direct == LOOK_UP and not from_start, uint64(0)
            first, end = 0, len(index.anchors) if from_start else direct
            while True:
                if look_up and _occupied(index, key | choice):
                    first, end = index.buckets[key | choice], index.buckets[(key | choice) + uint64(1)]
                for i in range(first, end):
                    anchor = index.entries[i] if look_up else i
                    start = at if from_start else at - index.anchors[anchor, OFFSET]
                    found = _try(index, stretch, anchor, record, start, leftmost, hits, found)
                choice, end = (choice - wild) & wild, 0
                if not (look_up and choice):
                    break
    return found


@inlined
def _occupied(index: Index, key: uint64) -> uint64:
    return uint64(index.occupied[key >> uint64(5)]) >> (key & uint64(31)) & uint64(1)


@inlined
def _try(
    index: Index, stretch: Stretch, anchor: int, record: int, start: int, leftmost: Ints, hits: Ints, found: int
) -> int:
    """Compare the anchor's whole pattern, and return the new number of hits."""
    row = index.anchors[anchor]
    past_last_start = min(stretch.starts_below, stretch.offsets[record + 1] - row[LENGTH])
    if not stretch.offsets[record] <= start < past_last_start:
        return found
    slot = record * index.pattern_count + row[PATTERN]
    if len(leftmost) and leftmost[slot] < start:
        return found
    mismatches = unknown = 0
    for i in range(-(-row[LENGTH] // WORD_LETTERS)):
        pattern = index.patterns[row[FIRST_WORD] + i]
        text = word_at(stretch.words, start + i * WORD_LETTERS)
        mismatches += popcount(present(pattern) & ~present(pattern & text))
        unknown += popcount(informative(pattern) & ambiguous(text))
        if mismatches > index.mismatches or unknown > row[UNKNOWN_ALLOWED]:
            return found
    if len(leftmost):
        leftmost[slot] = start
    if found < len(hits):
        hits[found, 0], hits[found, 1] = start << HALF_BITS | row[PATTERN], mismatches << HALF_BITS | unknown
    return found + 1
