"""Where short queries stand in the targets, letter for letter. `cpu` and `cuda` both provide `Kernels`.

Queries are filed in buckets by a hash of their first `KEY_LETTERS` codes, or of all if they have fewer. At each place
in the targets, a key of each length that occurs is looked up, and the bucket's queries are compared in full.
"""

from typing import NamedTuple, Protocol, Self

import numpy as np

from workers.engine.algorithms.dp.aligner import Spans
from workers.engine.device import Device
from workers.engine.device.arrays import DeviceArray, Ints

KEY_LETTERS, CODE_BITS, PLACE_BITS = 12, 5, 32
MULTIPLIER = 0x9E3779B97F4A7C15
"""2**64 over the golden ratio. The product's highest bits pick the bucket."""
_SPARE_BITS, _LEAST_BITS = 3, 12
"""So that most buckets are empty."""
_FIRST_LETTERS, _GROWTH, _ROOM = 1 << 20, 8, 1 << 20


class Buckets(NamedTuple):
    key_lengths: int
    """A bit for each."""
    shift: int
    starts: DeviceArray
    entries: DeviceArray
    """A row for each query, by bucket: its number, offset and length."""

    @classmethod
    def of(cls, device: Device, queries: Spans, wanted: Ints) -> Self:
        (_, offsets, lengths), places = queries.take(wanted), np.arange(KEY_LETTERS)
        codes = device.download(queries.codes.take(device.upload(offsets[:, None] + places)))
        keys = (codes * (places < lengths[:, None]) << CODE_BITS * places).sum(axis=1).view(np.uint64)
        bits = max(len(wanted).bit_length() + _SPARE_BITS, _LEAST_BITS)
        buckets = (keys * np.uint64(MULTIPLIER) >> np.uint64(64 - bits)).view(np.int64)
        starts = np.append(0, np.bincount(buckets, minlength=1 << bits).cumsum()).astype(np.int32)
        entries = np.column_stack([wanted, offsets, lengths])[buckets.argsort()]
        key_lengths = int(np.bitwise_or.reduce(1 << lengths.clip(max=KEY_LETTERS)))
        return cls(key_lengths, 64 - bits, device.upload(starts), device.upload(entries))


class Kernels(Protocol):
    def find(
        self, device: Device, buckets: Buckets, queries: DeviceArray, targets: DeviceArray, places: range, room: int, /
    ) -> Ints | None:
        """Copies that start at those places, each as its query above `PLACE_BITS` of place. None if over `room`."""


def first_copies(device: Device, queries: Spans, targets: Spans, most: int, several: bool) -> tuple[Ints, Ints, Ints]:
    """The query, target and place in it of each query's first `most`. Without `several`, a target gives one.

    No query is empty. One of few letters is everywhere, so the targets go in slices, and a full query leaves.
    """
    kernels: Kernels = device.kernels(__package__)
    wanted, found = np.arange(len(queries.lengths)), np.empty(0, np.int64)
    buckets, room = Buckets.of(device, queries, wanted), max(_ROOM, len(wanted))
    start, size, end = 0, _FIRST_LETTERS, int(targets.offsets[-1] + targets.lengths[-1])

    def unpacked() -> tuple[Ints, Ints, Ints]:
        owners, places = np.divmod(found, 1 << PLACE_BITS)
        sequences = targets.offsets.searchsorted(places, side="right") - 1
        return owners, sequences, places - targets.offsets[sequences]

    while start < end:
        places = range(start, min(start + size, end))
        if (new := kernels.find(device, buckets, queries.codes, targets.codes, places, room)) is None:
            size = max(len(places) // _GROWTH, 1)
            continue
        start, found = places.stop, np.sort(np.append(found, new))
        size *= _GROWTH if _GROWTH * len(new) < room else 1
        if not several:
            owners, sequences, _ = unpacked()
            found = found[(np.diff(owners, prepend=-1) | np.diff(sequences, prepend=-1)) != 0]
        owners = found >> PLACE_BITS
        found = found[np.arange(len(found)) - owners.searchsorted(owners) < most]
        if not len(left := np.flatnonzero(np.bincount(owners, minlength=len(queries.lengths)) < most)):
            break
        if len(left) < len(wanted):
            wanted, buckets = left, Buckets.of(device, queries, left)
    return unpacked()
