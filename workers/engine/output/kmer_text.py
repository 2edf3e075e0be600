"""K-mers as text, and packed: a row of bytes each, two bits a base (A 0, C 1, G 2, T 3), the first base highest."""

from itertools import product

import numpy as np
import pyarrow as pa

from workers.engine.device.arrays import Bytes

_BYTE_BASES = 4
_LETTERS = np.array([*product(b"ACGT", repeat=_BYTE_BASES)], np.uint8).view("<u4").ravel()
"""The four of each byte, as one word."""
_LOW_BITS = 0x03030303
_GATHER = 0x40100401
"""Times this, the low two bits of a word's four bytes all land in its top byte."""


def spell(packed: Bytes, k: int) -> pa.StringArray:
    letters = np.ascontiguousarray(_LETTERS.take(packed).view(np.uint8)[:, :k])
    offsets = np.arange(0, letters.size + 1, k, dtype=np.int32)
    return pa.StringArray.from_buffers(len(packed), pa.py_buffer(offsets), pa.py_buffer(letters))


def pack(kmers: pa.StringArray, k: int) -> Bytes:
    _, offsets, text = kmers.buffers()
    start = np.frombuffer(offsets, np.int32)[kmers.offset]
    letters = np.zeros((len(kmers), k + -k % _BYTE_BASES), np.uint8)
    letters[:, :k] = np.frombuffer(text, np.uint8, len(kmers) * k, start).reshape(-1, k)
    words = letters.view("<u4")
    words ^= words >> 1  # in ASCII, that leaves each base's code in bits 1 and 2
    words >>= 1
    words &= _LOW_BITS
    words *= _GATHER
    return letters[:, _BYTE_BASES - 1 :: _BYTE_BASES]
