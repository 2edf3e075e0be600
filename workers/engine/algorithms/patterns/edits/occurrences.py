"""One hit for each occurrence.

An occurrence with c edits also aligns from d letters earlier or later, with at most c + d:

    text      T T A G A T T A C A G G      pattern GATTACA
    edits     3 2 1 0 1 2 3                for a match that starts here

So a candidate gives way to a better one of its pattern that starts nearby. That is within the sum of their edits, which
is as far as two alignments with one end can be apart; or, if the other has fewer edits, within half of the pattern.
Exact matches therefore all stay, even where they overlap. The rule asks only about neighbours, and not whether they
stay, so the text can be cut anywhere.
"""

import numpy as np
from numpy.typing import NDArray

from workers.engine.algorithms.patterns.edits.interface import COST, EDITS_SHIFT, PATTERN, START
from workers.engine.device.arrays import Ints
from workers.engine.device.jit import compiled


def reach(length: int, edits: int) -> int:
    """How far apart the starts of one occurrence can be."""
    return max(length // 2, 2 * edits)


def best_of_each(candidates: Ints, records: Ints, lengths: Ints) -> NDArray[np.bool_]:
    """Of candidates in order of pattern and start. Of equals, the leftmost is the better."""
    kept = np.ones(len(candidates), np.bool_)
    _give_way(candidates, records, lengths, kept)
    return kept


@compiled
def _give_way(candidates: Ints, records: Ints, lengths: Ints, kept: NDArray[np.bool_]) -> None:
    for own in range(len(candidates)):
        pattern, cost = candidates[own, PATTERN], candidates[own, COST]
        edits = cost >> EDITS_SHIFT
        furthest = max(lengths[pattern] // 2, 2 * edits) if edits else 0
        for step in (-1, 1):
            other = own + step
            while kept[own] and 0 <= other < len(candidates):
                distance = abs(candidates[other, START] - candidates[own, START])
                if distance > furthest or candidates[other, PATTERN] != pattern or records[other] != records[own]:
                    break
                rival = candidates[other, COST]
                rival_edits = rival >> EDITS_SHIFT
                near = distance <= edits + rival_edits or (rival_edits < edits and distance <= lengths[pattern] // 2)
                kept[own] = not (near and (rival < cost or (rival == cost and other < own)))
                other += step
