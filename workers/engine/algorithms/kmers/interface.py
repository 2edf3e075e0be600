"""The inner loops of `kmers`, which `cpu` and `cuda` both provide, and the layouts they share.

Packed reads are rows of two 64-bit words for 32 letters each. In the first are the bases, two bits
each (A 0, C 1, G 2, T 3), the first base highest. In the second, bit 31 - i says that letter i is
one of ACGT. The last `OVERLAP_ROWS` rows only end k-mers that start before them.

A key is a k-mer's bases in the same order, in the high bits of one word, or of two if k > 32, so
keys sort as their k-mers do. An array of keys has a row for each word, the high one first.
"""

from dataclasses import dataclass
from typing import Protocol

from workers.engine.device import Device
from workers.engine.device.arrays import Bytes, DeviceArray, Ints

WORD_BASES = 32
OVERLAP_ROWS = 2
ROW_BYTES = 16

BIN_BASES = 6
"""K-mers are split by this many bases at a time."""
BINS = 4**BIN_BASES


def packed_rows(letters: int) -> int:
    return -(-letters // WORD_BASES) + OVERLAP_ROWS


@dataclass(frozen=True)
class Selection:
    """The k-mers that start with a prefix, in bins by the bases that follow it."""

    k: int
    canonical: bool
    prefix: int = 0
    """Two bits a base."""
    depth: int = 0
    """Bases in the prefix."""

    @property
    def key_words(self) -> int:
        return -(-self.k // WORD_BASES)

    @property
    def prefix_key(self) -> tuple[int, int]:
        """The prefix as a key of two words."""
        return divmod(self.prefix << (128 - 2 * self.depth), 1 << 64)

    def within(self, bin: int) -> "Selection":
        bases = min(BIN_BASES, self.k - self.depth)
        prefix = self.prefix << 2 * bases | bin >> 2 * (BIN_BASES - bases)
        return Selection(self.k, self.canonical, prefix, self.depth + bases)


class Kernels(Protocol):
    SEGMENT_ROWS: int
    """Packed rows that make one call worth its overhead."""
    BYTES_PER_KEY_WORD: int
    """Device memory that a pass needs, with the temporaries of sorting and counting."""

    def part_size(self, device: Device, keys: int) -> int:
        """How many of a pass's keys to sort at a time."""

    def pack(self, device: Device, residues: Bytes) -> DeviceArray: ...

    def tally(self, device: Device, rows: DeviceArray, selection: Selection) -> Ints:
        """The number of selected k-mers in each bin."""

    def gather(
        self, device: Device, rows: DeviceArray, selection: Selection, edges: Ints, slots: Ints, keys: DeviceArray
    ) -> None:
        """Write the k-mers of bins `edges[i]` to `edges[i + 1]`, in any order, to `keys` from `slots[i]`."""

    def count(self, device: Device, keys: DeviceArray) -> tuple[DeviceArray, DeviceArray]:
        """The different keys in order, and how often each occurs. `keys` is used up."""

    def spectrum(self, device: Device, counts: DeviceArray) -> Ints:
        """How many k-mers have each count. The last of the `BINS` also has all higher counts."""
