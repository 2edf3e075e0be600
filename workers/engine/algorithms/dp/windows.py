"""A short query against a long target, where an alignment may lie anywhere.

An alignment pays for its deletions out of what its query can score, which bounds its span of the target. So the target
can be cut into pieces that overlap by that span, and every best alignment lies whole in one:

    target   ------------------------------------------------------
    pieces   ================       ======***=======                   scored as so many pairs, which fill the device
                        ================       ================
    window                              [.***]                         the span before the best end, aligned as usual

The window has every path that ties for the best, so its alignment is the one that the whole matrix gives.
"""

from typing import NamedTuple

import numpy as np

from workers.engine.algorithms.dp.interface import GLOBAL, LOCAL, NO_BAND, SCORE, TARGET_END, Results, Scheme
from workers.engine.device.arrays import Ints
from workers.engine.device.spans import positions_in

LEAST_STEP = 1 << 12
_SPANS_PER_STEP = 16
"""At least, so that the overlaps add little."""


class Pieces(NamedTuple):
    pairs: Ints
    """Each one's, in order."""
    starts: Ints
    lengths: Ints
    spans: Ints

    def windows(self, scored: Results) -> tuple[Ints, Ints, Ints]:
        """The pairs, and the start and the length of each one's window."""
        ends = self.starts + scored[TARGET_END]
        firsts = np.flatnonzero(self.starts == 0)
        best = np.maximum.reduceat(scored[SCORE], firsts).repeat(np.diff(firsts, append=len(ends)))
        ends = np.minimum.reduceat(np.where(scored[SCORE] == best, ends, ends.max()), firsts)
        lengths = np.minimum(self.spans[firsts], ends)
        return self.pairs[firsts], ends - lengths, lengths


def cut_targets(scheme: Scheme, rows: Ints, columns: Ints, wanted: int) -> Pieces | None:
    """Into about `wanted` pieces in all, if any are long enough for that."""
    if scheme.mode == GLOBAL or scheme.band < NO_BAND or columns.max(initial=0) <= 2 * LEAST_STEP:
        return None
    # The worst that is still the best: nothing in local mode, and else the whole query inserted.
    spare = scheme.highest * rows + (-scheme.gap_open if scheme.mode == LOCAL else scheme.gap_extend * rows)
    spans = rows + spare.clip(0) // scheme.gap_extend + 1
    steps = (_SPANS_PER_STEP * spans).clip(max(int(columns.sum()) // wanted, LEAST_STEP))
    if not len(long := np.flatnonzero((columns > 2 * steps) & (columns < NO_BAND))):
        return None
    counts = -(-(columns - spans)[long] // steps[long])
    pairs = long.repeat(counts)
    starts = positions_in(0, counts) * steps[pairs]
    return Pieces(pairs, starts, np.minimum((steps + spans)[pairs], columns[pairs] - starts), spans[pairs])
