"""Nucleotide letters as sets of bases, sixteen to a word.

Each letter is four bits (A 1, C 2, G 4, T 8), the first letter lowest. A terminator is the empty set.
The tests below answer for all sixteen at once, in the low bit of each letter.
"""

from numpy import int64, uint64

from workers.engine.device.arrays import Bytes, Words
from workers.engine.device.jit import compiled, inlined
from workers.engine.input.alphabets import BASE_SETS

WORD_LETTERS = 16
ANY_BASE = 15
LOW_BITS = uint64(0x1111111111111111)


@inlined
def _planes(word: uint64) -> tuple[uint64, uint64, uint64, uint64]:
    return word, word >> uint64(1), word >> uint64(2), word >> uint64(3)


@inlined
def present(word: uint64) -> uint64:
    a, c, g, t = _planes(word)
    return (a | c | g | t) & LOW_BITS


@inlined
def ambiguous(word: uint64) -> uint64:
    a, c, g, t = _planes(word)
    return (a & c | g & t | (a | c) & (g | t)) & LOW_BITS


@inlined
def informative(word: uint64) -> uint64:
    """Letters other than N."""
    a, c, g, t = _planes(word)
    return present(word) & ~(a & c & g & t)


@inlined
def _halve(word: uint64) -> uint64:
    """The low two bits of each letter, side by side."""
    word = (word | word >> uint64(2)) & uint64(0x0F0F0F0F0F0F0F0F)
    word = (word | word >> uint64(4)) & uint64(0x00FF00FF00FF00FF)
    word = (word | word >> uint64(8)) & uint64(0x0000FFFF0000FFFF)
    return (word | word >> uint64(16)) & uint64(0xFFFFFFFF)


@inlined
def keys_and_wildcards(word: uint64) -> tuple[uint64, uint64]:
    """Two bits a letter: its base (A 0, C 1, G 2, T 3), and 3 where it is ambiguous and the base is 0."""
    _, c, g, t = _planes(word)
    wild = ambiguous(word) * uint64(3)
    return _halve(((c | t) & LOW_BITS | ((g | t) & LOW_BITS) << uint64(1)) & ~wild), _halve(wild)


@inlined
def word_at(words: Words, position: int) -> uint64:
    """The sixteen letters from `position`."""
    index, shift = uint64(position) >> uint64(4), (uint64(position) & uint64(15)) * uint64(4)
    low: uint64 = words[index] >> shift
    high: uint64 = words[index + uint64(1)] << uint64(1) << (uint64(63) - shift)
    return low | high


@inlined
def letter_at(words: Words, position: int) -> int:
    return int(int64(words[uint64(position) >> uint64(4)] >> (uint64(position) & uint64(15)) * uint64(4)) & ANY_BASE)


@compiled
def pack(residues: Bytes, words: Words) -> None:
    """Leaves the words past the last letter as they are."""
    for index in range(len(residues) // WORD_LETTERS):
        word = uint64(0)
        for i in range(WORD_LETTERS):
            word |= uint64(BASE_SETS[residues[uint64(index * WORD_LETTERS + i)]]) << uint64(4 * i)
        words[index] = word
    for at in range(len(residues) - len(residues) % WORD_LETTERS, len(residues)):
        words[at // WORD_LETTERS] |= uint64(BASE_SETS[residues[at]]) << uint64(4 * (at % WORD_LETTERS))
