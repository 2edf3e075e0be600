"""Patterns as Myers' `Peq`: for each of the 16 sets of bases, a bit for each letter of the pattern that it meets.

The text is read backwards, so a pattern's first letter is its last row, and the highest bit. The bits that are left
over at the low end meet every set, the empty one too, and so cost nothing.

The sieve takes probes of one word. A pattern's probe is as a rule its first 32 letters. But with k of 7 or more, chance
would often pass that, so a long pattern is cut into p pieces, of which one has at most k / p edits. Each gives a probe.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from workers.engine.algorithms.patterns.interface import Stretch
from workers.engine.algorithms.patterns.letters import WORD_LETTERS, letter_at
from workers.engine.algorithms.patterns.patterns import Patterns, cut_evenly
from workers.engine.device import Device
from workers.engine.device.arrays import DeviceArray, Ints, Words
from workers.engine.device.jit import compiled
from workers.engine.device.simd import LANES

SETS = 16
PROBE_ROWS, BLOCK_ROWS = 32, 64
PROBE_EDITS, LEAST_PIECE_LETTERS = 6, 24
"""A piece should have no more of the former, and must have no fewer of the latter."""
GPU_LANES = 4
"""Probes that one thread of the sieve takes."""
LEAST_TILE_LETTERS = 512
"""Larger tiles waste less on their run-up, and cost more when they are flagged."""

# Columns of `Tables.facts`.
LENGTH, FIRST_WORD, FIRST_BLOCK, UNKNOWN_ALLOWED, KNOWN_NEEDED, FACT_COLUMNS = range(6)


class Probes(NamedTuple):
    """With some at the end that pass nowhere, to fill the last vector."""

    peq: DeviceArray
    """For each set, a word for each probe."""
    lengths: DeviceArray
    edits: DeviceArray
    owners: DeviceArray
    """Their patterns."""
    in_pieces: bool
    """Whether any pattern has several."""
    tile_letters: int
    """No fewer than a match spans."""
    run_up_words: int
    """A probe's match that starts in a tile ends within these."""

    def flag_count(self, stretch: Stretch) -> int:
        return -(-stretch.letters // self.tile_letters) * len(self.owners)


class Tables(NamedTuple):
    blocks: DeviceArray
    """For each `BLOCK_ROWS` letters of each pattern, from its end, a word for each set."""
    facts: DeviceArray
    """A row for each pattern. A match holds at least `KNOWN_NEEDED` letters other than N."""
    patterns: DeviceArray
    edits: int
    most_blocks: int
    """In one pattern."""
    tile_letters: int


def build_probes(device: Device, patterns: Patterns, edits: int) -> Probes:
    pieces = (patterns.lengths // LEAST_PIECE_LETTERS).clip(1, edits // (PROBE_EDITS + 1) + 1) * (patterns.lengths > 0)
    owners, starts, ends = cut_evenly(patterns.lengths, pieces)
    lengths = np.minimum(ends - starts, PROBE_ROWS)
    peq = _peq(patterns.words, patterns.first_words[owners] * WORD_LETTERS + starts, lengths)
    spare = 0, -len(owners) % (LANES if device.backend == "cpu" else GPU_LANES)
    arrays: tuple[NDArray[Any], ...] = (
        np.pad(peq.T >> uint64(BLOCK_ROWS - PROBE_ROWS), [(0, 0), spare]).astype(np.uint32).ravel(),
        np.pad(lengths, spare, constant_values=PROBE_ROWS).astype(np.uint32),
        np.pad(edits // pieces[owners], spare).astype(np.uint32),
        np.pad(owners, spare),
    )
    tile_letters = max(LEAST_TILE_LETTERS, 2 * -(-(int(patterns.lengths.max()) + edits) // WORD_LETTERS) * WORD_LETTERS)
    run_up_words = -(-int(lengths.max() + min(edits, PROBE_ROWS)) // WORD_LETTERS)
    return Probes._make([*map(device.upload, arrays), bool(pieces.max() > 1), tile_letters, run_up_words])


def build_tables(device: Device, patterns: Patterns, edits: int, max_unknown: float, tile_letters: int) -> Tables:
    block_counts = -(-patterns.lengths // BLOCK_ROWS)
    facts = np.empty((len(block_counts), FACT_COLUMNS), np.int64)
    facts[:, LENGTH] = patterns.lengths
    facts[:, FIRST_WORD] = patterns.first_words
    facts[:, FIRST_BLOCK] = block_counts.cumsum() - block_counts
    facts[:, UNKNOWN_ALLOWED] = allowed = patterns.unknown_allowed(max_unknown)
    facts[:, KNOWN_NEEDED] = patterns.informative - allowed - edits
    blocks = _peq(patterns.words, patterns.first_words * WORD_LETTERS, patterns.lengths)
    arrays = device.upload(blocks), device.upload(facts), device.upload(patterns.words)
    return Tables._make([*arrays, edits, int(block_counts.max()), tile_letters])


def _peq(words: Words, starts: Ints, lengths: Ints) -> Words:
    blocks = np.empty(((-(-lengths // BLOCK_ROWS)).sum(), SETS), uint64)
    _fill(words, starts, lengths, blocks)
    return blocks


@compiled
def _fill(words: Words, starts: Ints, lengths: Ints, blocks: Words) -> None:
    block = 0
    for i in range(len(starts)):
        for first in range((lengths[i] - 1) // BLOCK_ROWS * BLOCK_ROWS, -1, -BLOCK_ROWS):
            count = min(lengths[i] - first, BLOCK_ROWS)
            for bases in range(SETS):
                blocks[block, bases] = (uint64(1) << uint64(BLOCK_ROWS - count)) - uint64(1)
            for at in range(count):
                letter = letter_at(words, starts[i] + first + at)
                for bases in range(SETS):
                    blocks[block, bases] |= uint64(letter & bases != 0) << uint64(BLOCK_ROWS - 1 - at)
            block += 1
