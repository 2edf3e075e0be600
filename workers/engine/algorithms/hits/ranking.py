"""The order of a query's hits, and which of them `max_hits` leaves.

A hit stays unless `max_hits` better ones cover its middle. On a short query all hits count as covering each other.

    query    ------------------------------------------
    1        =======+=======                                  With max_hits = 2, the third has two better hits
    2          =======+=======                                over its middle, and goes. The fourth stays, however
    3         ======+======                                   many better hits lie elsewhere.
    4                      ====+====

That verdict needs all of a query's hits. Among some of them, one can go only if it is so outnumbered from end to end:
then it is among the best nowhere, and its loss changes no other's count. So results don't depend on the blocks.
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from workers.engine.algorithms.hits.interface import Found
from workers.engine.algorithms.hits.queries import QueryGroup
from workers.engine.device.arrays import Ints
from workers.engine.device.jit import compiled, inlined

CELL_BITS = 4
"""Cover is counted in cells of 16 bases."""
_KEPT, _CUT, _REPEATED = range(3)
_MIXER = 0x2545F4914F6CDD1D


class Ranking(NamedTuple):
    kept: Ints
    """By query, and then best first. Ties go to the earlier target, frame and place."""
    cut_off: Ints
    """The query of each hit that went."""


def rank(queries: QueryGroup, found: Found, max_hits: int, are_all: bool) -> Ranking:
    """Of alignments that share a first or a last pair of letters, only the best counts."""
    side = queries.side
    starts, ends = found.target_starts << 32 | found.query_starts, found.target_ends << 32 | found.query_ends
    records = found.queries // side.frames
    pairs = found.targets * side.frames + found.queries - records * side.frames
    keys = pa.record_batch({"score": (records << 32) - found.scores, "pair": pairs, "start": starts, "end": ends})
    order = pc.sort_indices(keys, [(name, "ascending") for name in keys.schema.names]).to_numpy().view(np.int64)

    cells = np.zeros((2, len(order)), np.int64)
    if len(long := np.flatnonzero(queries.is_long[records])):
        places = side.places(found.queries[long], found.query_starts[long], found.query_ends[long])
        cells[:, long] = places.starts >> CELL_BITS, places.ends - 1 >> CELL_BITS
    verdicts, covers = np.empty(len(order), np.uint8), np.zeros(cells.max() + 1, np.int32)
    seen = np.full((2, 2 << len(order).bit_length()), -1, np.int32)
    _judge(order, records, pairs, (starts, ends), cells, max_hits, are_all, seen, covers, verdicts)
    return Ranking(order[verdicts == _KEPT], records[order[verdicts == _CUT]])


@compiled
def _judge(
    order: Ints,
    records: Ints,
    pairs: Ints,
    points: tuple[Ints, Ints],
    cells: Ints,
    max_hits: int,
    are_all: bool,
    seen: NDArray[np.int32],
    covers: NDArray[np.int32],
    verdicts: NDArray[np.uint8],
) -> None:
    record, used = -1, 0
    for place, hit in enumerate(order):
        if records[hit] != record:
            covers[:used], record, used = 0, records[hit], 0
        if _is_seen(hit, records, pairs, points[0], seen[0]) | _is_seen(hit, records, pairs, points[1], seen[1]):
            verdicts[place] = _REPEATED
            continue
        first, last = cells[0, hit], cells[1, hit]
        better, used = covers[(first + last) // 2], max(used, last + 1)
        for cell in range(first, last + 1):
            better = better if are_all else min(better, covers[cell])
            covers[cell] += 1
        verdicts[place] = _KEPT if better < max_hits else _CUT


@inlined
def _is_seen(hit: int, records: Ints, pairs: Ints, points: Ints, seen: NDArray[np.int32]) -> bool:
    """Whether an earlier hit of the pair has the point. If not, this one enters the hash table."""
    slot = ((records[hit] * _MIXER + pairs[hit]) * _MIXER + points[hit]) * _MIXER >> 32
    while True:
        other = seen[slot & len(seen) - 1]
        if other < 0:
            seen[slot & len(seen) - 1] = hit
            return False
        if points[other] == points[hit] and pairs[other] == pairs[hit] and records[other] == records[hit]:
            return True
        slot += 1
