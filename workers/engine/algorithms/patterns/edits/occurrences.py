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

from workers.engine.algorithms.patterns.edits.interface import COST, EDITS, EDITS_SHIFT, NO_MATCH, PATTERN, SAFE, START
from workers.engine.device.arrays import Ints
from workers.engine.device.jit import compiled


def reach(length: int, edits: int) -> int:
    """How far apart the starts of one occurrence can be."""
    return max(length // 2, 2 * edits)


def best_of_each(aligned: Ints, offsets: Ints, lengths: Ints) -> Ints:
    """Of equals, the leftmost is the better."""
    aligned = _by_pattern(aligned[aligned[:, COST] != NO_MATCH])
    costs = aligned[:, COST].copy()
    return _unbeaten(aligned, costs, costs, offsets, lengths)


def worth_aligning(candidates: Ints, offsets: Ints, lengths: Ints) -> Ints:
    """Without those that are sure to give way, to a safe one with fewer edits."""
    candidates = _by_pattern(candidates)
    least = candidates[:, EDITS] << EDITS_SHIFT
    return _unbeaten(candidates, least, np.where(candidates[:, SAFE], least + 1, NO_MATCH), offsets, lengths)


def _by_pattern(rows: Ints) -> Ints:
    return rows[np.argsort(rows[:, PATTERN] << 32 | rows[:, START])]


def _unbeaten(rows: Ints, costs: Ints, rival_costs: Ints, offsets: Ints, lengths: Ints) -> Ints:
    kept = np.ones(len(rows), np.bool_)
    _give_way(rows, costs, rival_costs, offsets.searchsorted(rows[:, START], side="right"), lengths, kept)
    return rows[kept]


@compiled
def _give_way(
    rows: Ints, costs: Ints, rival_costs: Ints, records: Ints, lengths: Ints, kept: NDArray[np.bool_]
) -> None:
    for own in range(len(rows)):
        pattern, cost = rows[own, PATTERN], costs[own]
        edits, half = cost >> EDITS_SHIFT, lengths[pattern] // 2
        furthest = max(half, 2 * edits) if edits else 0
        for step in (-1, 1):
            other = own + step
            while kept[own] and 0 <= other < len(rows):
                distance = abs(rows[other, START] - rows[own, START])
                if distance > furthest or rows[other, PATTERN] != pattern or records[other] != records[own]:
                    break
                rival = rival_costs[other]
                rival_edits = rival >> EDITS_SHIFT
                near = distance <= edits + rival_edits or (rival_edits < edits and distance <= half)
                kept[own] = not (near and (rival < cost or (rival == cost and other < own)))
                other += step
