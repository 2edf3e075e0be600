"""What the kernels compute, and the layouts that they share. `cpu` and `cuda` both provide `Kernels`.

**A window** has the classes of the 32 letters around a place, as four bit planes. The place is bit `SEED_AT`, where a
shape's first 1 lies. What is no amino acid, is masked, or lies beyond the sequence's ends is blank: `OTHER` in a query
and `END` in a target, so that it matches nothing. Two windows are compared in a few instructions:

    query     . . . M K V L A G D I T K L E V D A I V N A A N S S L L G G G G
    target    S K I S L I K G G D I T Q M E V D A I V N P A N E R L R H G G G
    matches   0 0 0 0 0 1 0 0 1 1 1 1 0 1 1 1 1 1 1 1 1 0 1 1 0 0 1 0 0 1 1 1
    shape                         1 0 0 1 0 1 1 1 1

**A table** lists the queries' windows by a hash of their seed, so most hits by chance cost 16 bytes read in order.

**An anchor** comes from a seed hit whose windows have enough matches. From the seed's `CENTRE`, the best gap-free
extensions of up to `REACH` letters each way must together score enough. With `several`, each then goes on from its end
for as long as that is over `GOES_ON` letters further, so that in a repeat the longest diagonal comes first. The anchor
is the middle of what they span. With `STRONG_MATCHES`, a hit is passed over if its window shows another: of an
earlier shape, or further left.

**A varied window** has `VARIED_CLASSES` or more in each half, and then nothing in it counts as masked. It is a repeat
only loosely, as in the pentapeptide family, so its seeds are about as rare as any.

**A copy seed** is for a query whose masks leave too little to seed with. It is one of a few, evenly spaced, of the
first shape and with nothing masked, and it counts only if `COPY_PERCENT` of its window's letters match. Those would
miss a gene on a contig. So each step of `LEAST_COPY_STEP` letters that starts masked has one too, if it has
`GENE_CLASSES`, unlike a run of one letter, and the letter `LONG_REPEAT` before is unmasked, so that none has many.

**A locus** is the anchors of a query and a target, or of a band of their diagonals. Its best anchor is extended both
ways, the anchors in the resulting box are dropped, and so on. Ties go to the lowest query place, then target place.

**An extension** is Gotoh's recurrence from the anchor, a row for each query letter. It drops a cell that is more than
X below the best of the rows before (Zhang, Berman and Miller 1998), or outside a band of diagonals. After a row with
a new best cell an eighth of the band or more off its middle, the band moves a 32nd of its width that way. A narrow
extension comes first, and stops once the score is promising; only then is a wide one made.
"""

from typing import NamedTuple, Protocol

from workers.engine.algorithms.hits.interface import Queries, Sequences
from workers.engine.device import Device
from workers.engine.device.arrays import DeviceArray

WINDOW, SEED_AT, MAX_SPAN = 32, 10, 16
PLANES = 4
OTHER, END = 14, 15
"""The classes of X, stops and the like, and of `PAD`."""
MASKED_BIT, SAMPLED_BIT, TIER_SHIFT = 4, 5, 6
"""A query letter's mark has its class, two flags, and the number of its sequence's tier."""
VARIED_CLASSES = 7
COPY_SEEDS, LEAST_COPY_STEP, COPY_PERCENT = 16, 8, 75
GENE_CLASSES, LONG_REPEAT = 2, 256
COPY_BIT = 31
"""Set in a copy seed's place."""
HASH_HIGH, HASH_LOW = 0x4F1BBCDC, 0x3FA53E0B
"""The halves of an odd multiplier."""

STRONG_MATCHES = 20
CENTRE, REACH, GOES_ON = 4, 32, 16
TABLE_CODES = 32
STEP_SCALE = 2 * REACH
"""A gap-free extension adds up scores times this, less 1. So the sum holds its length, and the shortest best wins."""
QUERY, QUERY_AT, TARGET_AT, ANCHOR_SCORE, ANCHOR_COLUMNS = range(5)
"""An anchor's columns, of 32 bits. Its places are among all codes."""

NARROW_BAND, WIDE_BAND = 32, 256
SHORT_BAND = 64
"""In place of the wide one, where a sequence is no longer than this."""
DROPPED = -(1 << 30)
PROMISING_PERCENT = 75
"""Of the query's floor."""
LOCUS_BITS = 16
"""With several alignments for a pair, a locus has two to the power of this many diagonals."""
SCORE, QUERY_START, QUERY_END, TARGET_START, TARGET_END, BOX_COLUMNS = range(6)
"""A box's columns, of 32 bits. Its places are within its sequences."""


class Rules(NamedTuple):
    classes: DeviceArray
    """For each code."""
    scores: DeviceArray
    """`TABLE_CODES` for each query code."""
    steps: DeviceArray
    """The same for gap-free extension, in 32 bits. None makes up for `PAD`."""
    gap_open: int
    gap_extend: int
    narrow_drop: int
    wide_drop: int
    several: int


class Seeding(NamedTuple):
    """A tier as the kernels take it."""

    tier: int
    shapes: DeviceArray
    """Of 32 bits, each in its place in a window."""
    least_matches: int
    anchor_percent: int
    least_score: int
    """Of an anchor of any of its queries. It spares most hits the search for their query."""
    bucket_bits: int


class Table(NamedTuple):
    seeding: Seeding
    bounds: DeviceArray
    """Bucket b of shape s has the entries from `bounds[(s << bucket_bits) + b]` to the next bound, in no order."""
    windows: DeviceArray
    places: DeviceArray
    """Of each entry, among the queries' codes."""


class Kernels(Protocol):
    TASK_LETTERS: int
    """Of targets, for one call."""
    RUNS_ON_ITS_THREAD: bool
    """Whether it takes a call on each thread to keep the device busy."""

    def mark(self, device: Device, rules: Rules, queries: Queries, own: range, tiers: DeviceArray, /) -> DeviceArray:
        """A mark for each code of those sequences, which have these `tiers`."""

    def list_seeds(self, device: Device, marks: DeviceArray, first_place: int, table: Table, /) -> None:
        """If the table has no entries, add each bucket's seeds to its bound. Else fill it downwards from there."""

    def join(
        self,
        device: Device,
        rules: Rules,
        tables: list[Table],
        queries: Queries,
        targets: Sequences,
        query_places: range,
        target_places: range,
        anchors: DeviceArray,
        /,
    ) -> int:
        """Fill `anchors` in no order, from the seeds at those places. Returns how many there are, even if too many."""

    def extend(
        self,
        device: Device,
        rules: Rules,
        queries: Queries,
        targets: Sequences,
        anchors: DeviceArray,
        locus_bounds: DeviceArray,
        locus_targets: DeviceArray,
        /,
    ) -> DeviceArray:
        """A row for each anchor, which is used up. A locus's boxes are among its own rows; the others score 0.

        With `several`, they are those that reach the floor, less any that lies in a better one or shares its start
        or end. Otherwise a locus gives its first promising box.
        """


def join_kernels(device: Device) -> Kernels:
    kernels: Kernels = device.kernels(__package__)
    return kernels
