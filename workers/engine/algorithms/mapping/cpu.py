"""Seeding in Numba. `interface` gives the contract."""

from typing import Any

import numpy as np

from workers.engine.algorithms.dp.scoring import PAD
from workers.engine.algorithms.mapping.index import KEY_BITS, KEY_MASK, filter_bits, hash_of
from workers.engine.algorithms.mapping.interface import (
    FLANK,
    KMERS,
    POSTED,
    REFERENCE_AT,
    RUN_FIELDS,
    SAMPLE_AT,
    X_DROP,
    SeedIndex,
)
from workers.engine.device import Device
from workers.engine.device.arrays import Bytes, Ints
from workers.engine.device.jit import compiled, inlined

READ_LETTERS, CONTIG_LETTERS = 1 << 18, 1 << 18

_BLOCK = 1 << 10
"""K-mers that take each step together, so that their cache misses overlap."""
_AT, _HASH, _SLOT, _STOP, _FIELDS = range(5)


def find_runs(
    device: Device, index: SeedIndex, letters: Bytes, codes: Bytes, least_score: int, room: int
) -> tuple[int, Ints]:
    runs = np.empty((room, RUN_FIELDS), np.int64)
    count = _find_runs(index, letters, codes, least_score, np.empty((_BLOCK, _FIELDS), np.int64), runs)
    return count, runs[:count]


def records_at(device: Device, residues: Bytes, offsets: Ints, at: Ints) -> tuple[Bytes, Ints]:
    lengths, is_wanted = np.diff(offsets), np.zeros(len(offsets) - 1, np.bool_)
    is_wanted[offsets.searchsorted(at, side="right") - 1] = True
    return residues[is_wanted.repeat(lengths)], np.append(0, lengths[is_wanted].cumsum())


@inlined
def _flank(index: SeedIndex, letters: Bytes, codes: Bytes, at: int, place: int, step: int) -> int:
    score = best = 0
    for _ in range(FLANK):
        if at < 0 or place < 0 or score <= best - X_DROP:
            break
        ours, theirs = codes[letters[np.uint64(at)]], index.letters[np.uint64(place)] & ~POSTED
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
            passed[waiting, _AT], passed[waiting, _HASH] = end + 1 - k, hash_of(key)
            waiting += known >= k
        for each in range(waiting):
            passed[each, _SLOT] = index.filter[np.uint64(passed[each, _HASH] >> index.bucket_shift)]
        listed, waiting = waiting, 0
        for each in range(listed):
            at, hash, word = passed[each, _AT], passed[each, _HASH], passed[each, _SLOT]
            passed[waiting, _AT], passed[waiting, _HASH] = at, hash
            waiting += filter_bits(hash) & ~word == 0
        for each in range(waiting):
            bucket = passed[each, _HASH] >> index.bucket_shift
            passed[each, _SLOT], passed[each, _STOP] = index.bucket_starts[bucket], index.bucket_starts[bucket + 1]
        for each in range(waiting):
            slot, stop = passed[each, _SLOT], passed[each, _STOP]
            while slot < stop and np.int64(index.postings[slot] >> np.uint64(KEY_BITS)) < passed[each, _HASH]:
                slot += 1
            passed[each, _SLOT] = slot

        for each in range(waiting):
            at = passed[each, _AT]
            for slot in range(passed[each, _SLOT], passed[each, _STOP]):
                posting: Any = np.int64(index.postings[slot])
                place = posting & KEY_MASK
                if posting >> KEY_BITS & KEY_MASK != passed[each, _HASH]:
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
