"""Packing on the CPU. `interface` gives the contract."""

import numpy as np
from numpy import uint64

from workers.engine.algorithms.patterns import letters
from workers.engine.algorithms.patterns.interface import Stretch, packed_words
from workers.engine.algorithms.patterns.letters import WORD_LETTERS, informative
from workers.engine.device import Device
from workers.engine.device.arrays import Bytes, Ints, Words
from workers.engine.device.jit import compiled, inlined, popcount


def pack(device: Device, residues: Bytes) -> tuple[Words, Ints]:
    words = np.zeros(packed_words(len(residues)), uint64)
    letters.pack(residues, words)
    informative_through = np.empty(len(words), np.int64)
    _count_informative(words, informative_through)
    return words, informative_through


@compiled
def _count_informative(words: Words, through: Ints) -> None:
    total = 0
    for i in range(len(words)):
        total += popcount(informative(words[i]))
        through[i] = total


@inlined
def informative_before(stretch: Stretch, position: int) -> int:
    word, letter = divmod(position, WORD_LETTERS)
    rest = popcount(informative(stretch.words[word]) >> uint64(4 * letter))
    return int(stretch.informative_through[word] - rest)
