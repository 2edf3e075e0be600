"""Letters packed to two bits, and the k-mers of both strands, for compiled code. `windows.cuh` draws the layouts."""

import numpy as np
from numpy import uint64

from workers.engine.algorithms.kmers.interface import OVERLAP_ROWS, WORD_BASES
from workers.engine.device.arrays import Bytes, Words
from workers.engine.device.jit import compiled, inlined
from workers.engine.input.alphabets import BASE_SETS

NOT_A_BASE = 4
CODES = np.select([1 << code == BASE_SETS for code in range(4)], range(4), NOT_A_BASE).astype(np.uint8)
"""Each letter's two bits."""


@compiled
def pack_rows(residues: Bytes, rows: Words) -> None:
    for row in range(len(rows) - OVERLAP_ROWS):
        letters = residues[row * WORD_BASES : (row + 1) * WORD_BASES]
        bases = valid = uint64(0)
        for letter in letters:
            code = CODES[letter]
            bases = bases << uint64(2) | uint64(code & 3)
            valid = valid << uint64(1) | uint64(code != NOT_A_BASE)
        missing = uint64(WORD_BASES - len(letters))
        rows[row, 0], rows[row, 1] = bases << (missing + missing), valid << missing


@inlined
def high_bits(count: int) -> uint64:
    """A word with its top `count` bits set, for any count."""
    return ~uint64(0) << uint64(64 - min(count, 64)) if count > 0 else uint64(0)


@inlined
def roll(forward: uint64, reverse: uint64, base: uint64, k: int) -> tuple[uint64, uint64]:
    """A window's keys on both strands, one base further on, for k up to 32. The canonical k-mer is the lesser.

    Start both at 0. They are a k-mer's once the last k letters were all bases.
    """
    unused = uint64(64 - 2 * k)
    return forward << uint64(2) | base << unused, (reverse >> uint64(2) | ~base << uint64(62)) & ~uint64(0) << unused
