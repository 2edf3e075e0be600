"""Patterns as Myers' `Peq`: for each of the 16 sets of bases, a bit for each letter of the pattern that it meets.

The text is read backwards, so a pattern's first letter is its last row, and the highest bit. The bits that are left
over at the low end meet every set, the empty one too, and so cost nothing.
"""

from typing import NamedTuple

import numpy as np
from numpy import uint64

from workers.engine.algorithms.patterns.interface import Stretch
from workers.engine.algorithms.patterns.letters import WORD_LETTERS, letter_at
from workers.engine.algorithms.patterns.patterns import Patterns
from workers.engine.device import Device
from workers.engine.device.arrays import DeviceArray, Ints, Words
from workers.engine.device.jit import compiled
from workers.engine.device.simd import LANES

SETS = 16
HEAD_ROWS, BLOCK_ROWS = 32, 64
GPU_LANES = 4
"""Patterns that one thread of the sieve takes."""
LEAST_TILE_LETTERS = 512
"""Larger tiles waste less on their run-up, and cost more when they are flagged."""

# Columns of `Tables.facts`.
LENGTH, FIRST_WORD, FIRST_BLOCK, UNKNOWN_ALLOWED, KNOWN_NEEDED, FACT_COLUMNS = range(6)


class Tables(NamedTuple):
    heads: DeviceArray
    """For each set, a word for the first `HEAD_ROWS` letters of each pattern."""
    head_lengths: DeviceArray
    blocks: DeviceArray
    """For each `BLOCK_ROWS` letters of each pattern, from its end, a word for each set."""
    facts: DeviceArray
    """A row for each pattern. A match holds at least `KNOWN_NEEDED` letters other than N."""
    patterns: DeviceArray
    pattern_count: int
    """With empty ones, that fill the last vector."""
    edits: int
    most_blocks: int
    """In one pattern."""
    tile_letters: int
    run_up_words: int
    """A head's match that starts in a tile ends within these."""

    def tiles(self, stretch: Stretch) -> int:
        return -(-stretch.starts_below // self.tile_letters)


def build_tables(device: Device, patterns: Patterns, edits: int, max_unknown: float) -> Tables:
    lengths, lanes = patterns.lengths, LANES if device.backend == "cpu" else GPU_LANES
    count, allowed = len(lengths), patterns.unknown_allowed(max_unknown)
    block_ends = (-(-lengths // BLOCK_ROWS)).cumsum()

    facts = np.zeros((count + -count % lanes, FACT_COLUMNS), np.int64)
    facts[:count, LENGTH] = lengths
    facts[:count, FIRST_WORD] = patterns.first_words
    facts[1:count, FIRST_BLOCK] = block_ends[:-1]
    facts[:count, UNKNOWN_ALLOWED] = allowed
    facts[:count, KNOWN_NEEDED] = patterns.informative - allowed - edits

    blocks = np.zeros((block_ends[-1], SETS), uint64)
    _fill_blocks(patterns.words, facts, blocks)
    heads, real = np.zeros((SETS, len(facts)), np.uint32), np.flatnonzero(lengths)
    heads[:, real] = blocks[block_ends[real] - 1].T >> uint64(BLOCK_ROWS - HEAD_ROWS)
    head_lengths = np.bitwise_count(~heads[0]).astype(np.uint32)

    uploaded = [device.upload(array) for array in (heads.ravel(), head_lengths, blocks, facts, patterns.words)]
    device.synchronize()
    longest = int(lengths.max())
    tile_letters = max(LEAST_TILE_LETTERS, (longest + edits) // WORD_LETTERS * WORD_LETTERS * 2)
    run_up_words = -(-(min(longest, HEAD_ROWS) + min(edits, HEAD_ROWS)) // WORD_LETTERS)
    return Tables._make([*uploaded, len(facts), edits, -(-longest // BLOCK_ROWS), tile_letters, run_up_words])


@compiled
def _fill_blocks(words: Words, facts: Ints, blocks: Words) -> None:
    for pattern in range(len(facts)):
        length, first = facts[pattern, LENGTH], facts[pattern, FIRST_WORD] * WORD_LETTERS
        rows = length + -length % BLOCK_ROWS
        for row in range(rows):
            at, block = rows - 1 - row, facts[pattern, FIRST_BLOCK] + row // BLOCK_ROWS
            for bases in range(SETS):
                meets = at >= length or letter_at(words, first + at) & bases != 0
                blocks[block, bases] |= uint64(meets) << uint64(row % BLOCK_ROWS)
