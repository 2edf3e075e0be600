"""The search for copies in Numba, which `interface` defines."""

import numpy as np

from workers.engine.algorithms.exact.interface import CODE_BITS, KEY_LETTERS, MULTIPLIER, PLACE_BITS, Buckets
from workers.engine.device import Device
from workers.engine.device.arrays import Bytes, Ints
from workers.engine.device.jit import compiled, trailing_zeros

_TASK_LETTERS = 1 << 20


def find(device: Device, buckets: Buckets, queries: Bytes, targets: Bytes, places: range, room: int) -> Ints | None:
    def find_some(start: int) -> Ints:
        found = np.empty(room + 1, np.int64)
        return found[: _find(buckets, queries, targets, start, min(start + _TASK_LETTERS, places.stop), found)].copy()

    parts, count = [], 0
    for part in device.map(find_some, places[::_TASK_LETTERS]):
        parts.append(part)
        if (count := count + len(part)) > room:
            return None
    return np.concatenate(parts)


@compiled
def _find(buckets: Buckets, queries: Bytes, targets: Bytes, start: int, end: int, found: Ints) -> int:
    count, window = 0, np.int64(0)
    for place in range(start + 1 - KEY_LETTERS, end):
        window = window >> CODE_BITS | np.int64(targets[place + KEY_LETTERS - 1]) << CODE_BITS * (KEY_LETTERS - 1)
        lengths = buckets.key_lengths if place >= start else 0
        while lengths:
            key_length, lengths = trailing_zeros(lengths), lengths & lengths - 1
            key = np.uint64(window & (1 << CODE_BITS * key_length) - 1)
            bucket = np.int64(key * np.uint64(MULTIPLIER) >> np.uint64(buckets.shift))
            for entry in range(buckets.starts[bucket], buckets.starts[bucket + 1]):
                offset, length, equal = buckets.entries[entry, 1], buckets.entries[entry, 2], 0
                while equal < length and queries[offset + equal] == targets[place + equal]:
                    equal += 1
                if equal == length and min(length, KEY_LETTERS) == key_length:
                    found[count] = buckets.entries[entry, 0] << PLACE_BITS | place
                    if (count := count + 1) == len(found):
                        return count
    return count
