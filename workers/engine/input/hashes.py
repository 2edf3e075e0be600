"""Quick hashes of records' names and letters, to find the few that are worth comparing."""

import numpy as np
from numpy import uint64

from workers.engine.device.arrays import Bytes, Ints, Words
from workers.engine.device.jit import compiled, inlined
from workers.engine.input.batch import Batch, Headers, name_span

_LOWER_CASE = 0x20
_ODD = uint64(0x9E3779B97F4A7C15)


def name_hashes(headers: Headers) -> Words:
    hashes = np.empty(headers.count, np.uint64)
    _hash_names(headers.text, headers.offsets, hashes)
    return hashes


def letter_hashes(batch: Batch) -> Words:
    """Equal for letters that differ only in case."""
    hashes = np.empty(len(batch), np.uint64)
    _hash_letters(batch.residues, batch.offsets, hashes)
    return hashes


@inlined
def _hash(text: Bytes, fold: int) -> uint64:
    """A sum of terms that each depend on one byte and its place, so that the loop is vectorized."""
    total = uint64(0)
    for at in range(len(text)):
        term = (uint64(at) << uint64(8) | uint64(text[at] | fold)) * _ODD
        term = (term ^ term >> uint64(32)) * _ODD
        total += term ^ term >> uint64(29)
    return total


@compiled
def _hash_names(headers: Bytes, offsets: Ints, hashes: Words) -> None:
    for record in range(len(hashes)):
        start, end = name_span(headers, offsets, record)
        hashes[record] = _hash(headers[start:end], 0)


@compiled
def _hash_letters(residues: Bytes, offsets: Ints, hashes: Words) -> None:
    for record in range(len(hashes)):
        hashes[record] = _hash(residues[offsets[record] : offsets[record + 1]], _LOWER_CASE)
