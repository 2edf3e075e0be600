"""Whether mates stay in step, judged by hashes of their names, for files that are read one after another."""

from collections import defaultdict

import numpy as np
from numpy import uint64

from workers.engine.device.arrays import Bytes, Ints, Words
from workers.engine.device.jit import compiled
from workers.engine.input.batch import Batch, name_span
from workers.engine.input.mates.layouts import Layout

_FNV_PRIME = uint64(0x100000001B3)


class StepCheck:
    """Whether all mates are where the first ones are. Show it every batch of every file, in order."""

    def __init__(self, layouts: dict[int, Layout]) -> None:
        self._layouts = layouts
        self._fragments = defaultdict[int, list[Words]](list)

    def see(self, file: int, batch: Batch) -> None:
        layout = self._layouts.get(file)
        if layout:
            self._fragments[file].append(fragment_hashes(batch, 2 * len(layout.separator)))
        elif not batch.first_record:
            fragment_hashes(batch.slice(0, 0), 0)  # so that a worker's self-test compiles it

    def first_stray_pair(self, file: int) -> int | None:
        """At the end of a file: the first pair, from 0, whose names differ or that lacks a mate."""
        if not (layout := self._layouts.get(file)) or layout.partner > file:
            return None
        ones = np.concatenate(self._fragments.pop(file))
        if layout.partner == file:
            ones, others = ones[::2], ones[1::2]
        else:
            others = np.concatenate(self._fragments.pop(layout.partner))
        pairs = min(len(ones), len(others))
        strays = np.flatnonzero(ones[:pairs] != others[:pairs])
        return int(strays[0]) if len(strays) else pairs if len(ones) != len(others) else None


def fragment_hashes(batch: Batch, suffix_length: int) -> Words:
    hashes = np.empty(len(batch), np.uint64)
    _hash_fragments(batch.headers, batch.header_offsets, suffix_length, hashes)
    return hashes


@compiled
def _hash_fragments(headers: Bytes, offsets: Ints, suffix_length: int, hashes: Words) -> None:
    for record in range(len(hashes)):
        start, end = name_span(headers, offsets, record)
        total = uint64(0)
        for at in range(start, end - suffix_length):
            total = (total ^ uint64(headers[at])) * _FNV_PRIME
        hashes[record] = total
