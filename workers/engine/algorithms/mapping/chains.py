"""Runs on nearby diagonals as chains, and the window of the matrix that each is aligned in.

A diagonal is a position in the sample minus one in the references. A chain's window follows its diagonals, widened
by `_MARGIN`, until either sequence ends or it is `_REACH` letters past the last seed.
"""

from typing import NamedTuple

import numpy as np

from workers.engine.algorithms.mapping.interface import KMERS, REFERENCE_AT, SAMPLE_AT
from workers.engine.device.arrays import Ints
from workers.engine.device.jit import compiled, inlined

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


class _Chain(NamedTuple):
    frame: int
    reference: int
    low: int
    high: int
    """Its diagonals."""
    first: int
    last: int
    """What its seeds span in the references' text."""


def windows(runs: Ints, k: int, frame_offsets: Ints, reference_offsets: Ints) -> Windows:
    frames = frame_offsets.searchsorted(runs[:, SAMPLE_AT], side="right") - 1
    references = reference_offsets.searchsorted(runs[:, REFERENCE_AT], side="right") - 1
    diagonals = runs[:, SAMPLE_AT] - runs[:, REFERENCE_AT]
    order = np.lexsort((diagonals, frames * len(reference_offsets) + references))
    found = np.empty((len(Windows._fields), len(runs)), np.int64)
    count = _chain(runs, frames, references, diagonals, order, k, frame_offsets, reference_offsets, Windows(*found))
    return Windows(*found[:, :count])


@compiled
def _chain(
    runs: Ints,
    frames: Ints,
    references: Ints,
    diagonals: Ints,
    order: Ints,
    k: int,
    frame_offsets: Ints,
    reference_offsets: Ints,
    found: Windows,
) -> int:
    """Returns how many windows there are."""
    count = origin = 0
    chain = _Chain(-1, -1, 0, 0, 0, 0)
    for run in order:
        frame, reference, diagonal = frames[run], references[run], diagonals[run]
        first, last = runs[run, REFERENCE_AT], runs[run, REFERENCE_AT] + runs[run, KMERS] + k - 1
        is_near = frame == chain.frame and reference == chain.reference and diagonal - chain.high <= _LONGEST_GAP
        origin = origin if is_near else diagonal
        # A short read whose seeds spread further than any gap lies in a tandem repeat, and fits all along it.
        has_spread = (diagonal - origin) // (_LONGEST_GAP + 1) > (chain.high - origin) // (_LONGEST_GAP + 1)
        if is_near and not (has_spread and frame_offsets[frame + 1] - frame_offsets[frame] <= LONGEST_SHORT_READ):
            chain = _Chain(frame, reference, chain.low, diagonal, min(chain.first, first), max(chain.last, last))
        else:
            chain, count = _Chain(frame, reference, diagonal, diagonal, first, last), count + 1
        _set_window(chain, frame_offsets, reference_offsets, found, count - 1)
    return count


@inlined
def _set_window(chain: _Chain, frame_offsets: Ints, reference_offsets: Ints, found: Windows, at: int) -> None:
    low, high = chain.low - _MARGIN, chain.high + _MARGIN
    start, end = frame_offsets[chain.frame], frame_offsets[chain.frame + 1] - 1
    first = max(reference_offsets[chain.reference], start - high, chain.first - _REACH)
    last = min(reference_offsets[chain.reference + 1] - 1, end - low, chain.last + _REACH)
    start, end = max(start, first + low), min(end, last + high)
    found.frames[at], found.references[at] = chain.frame, chain.reference
    found.starts[at], found.ends[at], found.firsts[at], found.lasts[at] = start, end, first, last
    found.bands[at] = max(min(start - first, end - last) - low, high - max(start - first, end - last))
