"""Which words each genome has anywhere in it, aligned or not. A word is `WORD_BASES` bases, on either strand.

Most of a genome is a copy of the targets. So the targets are searched once for all, and only the rest is kept:

    genome   ━━━━━━━━━━━━━━━━━━X━━━━━━━━━━━━━━━━━━━━───────────━━━━━━━━━━━━━━━━━━━     a SNP; unaligned bases
    copied   ══════════════════ ════════════════════           ═══════════════════     as spans of the targets
    rest     ───            ───────              ─────────────────             ───     each word that is in no copy
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numba import int64, uint64

from workers.engine.algorithms.seeds.genome import Strands
from workers.engine.algorithms.seeds.scoring import UNKNOWN
from workers.engine.device import Device
from workers.engine.device.arrays import Bytes, Ints
from workers.engine.device.jit import compiled, inlined

WORD_BASES = 31
NO_WORD = -1
OVERHANG = WORD_BASES - 1
_MULTIPLIER, _WORD_BITS = 0x1E3779B97F4A7C15, 2 * WORD_BASES
_WORD_MASK = (1 << _WORD_BITS) - 1
_SIEVE_BITS_PER_WORD = 32
_TASK_CODES = 1 << 18


class Content(NamedTuple):
    """All the bases of one genome."""

    copied: Ints
    """The start and the end of each span, in order."""
    rest: Bytes
    """Codes, with a 0 after each stretch."""


def rests(query: Strands, genomes: Ints, starts: Ints, ends: Ints) -> dict[int, Bytes]:
    """Of each genome, given the query's spans that are copied. Each is longer than two overhangs."""
    starts, ends = query.forward(starts + OVERHANG, ends - OVERHANG)
    starts, ends = np.sort(np.append(query.origins, ends)), np.sort(np.append(starts, query.origins + query.lengths))
    places = np.append(0, (ends - starts + 1).cumsum())
    _gather(query.codes, starts, ends, rest := np.zeros(places[-1], np.uint8))
    numbers, first_records = np.unique(genomes, return_index=True)
    bounds = places[starts.searchsorted(query.origins[first_records[1:]])]
    return dict(zip(numbers.tolist(), np.split(rest, bounds), strict=True))


def words_around(codes: Bytes, positions: Ints) -> Ints:
    """Each base is in the middle of its word, or as near to it as N and the record's ends allow."""
    _spell(codes, positions, words := np.empty(len(positions), np.int64))
    return words


@dataclass(frozen=True)
class WordFinder:
    words: Ints
    """In order, and each once."""
    sieve: Bytes
    """A bit for each value of a word's highest bits, which spares most of the searches."""
    shift: int

    @classmethod
    def of(cls, words: Ints) -> "WordFinder":
        shift = _WORD_BITS - (_SIEVE_BITS_PER_WORD * max(len(words), 1)).bit_length()
        sieve = np.zeros(1 << _WORD_BITS - shift, np.bool_)
        sieve[words[words != NO_WORD] >> shift] = True
        return cls(words, np.packbits(sieve, bitorder="little"), shift)

    def find(self, device: Device, codes: Bytes) -> Ints:
        """The numbers of the words that are there, and where each starts."""

        def scan(start: int) -> Ints:
            own, found = codes[start : start + _TASK_CODES + OVERHANG], np.empty((2, _TASK_CODES), np.int64)
            return found[:, : _scan(own, self.words, self.sieve, self.shift, start, found)].copy()

        starts = range(0, len(codes) * (len(self.words) > 0), _TASK_CODES) or [len(codes)]  # so any job compiles it
        return np.concatenate(list(device.map(scan, starts)), axis=1)

    def in_genome(self, device: Device, content: Content, in_targets: Ints) -> Ints:
        """The numbers of its words, in order."""
        numbers, starts = in_targets
        first, last = (content.copied.searchsorted(at, "right") for at in (starts, starts + OVERHANG))
        numbers = np.append(numbers[(first == last) & (first % 2 == 1)], self.find(device, content.rest)[0])
        numbers.sort()
        return numbers[np.diff(numbers, prepend=-1) > 0]


@inlined
def _is_base(code: int) -> bool:
    return code != 0 and not code & UNKNOWN


@inlined
def _roll(ahead: int, back: int, code: int) -> tuple[int, int]:
    """The last bases of both strands, in two bits each."""
    base = int64(code) & 3
    return (ahead << 2 | base) & _WORD_MASK, back >> 2 | (3 - base) << _WORD_BITS - 2


@inlined
def _word(ahead: int, back: int) -> int:
    """The multiplier is odd, so no two words give the same."""
    return min(ahead, back) * _MULTIPLIER & _WORD_MASK


@compiled
def _gather(codes: Bytes, starts: Ints, ends: Ints, rest: Bytes) -> None:
    size = 0
    for span in range(len(starts)):
        for at in range(starts[span], ends[span]):
            rest[uint64(size)], size = codes[uint64(at)], size + 1
        size += 1


@compiled
def _spell(codes: Bytes, positions: Ints, words: Ints) -> None:
    for own, position in enumerate(positions):
        start, end, ahead, back = position, position + 1, int64(0), int64(0)
        while start > position - OVERHANG and _is_base(codes[start - 1]):
            start -= 1
        while end <= position + OVERHANG and _is_base(codes[end]):
            end += 1
        first = max(min(position - WORD_BASES // 2, end - WORD_BASES), start)
        for at in range(first, min(first + WORD_BASES, end)):
            ahead, back = _roll(ahead, back, codes[at])
        words[own] = _word(ahead, back) if end - start >= WORD_BASES else NO_WORD


@compiled
def _scan(codes: Bytes, words: Ints, sieve: Bytes, shift: int, start: int, found: Ints) -> int:
    count, known, ahead, back = 0, 0, int64(0), int64(0)
    for at, code in enumerate(codes):
        ahead, back = _roll(ahead, back, code)
        known, word = known + 1 if _is_base(code) else 0, _word(ahead, back)
        if sieve[uint64(word >> shift + 3)] >> (word >> shift & 7) & 1 and known >= WORD_BASES:
            number, size = 0, len(words)
            while size > 1:
                number += size // 2 * (words[uint64(number + size // 2)] <= word)
                size -= size // 2
            if words[number] == word:
                found[0, count], found[1, count], count = number, start + at - OVERHANG, count + 1
    return count
