"""Queries as the patterns that are searched for: one for each strand."""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from numpy import uint64

from workers.engine.algorithms.patterns import letters
from workers.engine.algorithms.patterns.letters import WORD_LETTERS
from workers.engine.device.arrays import Ints, Words
from workers.engine.device.jit import compiled, popcount
from workers.engine.input.batch import Batch


@dataclass(frozen=True)
class Patterns:
    """Pattern `query * strands + 1` is the reverse complement of the one before it."""

    words: Words
    """Each pattern starts a word, and is followed by an empty one."""
    first_words: Ints
    lengths: Ints
    informative: Ints
    """Letters other than N."""
    strands: int

    def unknown_allowed(self, share: float) -> Ints:
        """Exactly: in floating point, 0.29 * 100 is below 29."""
        distinct, places = np.unique(self.lengths, return_inverse=True)
        numerator, denominator = Fraction(str(share)).as_integer_ratio()
        return np.array([length * numerator // denominator for length in distinct.tolist()], np.int64)[places]


def make_patterns(queries: Batch, strands: int) -> Patterns:
    lengths = queries.lengths.repeat(strands)
    ends = (-(-lengths // WORD_LETTERS) + 1).cumsum()
    patterns = Patterns(np.zeros(ends[-1], uint64), np.append(0, ends[:-1]), lengths, np.zeros_like(lengths), strands)
    # One word in front lets the reverse strand read whole words that end at any letter.
    packed = np.zeros(len(queries.residues) // WORD_LETTERS + 3, uint64)
    letters.pack(queries.residues, packed[1:])
    starts = queries.offsets + WORD_LETTERS
    _lay_out(packed, starts, strands, patterns.first_words, patterns.words, patterns.informative)
    return patterns


def cut_evenly(lengths: Ints, pieces: Ints) -> tuple[Ints, Ints, Ints]:
    """Each piece's pattern, start and end."""
    owners = np.arange(len(pieces)).repeat(pieces)
    places = np.arange(len(owners)) - (pieces.cumsum() - pieces)[owners]
    starts, ends = ((places + side) * lengths[owners] // pieces[owners] for side in (0, 1))
    return owners, starts, ends


@compiled
def _lay_out(packed: Words, starts: Ints, strands: int, first_words: Ints, words: Words, informative: Ints) -> None:
    for pattern in range(len(first_words)):
        start, end = starts[pattern // strands], starts[pattern // strands + 1] - 1
        for done in range(0, end - start, WORD_LETTERS):
            if pattern % strands:
                word = _reverse_complement(letters.word_at(packed, end - done - WORD_LETTERS))
            else:
                word = letters.word_at(packed, start + done)
            word &= ~uint64(0) >> uint64(4 * max(WORD_LETTERS - (end - start - done), 0))
            words[first_words[pattern] + done // WORD_LETTERS] = word
            informative[pattern] += popcount(letters.informative(word))


@compiled
def _reverse_complement(word: uint64) -> uint64:
    """A letter's complement is its bits reversed, so this is the word's bits reversed."""
    width, mask = uint64(32), uint64(0xFFFFFFFF)
    while width:
        word = word >> width & mask | (word & mask) << width
        width >>= uint64(1)
        mask ^= mask << width
    return word
