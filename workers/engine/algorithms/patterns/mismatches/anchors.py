"""Anchors: short windows of a pattern, one of which any match must contain without a mismatch.

A pattern that may have m mismatches is cut into m + 1 pieces, so one piece is always intact. Each
piece gives one anchor. An anchor's ambiguous letters, and whatever it overhangs its piece by, are
wildcards: it is filed under every key that they allow.
"""

from dataclasses import dataclass

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from workers.engine.algorithms.patterns.letters import WORD_LETTERS, keys_and_wildcards, word_at
from workers.engine.algorithms.patterns.patterns import Patterns, cut_evenly
from workers.engine.device.arrays import Ints, Words
from workers.engine.device.jit import compiled, inlined, popcount

MAX_ANCHOR_BASES = 12
KEYS_PER_ANCHOR = 64
"""Sparser tables make false candidates rarer, but each N in the text then costs more look-ups."""
MAX_WILD_ENTRIES = 1 << 23
"""Beyond this, shorter anchors are cheaper than filing every wildcard's bases."""
WINDOWS_PER_PIECE = 128
_CHANCE_SHARERS = 8
"""Windows that share a key by chance should not outweigh a wildcard."""


@dataclass(frozen=True)
class Anchors:
    bases: int
    patterns: Ints
    offsets: Ints
    """Where each starts in its pattern."""
    keys: Words
    wildcards: Words
    """Two bits a letter, as in `keys`."""


def choose_anchors(patterns: Patterns, mismatches: int) -> Anchors:
    pieces = np.where(patterns.lengths > 0, np.minimum(patterns.lengths, mismatches) + 1, 0)
    owners, starts, ends = cut_evenly(patterns.lengths, pieces)

    bases = 1
    while 4**bases < KEYS_PER_ANCHOR * len(owners) and bases < min(MAX_ANCHOR_BASES, (ends - starts).max()):
        bases += 1
    origins = patterns.first_words[owners] * WORD_LETTERS
    chosen, keys, wildcards = (np.empty_like(owners), np.empty(len(owners), uint64), np.empty(len(owners), uint64))
    _choose(
        patterns.words, origins + starts, origins + ends, bases, np.zeros(4**bases, np.uint8), chosen, keys, wildcards
    )

    while (entries(wildcards) - 1).sum() > MAX_WILD_ENTRIES:
        bases -= 1
        keys, wildcards = keys % uint64(4**bases), wildcards % uint64(4**bases)
    return Anchors(bases, owners, chosen - origins, keys, wildcards)


def entries(wildcards: Words) -> Ints:
    """How many keys each anchor is filed under."""
    return 1 << np.bitwise_count(wildcards).astype(np.int64)


@inlined
def _window_starts(start: int, end: int, bases: int) -> range:
    windows = max(end - start - bases + 1, 1)
    return range(start, start + windows, -(-windows // WINDOWS_PER_PIECE))


@inlined
def _window(words: Words, start: int, end: int, bases: int) -> tuple[uint64, uint64]:
    key, wild = keys_and_wildcards(word_at(words, start))
    whole = (uint64(1) << uint64(2 * bases)) - uint64(1)
    inside = (uint64(1) << uint64(2 * min(bases, end - start))) - uint64(1)
    return key & inside, (wild | ~inside) & whole


@compiled
def _choose(
    words: Words,
    starts: Ints,
    ends: Ints,
    bases: int,
    sharers: NDArray[np.uint8],
    chosen: Ints,
    keys: Words,
    wildcards: Words,
) -> None:
    """Take the window with the fewest wildcards, unless many other patterns have it too.

    Barcodes between common flanks would otherwise all be candidates wherever a flank occurs.
    """
    for piece in range(len(starts)):
        for at in _window_starts(starts[piece], ends[piece], bases):
            key, _ = _window(words, at, ends[piece], bases)
            sharers[key] += sharers[key] < 255
    for piece in range(len(starts)):
        least_cost = np.inf
        for at in _window_starts(starts[piece], ends[piece], bases):
            key, wild = _window(words, at, ends[piece], bases)
            cost = (_CHANCE_SHARERS + float(sharers[key])) * (1 << popcount(wild))
            if cost < least_cost:
                least_cost, chosen[piece], keys[piece], wildcards[piece] = cost, at, key, wild
