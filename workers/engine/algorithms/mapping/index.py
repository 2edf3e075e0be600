"""Builds the index of `interface`, and looks sequences up in it."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from workers.engine.algorithms.mapping.interface import BIT_MIXER, KEY_MIXER, POSTED, Kernels, SeedIndex
from workers.engine.algorithms.mapping.text import Code
from workers.engine.device import Device
from workers.engine.device.arrays import Bytes, DeviceArray, Ints, Words
from workers.engine.device.jit import compiled, inlined

KEY_BITS = 32
KEY_MASK = (1 << KEY_BITS) - 1
_BUCKET_POSTINGS = 2
_LETTERS_PER_RUN = 64
"""For the first guess at the room that runs need."""


class Postings(NamedTuple):
    """On the host, sorted."""

    words: Words
    k: int

    @classmethod
    def of(cls, code: Code, codes: Bytes, k: int) -> "Postings":
        words = np.empty(len(codes), np.uint64)
        words = words[: _list_postings(codes, k, code.bits, code.known, words)]
        words.sort()
        return cls(words, k)

    @property
    def positions(self) -> Ints:
        return (self.words & KEY_MASK).view(np.int64)

    def distinct(self) -> tuple["Postings", Ints]:
        """The first posting of each k-mer; and for every posting, which of those stands for it."""
        is_first = np.diff((self.words >> KEY_BITS).view(np.int64), prepend=-1) != 0
        return Postings(self.words[is_first], self.k), is_first.cumsum() - 1

    def filed(self, device: Device, code: Code, codes: Bytes) -> SeedIndex:
        bucket_bits = max((len(self.words) // _BUCKET_POSTINGS).bit_length(), 1)
        words, starts = np.zeros(1 << bucket_bits, np.uint32), np.zeros((1 << bucket_bits) + 1, np.uint32)
        letters = codes.copy()
        _file_postings(self.words, KEY_BITS - bucket_bits, words, starts, letters)
        arrays = map(device.upload, (words, starts.cumsum(dtype=np.uint32), self.words, letters))
        index = SeedIndex(self.k, code.bits, code.known, KEY_BITS - bucket_bits, *arrays)
        device.synchronize()
        return index


def seed_length(code: Code, letters: int, least: int, rarity: int) -> int:
    """The shortest from `least` at which one random k-mer in `rarity` is among so many letters'."""
    k, variety = least, code.known.bit_count()
    while variety**k < letters * rarity and (k + 1) * code.bits <= KEY_BITS:
        k += 1
    return k


def find_runs(device: Device, index: SeedIndex, letters: DeviceArray, codes: DeviceArray, least_score: int) -> Ints:
    kernels: Kernels = device.kernels(__package__)
    room = len(letters) // _LETTERS_PER_RUN + (1 << 16)
    count, runs = kernels.find_runs(device, index, letters, codes, least_score, room)
    return runs if count <= room else kernels.find_runs(device, index, letters, codes, least_score, count)[1]


@inlined
def hash_of(key: int) -> int:
    return key * KEY_MIXER & KEY_MASK


@inlined
def filter_bits(hash: int) -> int:
    mixed = hash * BIT_MIXER
    return 1 << (mixed >> 27 & 31) | 1 << (mixed >> 22 & 31)


@compiled
def _list_postings(codes: Bytes, k: int, bits: int, known: int, words: Words) -> int:
    """Leaves out k-mers with a period of up to 3, such as a virus's poly-A tail: samples are full of them."""
    count = key = run = 0
    mask = (1 << k * bits) - 1
    for at in range(len(codes)):
        code: Any = np.int64(codes[at])
        key, run = (key << bits | code) & mask if known >> code & 1 else 0, run + 1 if known >> code & 1 else 0
        if run >= k and key >> 2 * bits != key & mask >> 2 * bits and key >> 3 * bits != key & mask >> 3 * bits:
            words[count] = hash_of(key) << KEY_BITS | at + 1 - k
            count += 1
    return count


@compiled
def _file_postings(
    postings: Words, shift: int, words: NDArray[np.uint32], sizes: NDArray[np.uint32], letters: Bytes
) -> None:
    for posting in postings:
        hash: Any = np.int64(posting) >> KEY_BITS & KEY_MASK
        words[hash >> shift] |= filter_bits(hash)
        sizes[(hash >> shift) + 1] += 1
        letters[np.int64(posting) & KEY_MASK] |= POSTED
