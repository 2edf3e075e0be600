"""Seeding, which `cpu` and `cuda` both provide, and the layouts that they share.

A k-mer's key is its codes, the first highest, and its hash is `key * KEY_MIXER` in 32 bits, so no two share one.
A posting is a hash above a position in the references. Postings are sorted, and a hash's top bits are its bucket.
Each bucket has a word of a Bloom filter, with two bits for each of its hashes, which turns away most lookups.

A run is a stretch of consecutive k-mers that the sample shares with consecutive postings. It is reported once, from
its first k-mer, if its first k letters and the best gapless extensions of up to `FLANK` letters on either side score
`least_score`, at +1 for a match and -1 for anything else. An extension stops `X_DROP` below its best.

    references   ..T G A C C T G A T T C G G A..
                   | |   | | | | | | |   | | |
    sample       ..T G T C C T G A T T A G G A..
                  flank  [k-mer]--run-]  flank
"""

from typing import NamedTuple, Protocol

from workers.engine.device import Device
from workers.engine.device.arrays import Bytes, DeviceArray, Ints

KEY_MIXER = 0x2C1B3C6D
BIT_MIXER = 0x297A2D39
FLANK, X_DROP = 32, 5
POSTED = 0x80
"""Set in a reference's letter if the k-mer that starts there has a posting."""

# Columns of `runs`.
SAMPLE_AT, REFERENCE_AT, KMERS, RUN_FIELDS = range(4)


class SeedIndex(NamedTuple):
    k: int
    bits: int
    known: int
    """As in `Code`."""
    bucket_shift: int
    filter: DeviceArray
    bucket_starts: DeviceArray
    postings: DeviceArray
    letters: DeviceArray
    """The references' codes, with `POSTED`."""

    @property
    def nbytes(self) -> int:
        return sum(getattr(part, "nbytes", 0) for part in self)


class Kernels(Protocol):
    READ_LETTERS: int
    CONTIG_LETTERS: int
    """To map at a time: of reads that all have seeds, and of an assembly, where few do."""

    def find_runs(
        self, device: Device, index: SeedIndex, letters: DeviceArray, codes: DeviceArray, least_score: int, room: int
    ) -> tuple[int, Ints]:
        """How many runs the letters have, read through the table `codes`; and if they fit `room`, those in any order.

        The last letter must not be a known one.
        """

    def records_at(self, device: Device, residues: DeviceArray, offsets: DeviceArray, at: Ints) -> tuple[Bytes, Ints]:
        """The residues and offsets of the records that hold these positions, each once and in order."""
