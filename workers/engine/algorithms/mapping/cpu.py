"""Seeding in Numba. `interface` gives the contract."""

from typing import Any

import numpy as np

from workers.engine.algorithms.dp.scoring import PAD
from workers.engine.algorithms.mapping.index import KEY_BITS, filter_bits, hash_of
from workers.engine.algorithms.mapping.interface import (
    FLANK,
    KMERS,
    POSTED,
    REFERENCE_AT,
    RUN_FIELDS,
    SAMPLE_AT,
    SeedIndex,
)
from workers.engine.device import Device
from workers.engine.device.arrays import Bytes, Ints
from workers.engine.device.jit import compiled, inlined

READ_LETTERS, CONTIG_LETTERS = 1 << 18, 1 << 18

_BLOCK = 1 << 10
"""K-mers that pass the filter before any is looked up, so that their cache misses overlap."""
_LOW = (1 << KEY_BITS) - 1


def find_runs(
    device: Device, index: SeedIndex, letters: Bytes, codes: Bytes, least_score: int, room: int
) -> tuple[int, Ints]:
    runs = np.empty((room, RUN_FIELDS), np.int64)
    count = _find_runs(index, letters, codes, least_score, np.empty((_BLOCK, 4), np.int64), runs)
    return count, runs[:count]


def records_at(device: Device, residues: Bytes, offsets: Ints, at: Ints) -> tuple[Bytes, Ints]:
    lengths, is_wanted = np.diff(offsets), np.zeros(len(offsets) - 1, np.bool_)
    is_wanted[offsets.searchsorted(at, side="right") - 1] = True
    return residues[is_wanted.repeat(lengths)], np.append(0, lengths[is_wanted].cumsum())


@inlined
def _flank(index: SeedIndex, letters: Bytes, codes: Bytes, at: int, place: int, step: int) -> int:
    score = best = 0
    for _ in range(FLANK):
        if at < 0 or place < 0:
            break
        ours, theirs = codes[letters[at]], index.letters[place] & ~POSTED
        if ours == PAD or theirs == PAD:
            break
        score += 2 * ((ours == theirs) & (index.known >> ours)) - 1
        best = max(best, score)
        at, place = at + step, place + step
    return best


@compiled
def _find_runs(index: SeedIndex, letters: Bytes, codes: Bytes, least_score: int, passed: Ints, runs: Ints) -> int:
    k, mask = index.k, (1 << index.k * index.bits) - 1
    count = key = known = 0
    for block in range(0, len(letters), _BLOCK):
        waiting = 0
        for end in range(block, min(block + _BLOCK, len(letters))):
            code: Any = np.int64(codes[letters[np.uint64(end)]])
            key, known = (key << index.bits | code) & mask, (known + 1) * (index.known >> code & 1)
            key *= known > 0
            passed[waiting, 0], passed[waiting, 1] = end + 1 - k, hash_of(key)
            waiting += known >= k
        listed, waiting = waiting, 0
        for each in range(listed):
            at, hash = passed[each, 0], passed[each, 1]
            passed[waiting, 0], passed[waiting, 1] = at, hash
            waiting += filter_bits(hash) & ~np.int64(index.filter[np.uint64(hash >> index.bucket_shift)]) == 0
        for each in range(waiting):
            bucket = passed[each, 1] >> index.bucket_shift
            passed[each, 2], passed[each, 3] = index.bucket_starts[bucket], index.bucket_starts[bucket + 1]

        for each in range(waiting):
            at = passed[each, 0]
            for slot in range(passed[each, 2], passed[each, 3]):
                posting: Any = np.int64(index.postings[slot])
                place = posting & _LOW
                if posting >> KEY_BITS & _LOW != passed[each, 1]:
                    continue
                if at and place and index.letters[place - 1] == codes[letters[at - 1]] | POSTED:
                    continue
                left = _flank(index, letters, codes, at - 1, place - 1, -1)
                if k + left + _flank(index, letters, codes, at + k, place + k, 1) < least_score:
                    continue
                kmers = 1
                while index.letters[place + kmers] & POSTED:
                    if index.letters[place + kmers + k - 1] & ~POSTED != codes[letters[at + kmers + k - 1]]:
                        break
                    kmers += 1
                if count < len(runs):
                    runs[count, SAMPLE_AT], runs[count, REFERENCE_AT], runs[count, KMERS] = at, place, kmers
                count += 1
    return count
