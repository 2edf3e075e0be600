"""Runs on nearby diagonals as chains, and the window of the matrix that each is aligned in.

A diagonal is a position in the sample minus one in the references. A chain's window follows its diagonals, widened
by `_MARGIN`, until either sequence ends or it is `_REACH` letters past the last seed.
"""

from typing import NamedTuple

import numpy as np

from workers.engine.algorithms.mapping.interface import KMERS, REFERENCE_AT, SAMPLE_AT
from workers.engine.device.arrays import Ints

LONGEST_SHORT_READ = 600
_LONGEST_GAP = 64
"""A longer insertion or deletion parts two chains."""
_MARGIN = 12
_REACH = 1000


class Windows(NamedTuple):
    frames: Ints
    references: Ints
    starts: Ints
    ends: Ints
    """In the sample's text."""
    firsts: Ints
    lasts: Ints
    """In the references' text."""
    bands: Ints
    """The least with which `dp` sees all the chain's diagonals."""


def windows(runs: Ints, k: int, frame_offsets: Ints, reference_offsets: Ints) -> Windows:
    at, places = runs[:, SAMPLE_AT], runs[:, REFERENCE_AT]
    frames = frame_offsets.searchsorted(at, side="right") - 1
    references = reference_offsets.searchsorted(places, side="right") - 1
    pairs, diagonals = frames * len(reference_offsets) + references, at - places
    order = np.lexsort((diagonals, pairs))
    pairs, diagonals, places = pairs[order], diagonals[order], places[order]
    is_head = (np.diff(pairs, prepend=-1) != 0) | (np.diff(diagonals, prepend=0) > _LONGEST_GAP)
    # A short read whose seeds spread further than any gap lies in a tandem repeat, and fits all along it.
    spreads = (diagonals - diagonals[is_head][is_head.cumsum() - 1]) // (_LONGEST_GAP + 1)
    is_short = np.diff(frame_offsets)[frames[order]] <= LONGEST_SHORT_READ
    heads = np.flatnonzero(is_head | (is_short & (np.diff(spreads, prepend=0) > 0)))

    frames, references = frames[order[heads]], references[order[heads]]
    low, high = diagonals[heads] - _MARGIN, np.maximum.reduceat(diagonals, heads) + _MARGIN
    seeded = np.minimum.reduceat(places, heads), np.maximum.reduceat(places + runs[order, KMERS] + k - 1, heads)
    starts, ends = frame_offsets[frames], frame_offsets[frames + 1] - 1
    firsts = np.maximum.reduce([reference_offsets[references], starts - high, seeded[0] - _REACH])
    lasts = np.minimum.reduce([reference_offsets[references + 1] - 1, ends - low, seeded[1] + _REACH])
    starts, ends = np.maximum(starts, firsts + low), np.minimum(ends, lasts + high)
    corners = starts - firsts, ends - lasts
    bands = np.maximum(np.minimum(*corners) - low, high - np.maximum(*corners))
    return Windows(frames, references, starts, ends, firsts, lasts, bands)
