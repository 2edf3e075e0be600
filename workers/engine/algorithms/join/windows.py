"""Windows on the CPU. Two planes share a word: the first and second, and the third and fourth."""

from typing import Any, NamedTuple

import numpy as np

from workers.engine.algorithms.join.interface import (
    HASH_HIGH,
    HASH_LOW,
    MAX_SPAN,
    OTHER,
    SEED_AT,
    VARIED_CLASSES,
    WINDOW,
)
from workers.engine.device.jit import inlined

signed: Any = np.int64
"""Numba makes a float of a sum of signed and unsigned words."""

PLANE = (1 << WINDOW) - 1
BOTH = 1 << WINDOW | 1
"""Times a plane, that plane twice."""
AHEAD = WINDOW - 1 - SEED_AT
"""How far a window's last letter is beyond its place."""
_MULTIPLIER = HASH_HIGH << 32 | HASH_LOW
_KEPT = (PLANE >> 1) * BOTH
_BEFORE = (1 << SEED_AT) - 1
_HALF = PLANE >> WINDOW // 2


class Window(NamedTuple):
    low: int
    high: int


@inlined
def advance(window: Window, letter_class: int) -> Window:
    low = (letter_class & 1) << WINDOW - 1 | (letter_class & 2) << 2 * WINDOW - 2
    high = (letter_class & 4) << WINDOW - 3 | (letter_class & 8) << 2 * WINDOW - 4
    return Window(window.low >> 1 & _KEPT | low, window.high >> 1 & _KEPT | high)


@inlined
def others(window: Window) -> int:
    """The letters of class `OTHER` or `END`."""
    return window.low >> WINDOW & window.high & window.high >> WINDOW & PLANE


@inlined
def blanks(window: Window) -> int:
    ends = others(window) & window.low
    before, after = ends & _BEFORE, ends & ~_BEFORE
    for distance in (1, 2, 4, 8):
        before |= before >> distance
    return (others(window) | before | after | -after) & PLANE


@inlined
def as_target(window: Window, blank: int) -> Window:
    return Window(window.low | blank * BOTH, window.high | blank * BOTH)


@inlined
def as_query(window: Window, blank: int) -> Window:
    return Window((window.low | blank * BOTH) ^ blank, window.high | blank * BOTH)


@inlined
def matches(query: Window, target: Window) -> int:
    unlike = query.low ^ target.low | query.high ^ target.high
    return ~(unlike | unlike >> WINDOW) & PLANE


@inlined
def is_varied(window: Window, blank: int) -> bool:
    first = second = 0
    for own in range(OTHER):
        low, high = -(own >> 1 & 1) << WINDOW | (own & 1) * PLANE, -(own >> 3) << WINDOW | (own >> 2 & 1) * PLANE
        places = matches(window, Window(low, high)) & ~blank
        first, second = first + (places & _HALF != 0), second + (places & ~_HALF != 0)
    return min(first, second) >= VARIED_CLASSES


@inlined
def bucket(window: Window, shape: int, bits: int) -> int:
    seed = (window.low & shape * BOTH) >> SEED_AT | (window.high & shape * BOTH) << MAX_SPAN - SEED_AT
    return seed * _MULTIPLIER >> 64 - bits & (1 << bits) - 1
