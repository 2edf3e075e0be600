"""Alignments as text: CIGARs, and the letters of their columns."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numba import int64, uint64

from workers.engine.algorithms.seeds.alignments import Alignments, gap_before
from workers.engine.algorithms.seeds.columns import WORD_PAIRS, differing, first_bits
from workers.engine.algorithms.seeds.genome import Strands
from workers.engine.algorithms.seeds.interface import LENGTH, QUERY, TARGET
from workers.engine.algorithms.seeds.scoring import CODE_LETTERS, WEAK_MATCH
from workers.engine.device.arrays import Bytes, Ints
from workers.engine.device.jit import compiled, inlined, popcount, trailing_zeros
from workers.engine.device.spans import tasks

_BATCH_COLUMNS = 1 << 19
_ROW_COLUMNS = 64
"""What an alignment weighs beside its own columns."""
_MATCHES_PER_COLUMN = 32
_EQUAL, _DIFFERENT, _INSERTION, _DELETION, _GAP, _DIGIT_0 = b"=XID-0"


class Texts(NamedTuple):
    letters: Bytes
    ends: Ints


class Speller:
    """Each method takes the numbers of some of the alignments."""

    def __init__(self, target: Strands, query: Strands, found: Alignments) -> None:
        self._codes, self._found = (target.codes, query.codes), found
        self._first_runs, self._end_runs = found.first_runs, found.run_counts.cumsum()
        self.columns = found.columns

    def batches(self, order: Ints, with_letters: bool) -> Iterator[Ints]:
        """Cut into tasks of about equal work."""
        work = self.columns
        if not with_letters:  # the time goes where columns differ, and so where they fall short of a match's score
            work = work // _MATCHES_PER_COLUMN + (work - self._found.scores // WEAK_MATCH).clip(0)
        return (order[own] for own in tasks(work[order] + _ROW_COLUMNS, _BATCH_COLUMNS))

    def cigars(self, own: Ints) -> tuple[Texts, Ints]:
        """With each one's count of `=` columns."""
        cigars, (ends, matches) = np.empty(2 * self.columns[own].sum() + 2, np.uint8), np.empty((2, len(own)), np.int64)
        _spell(*self._codes, self._found.runs, self._first_runs[own], self._end_runs[own], cigars, ends, matches)
        return Texts(cigars[: ends[-1]], ends), matches

    def letters(self, own: Ints, side: int) -> Texts:
        ends = self.columns[own].cumsum()
        letters = np.empty(ends[-1], np.uint8)
        _write_letters(self._codes[side], side, self._found.runs, self._first_runs[own], self._end_runs[own], letters)
        return Texts(letters, ends)


@inlined
def _put(cigars: Bytes, size: int, count: int, operation: int) -> int:
    if count < 10:
        cigars[uint64(size)], cigars[uint64(size + 1)] = _DIGIT_0 + count, operation
        return size + 2 * (count > 0)
    return _put_long(cigars, size, count, operation)


@compiled
def _put_long(cigars: Bytes, size: int, count: int, operation: int) -> int:
    end, rest = size + 1, count
    while rest >= 10:
        end, rest = end + 1, rest // 10
    for at in range(end - 1, size - 1, -1):
        cigars[at], count = _DIGIT_0 + count % 10, count // 10
    cigars[end] = operation
    return end + 1


@compiled
def _spell(
    target: Bytes, query: Bytes, runs: Ints, starts: Ints, ends: Ints, cigars: Bytes, cigar_ends: Ints, matches: Ints
) -> None:
    size = int64(0)  # a literal would have each helper compiled twice
    for row in range(len(starts)):
        count, differs, equal = int64(0), 0, 0
        for run in range(starts[row], ends[row]):
            if run > starts[row] and gap_before(runs, run, TARGET) + gap_before(runs, run, QUERY):
                size, count = _put(cigars, size, count, _DIFFERENT if differs else _EQUAL), 0
                for side, operation in (QUERY, _INSERTION), (TARGET, _DELETION):
                    size = _put(cigars, size, gap_before(runs, run, side), operation)
            for at in range(0, runs[run, LENGTH], WORD_PAIRS):
                pairs, done = min(runs[run, LENGTH] - at, WORD_PAIRS), 0
                word = differing(target, query, runs[run, TARGET] + at, runs[run, QUERY] + at) & first_bits(pairs)
                changes = (word ^ (word << 1 | differs)) & first_bits(pairs)
                while changes:
                    change = trailing_zeros(changes)
                    size = _put(cigars, size, count + change - done, _DIFFERENT if differs else _EQUAL)
                    count, done, differs, changes = 0, change, differs ^ 1, changes & changes - 1
                count, equal = count + pairs - done, equal + pairs - popcount(uint64(word))
        size = _put(cigars, size, count, _DIFFERENT if differs else _EQUAL)
        cigar_ends[row], matches[row] = size, equal


@compiled
def _write_letters(codes: Bytes, side: int, runs: Ints, starts: Ints, ends: Ints, letters: Bytes) -> None:
    size = int64(0)
    for row in range(len(starts)):
        for run in range(starts[row], ends[row]):
            inserted = gap_before(runs, run, QUERY) if run > starts[row] else 0
            deleted = gap_before(runs, run, TARGET) if run > starts[row] else 0
            first = runs[run, side]
            if side == QUERY:
                size = _copy_letters(codes[first - inserted : first], letters, size)
                size, own = _put_gaps(letters, size, deleted), codes[first : first + runs[run, LENGTH]]
            else:
                size, own = _put_gaps(letters, size, inserted), codes[first - deleted : first + runs[run, LENGTH]]
            size = _copy_letters(own, letters, size)


@inlined
def _copy_letters(codes: Bytes, letters: Bytes, size: int) -> int:
    for at in range(len(codes)):
        letters[uint64(size + at)] = CODE_LETTERS[codes[at]]
    return size + len(codes)


@inlined
def _put_gaps(letters: Bytes, size: int, count: int) -> int:
    for at in range(size, size + count):
        letters[at] = _GAP
    return size + count
