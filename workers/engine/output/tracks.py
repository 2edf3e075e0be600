"""Spans along a sequence, as a genome browser draws them."""

from bisect import bisect_left
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from numpy.typing import NDArray

from workers.engine.device.arrays import Ints

_TIP_SHARE = 0.008
"""Of the picture's width."""


def best_at_each_place(starts: Ints, ends: Ints, most: int) -> list[int]:
    """Of spans that come best first, those whose middle is in no better one of them."""
    chosen, bounds = list[int](), list[float]()  # of what they cover, by turns a start and an end
    for number, (start, end) in enumerate(zip(starts.tolist(), ends.tolist(), strict=True)):
        if bisect_left(bounds, (start + end) / 2) % 2:
            continue
        first, last = bisect_left(bounds, start), bisect_left(bounds, end)
        bounds[first:last] = [start] * (first % 2 == 0) + [end] * (last % 2 == 0)
        chosen.append(number)
        if len(chosen) == most:
            break
    return chosen


def draw_tracks(
    axes: Axes,
    spans: Ints,
    levels: NDArray[np.float64],
    height: float,
    strands: Sequence[str | None],
    colours: NDArray[np.float64],
    shown: tuple[int, int],
) -> None:
    """A bar for each, which points the way of its strand. An edge keeps the shortest in sight."""
    (starts, ends), strand = spans.T, np.array(strands)
    tips = np.minimum(_TIP_SHARE * (shown[1] - shown[0]), (ends - starts) / 2)
    left, right = starts + tips * (strand == "-"), ends - tips * (strand == "+")
    x = np.stack([starts, left, right, ends, right, left], axis=1)
    y = levels[:, None] + np.array([0, 1, 1, 0, -1, -1]) * height / 2
    axes.add_collection(PolyCollection([*np.stack([x, y], axis=2)], color=colours, linewidth=0.8))
    axes.set_xlim(shown)
