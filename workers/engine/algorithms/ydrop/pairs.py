"""Sets of aligned pairs, as hash tables of the words that `interface` describes."""

from typing import NamedTuple

import numpy as np
from numba import int64, uint64
from numpy.typing import NDArray

from workers.engine.algorithms.seeds.interface import LENGTH, QUERY, TARGET
from workers.engine.algorithms.ydrop.interface import PAIR_QUERY_BITS, PAIR_WORD_BITS, PairWords
from workers.engine.device import Device
from workers.engine.device.arrays import Ints, Words
from workers.engine.device.jit import compiled, inlined

WORD_PAIRS = 1 << PAIR_WORD_BITS
_KEY, _WORD = range(2)
_MIXER = 0x9E3779B97F4A7C15
_SLOTS_PER_WORD = 2
_FEW_SLOTS = 1 << 13
"""Are sorted sooner on the host."""


class PairSet(NamedTuple):
    slots: Words
    """A key and a word each; a power of two of them."""
    room: Ints
    """One number: the words that may still be added."""

    @classmethod
    def empty(cls, words: int = 0) -> "PairSet":
        slots = 1 << (_SLOTS_PER_WORD * words).bit_length()
        return cls(np.zeros((slots, 2), np.uint64), np.array([slots // _SLOTS_PER_WORD]))

    def with_room(self, words: int) -> "PairSet":
        if words <= self.room[0]:
            return self
        larger = PairSet.empty(len(self.slots) // _SLOTS_PER_WORD + words)
        _copy(self.slots, larger)
        return larger

    def with_runs(self, runs: Ints) -> "PairSet":
        larger = self.with_room(most_words(runs))
        add_runs(larger, runs)
        return larger

    def holds(self, pairs: Ints) -> NDArray[np.bool_]:
        found = np.empty(len(pairs), np.bool_)
        _look_up(self, pairs, found)
        return found

    def upload(self, device: Device) -> PairWords:
        if len(self.slots) < _FEW_SLOTS:
            slots = self.slots[self.slots[:, _KEY] != 0]
            return PairWords(*device.upload(slots[np.argsort(slots[:, _KEY])].T.copy()))
        slots = device.upload(self.slots)
        slots = slots[slots[:, _KEY] != 0]
        order = device.xp.argsort(slots[:, _KEY])
        return PairWords(slots[order, _KEY], slots[order, _WORD])


@inlined
def pair_key(target: int, query: int) -> int:
    return target >> PAIR_WORD_BITS << PAIR_QUERY_BITS | query - (target & WORD_PAIRS - 1)


@inlined
def _slot(slots: Words, key: int) -> int:
    """The key's own, or else the empty one that it would take."""
    slot: int = int64(uint64(key) * uint64(_MIXER) >> uint64(32)) & len(slots) - 1
    while slots[slot, _KEY] and slots[slot, _KEY] != uint64(key):
        slot = slot + 1 & len(slots) - 1
    return slot


@inlined
def _word(pairs: PairSet, target: int, query: int) -> int:
    word: int = int64(pairs.slots[_slot(pairs.slots, pair_key(target, query)), _WORD])
    return word


@inlined
def _add_word(pairs: PairSet, key: int, word: int) -> None:
    slot = _slot(pairs.slots, key)
    pairs.room[0] -= not pairs.slots[slot, _KEY]
    pairs.slots[slot, _KEY] = key
    pairs.slots[slot, _WORD] |= uint64(word)


@compiled
def has_pair(pairs: PairSet, target: int, query: int) -> int:
    return _word(pairs, target, query) >> (target & WORD_PAIRS - 1) & 1


@compiled
def free_length(pairs: PairSet, target: int, query: int, step: int, length: int) -> int:
    """How many of `length` pairs, from this one on by `step`, come before the first that is in the set."""
    free = 0
    while free < length:
        bit = (target + step * free) & WORD_PAIRS - 1
        own = min(length - free, WORD_PAIRS - bit if step > 0 else bit + 1)
        word = _word(pairs, target + step * free, query + step * free)
        for at in range(own if word else 0):
            if word >> bit + step * at & 1:
                return free + at
        free += own
    return length


@compiled
def most_words(runs: Ints) -> int:
    words = 0
    for run in range(len(runs)):
        words += runs[run, LENGTH] // WORD_PAIRS + 2
    return words


@compiled
def add_runs(pairs: PairSet, runs: Ints) -> None:
    """The set must have room for their `most_words`."""
    for run in range(len(runs)):
        target, query, length = runs[run, TARGET], runs[run, QUERY], runs[run, LENGTH]
        while length:
            bit = target & WORD_PAIRS - 1
            own = min(length, WORD_PAIRS - bit)
            _add_word(pairs, pair_key(target, query), ~(-2 << own - 1) << bit)
            target, query, length = target + own, query + own, length - own


@compiled
def _copy(slots: Words, pairs: PairSet) -> None:
    for slot in range(len(slots)):
        if slots[slot, _KEY]:
            _add_word(pairs, int64(slots[slot, _KEY]), int64(slots[slot, _WORD]))


@compiled
def _look_up(pairs: PairSet, wanted: Ints, found: NDArray[np.bool_]) -> None:
    for at in range(len(wanted)):
        found[at] = has_pair(pairs, wanted[at, TARGET], wanted[at, QUERY])
