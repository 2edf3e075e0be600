"""`dust.cu` for the CPU. `interface` gives the contract."""

import numpy as np
from numba import int64, uint64

from workers.engine.algorithms.dp.scoring import PLAIN_CODES
from workers.engine.algorithms.dust.interface import LEAST_RECURRENCES, LEVEL, MASK, TRIPLET_KINDS, TRIPLETS
from workers.engine.device import Device
from workers.engine.device.arrays import Bytes
from workers.engine.device.jit import compiled

_TASK_CODES = 1 << 18
_NO_TRIPLET = TRIPLET_KINDS


def mask(device: Device, codes: Bytes, size: int, masked: Bytes) -> None:
    def mask_some(first: int) -> None:
        triplets = np.empty(min(size - first, _TASK_CODES) + TRIPLETS, np.uint8)
        _mask(codes[first:], triplets, np.zeros(TRIPLET_KINDS + 1, np.uint8), masked[first:])

    list(device.map(mask_some, range(0, size, _TASK_CODES)))


@compiled
def _mask(codes: Bytes, triplets: Bytes, counts: Bytes, masked: Bytes) -> None:
    for at in range(len(triplets)):
        first, second, third = codes[uint64(at)], codes[uint64(at + 1)], codes[uint64(at + 2)]
        triplets[uint64(at)] = first << 4 | second << 2 | third if first | second | third < PLAIN_CODES else _NO_TRIPLET
    for start in range(len(triplets) - TRIPLETS):
        own, recurrences = triplets[start:], -1
        for at in range(TRIPLETS):
            recurrences += own[uint64(at)] == own[0]
        if recurrences < LEAST_RECURRENCES:
            continue
        best_pairs, best_steps, pairs = 0, 1, 0
        counts[:] = 0
        for steps in range(TRIPLETS):
            triplet = own[uint64(steps)]
            if triplet == _NO_TRIPLET:
                break
            pairs += int64(counts[triplet])
            counts[triplet] += 1
            if pairs > LEVEL * steps and pairs * best_steps >= best_pairs * steps:
                best_pairs, best_steps = pairs, steps
        pairs, is_masked = 0, best_pairs > 0
        counts[:] = 0
        for steps in range(best_steps * is_masked):
            triplet = own[uint64(best_steps - steps)]
            pairs += int64(counts[triplet])
            counts[triplet] += 1
            is_masked &= pairs * best_steps <= best_pairs * steps
        masked[start : start + (best_steps + 3) * is_masked] = MASK
