"""The layout of a set, and the inner loops that `cpu` and `cuda` both provide.

A set is its k-mers in order, as numbers of 2k bits, behind a table of prefixes, as in KMC's databases. A k-mer's
leading bits choose its bucket, so its entry need only hold the bytes that are left:

    k-mer      | prefix | suffix |
                   |
    starts     ... 7  9  9  12 ...        bucket b is entries starts[b] to starts[b + 1]
                   |
    entries    ... | suffix | suffix | ...   in order within a bucket, `entry_bytes` each, little-endian

Buckets hold a few k-mers on average, so a look-up is two reads of memory. Repeats make some large, which a binary
search bounds. A human genome's 2.5 billion 31-mers take 4 bytes each, and `starts` 4.3 GB.

A *source* says which files have a k-mer, or any of a read's k-mers: `NOWHERE`, one file, or `SEVERAL`.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from workers.engine.device import Device
from workers.engine.device.arrays import DeviceArray

NOWHERE, SEVERAL, FIRST_FILE = range(3)
PADDING_BYTES = 16
"""After the entries, which are read by whole words."""
_MOST_PREFIX_BITS = 30


class Shape(NamedTuple):
    """How k-mers are cut in two."""

    k: int
    suffix_bits: int

    @classmethod
    def suiting(cls, k: int, kmers: int) -> "Shape":
        prefix_bits = min(max(kmers.bit_length() - 2, 1), _MOST_PREFIX_BITS, 2 * k - 1)
        return cls(k, 2 * k - prefix_bits)

    @property
    def entry_bytes(self) -> int:
        return -(-self.suffix_bits // 8)


@dataclass(frozen=True)
class KmerSet:
    """Those of a reference's k-mers that lie from `lowest` to `highest`. `starts` begins at the bucket of `lowest`."""

    shape: Shape
    lowest: int
    highest: int
    size: int
    starts: DeviceArray
    entries: DeviceArray
    source_bytes: int
    """0 if there is only one file."""
    sources: DeviceArray
    """Each entry's, little-endian."""

    @property
    def nbytes(self) -> int:
        return int(self.starts.nbytes + self.entries.nbytes + self.sources.nbytes)


def join_sources(xp: Any, one: DeviceArray, other: DeviceArray) -> DeviceArray:
    """The source of two groups of k-mers together."""
    differ = (one != other) & (one != NOWHERE) & (other != NOWHERE)
    return xp.where(differ, one.dtype.type(SEVERAL), xp.maximum(one, other))


class Kernels(Protocol):
    """`rows` are packed as `kmers.interface` says."""

    def look_up(self, device: Device, kmers: KmerSet, rows: DeviceArray, offsets: DeviceArray) -> DeviceArray:
        """Two rows of uint32: for each record, its windows that are in the set, and their source.

        `offsets` are a batch's, on the device.
        """

    def mark(self, device: Device, kmers: KmerSet, rows: DeviceArray, source: int) -> None:
        """Join `source` to that of each k-mer in the rows. Calls may overlap if they have the same `source`."""
