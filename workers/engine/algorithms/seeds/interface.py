"""The inner loops of seeding, which `cpu` and `cuda` both provide, and the layouts they share.

**Planes** are a genome's codes as rows of four 32-bit words for 32 bases, the first base lowest.
`LOW` and `HIGH` are a base's two bits. `BARRED` marks masked and unknown bases and the places between
records; where it is set, `LOW` tells the last from the others. `SEEDS` marks where a seed starts.

**A seed's word** has the `HIGH` bits under the pattern's 1s and, above them, the `LOW` bits. Its bucket
is the word's lowest bits, so a seed's transitions have buckets close to its own.

**A hit** is extended from its seed's right end. It is passed over if its leftward scan, while at its
best score so far, comes to another hit's right end: that one's extension covers it. So a segment costs
about its length however many hits it has, and no hit needs to know what became of another.
"""

from typing import NamedTuple, Protocol

from workers.engine.algorithms.seeds.params import HitRules
from workers.engine.device import Device
from workers.engine.device.arrays import DeviceArray

WORD_BASES = 32
MARGIN = 4 * WORD_BASES
"""Empty codes at each end of a genome, which kernels may read."""
LOW, HIGH, BARRED, SEEDS = range(4)
PLANES = 4
LEFT_WORDS, RIGHT_WORDS = 3, 2
"""On each side of a seed's right end, what nearly always proves a chance hit too weak."""

TARGET, QUERY, LENGTH, RUN_COLUMNS = range(4)
"""The columns of a run: aligned pairs with no gap between them."""
SCORE, BASE_MATCHES, SEGMENT_COLUMNS = 3, 4, 8
"""A segment is a run, its score, and if that is low enough for the entropy rule, its matches of each base."""
ENTROPY_FACTOR = 3
"""Times `min_score`, the highest score that the rule applies to."""


class Seed(NamedTuple):
    pattern: int
    """The first place is the lowest bit."""
    span: int
    weight: int
    bucket_bits: int


class SeedTable(NamedTuple):
    """Where the seeds of one block of a genome start."""

    first: int
    bounds: DeviceArray
    """Bucket b has `positions[bounds[b] : bounds[b + 1]]`, in no order."""
    positions: DeviceArray
    """32 bits each, from `first`."""


class Kernels(Protocol):
    TASK_HITS: int
    """Hits that make one call worth its overhead."""

    def pack(self, device: Device, codes: DeviceArray) -> DeviceArray:
        """Planes, with no seeds yet."""

    def mark_seeds(self, device: Device, planes: DeviceArray, starts: DeviceArray, seed: Seed, step: int) -> None:
        """Those with no barred base, at a multiple of `step` from their strand's start."""

    def list_seeds(self, device: Device, planes: DeviceArray, room: int) -> DeviceArray:
        """Where they start, in no order: `room` at most. Here and below, `planes` are a block's rows and one more."""

    def count_seeds(self, device: Device, planes: DeviceArray, seed: Seed, counts: DeviceArray) -> None:
        """Add to each bucket's count."""

    def sum_and_most(self, device: Device, counts: DeviceArray) -> tuple[int, int]:
        """Of 32-bit counts. CuPy would take seconds to compile each of the two."""

    def unmark_seeds(self, device: Device, planes: DeviceArray, seed: Seed, is_common: DeviceArray) -> None:
        """Those whose bucket has a 1 there."""

    def scatter_seeds(
        self, device: Device, planes: DeviceArray, seed: Seed, ends: DeviceArray, positions: DeviceArray
    ) -> None:
        """Fill each bucket downwards from its item of `ends`, which is left at its start."""

    def extend_hits(
        self,
        device: Device,
        target: DeviceArray,
        table: SeedTable,
        query: DeviceArray,
        first: int,
        positions: DeviceArray,
        seed: Seed,
        rules: HitRules,
        room: int,
    ) -> DeviceArray | int:
        """The segments from some of the query's seeds, in no order; or the room needed, if that is more."""
