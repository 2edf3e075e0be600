"""What the columns of alignments hold. Close genomes are mostly alike, so eight codes are compared at once."""

from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import uint64

from workers.engine.algorithms.seeds.alignments import Alignments
from workers.engine.algorithms.seeds.genome import Strands
from workers.engine.algorithms.seeds.interface import LENGTH, QUERY, TARGET
from workers.engine.algorithms.seeds.scoring import CLASS_BITS, STRONG_MATCH, UNKNOWN, WEAK_MATCH, pair_score
from workers.engine.algorithms.seeds.spans import sums_of, tasks
from workers.engine.device import Device
from workers.engine.device.arrays import Bytes, Ints
from workers.engine.device.jit import compiled, inlined, instruction, popcount

MATCHES, MISMATCHES, PAIR_SCORES, TALLIES = range(4)
"""A pair with an unknown base is neither of the first two."""
WORD_CODES = 8
_EACH_BYTE = 0x0101010101010101
_LEAST_TASK_PAIRS = 1 << 19


@instruction
def _word_at(_typing: Any, codes: Any, position: Any) -> Any:
    def load(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        first = builder.gep(context.make_array(signature.args[0])(context, builder, args[0]).data, [args[1]])
        return builder.load(builder.bitcast(first, ir.IntType(64).as_pointer()), align=1)

    return numba.int64(codes, numba.int64), load


@inlined
def is_match(target: int, query: int) -> bool:
    """Of two codes."""
    return (target ^ query | target & UNKNOWN) & CLASS_BITS == 0


@inlined
def _word_differences(target: Bytes, query: Bytes, row: int, column: int) -> int:
    """A byte for each of `WORD_CODES` pairs, the first lowest, which is 0 for a match."""
    own = _word_at(target, row)
    differences: int = (own ^ _word_at(query, column) | own & UNKNOWN * _EACH_BYTE) & CLASS_BITS * _EACH_BYTE
    return differences


@inlined
def word_matches(target: Bytes, query: Bytes, row: int, column: int) -> bool:
    """Whether all of `WORD_CODES` pairs do."""
    return _word_differences(target, query, row, column) == 0


@inlined
def matches_from(target: Bytes, query: Bytes, row: int, column: int, most: int) -> int:
    """How many pairs in a row match, from this one on."""
    count, differences = 0, _word_differences(target, query, row, column)
    while not differences and count < most:
        count += WORD_CODES
        differences = _word_differences(target, query, row + count, column + count)
    matches: int = min(count + (popcount(uint64(~differences & differences - 1)) >> 3), most)
    return matches


def tally(device: Device, target: Strands, query: Strands, runs: Ints) -> Ints:
    """A row of `TALLIES` for each run."""
    tallies = np.empty((len(runs), TALLIES), np.int64)
    list(device.map(lambda own: _tally(target.codes, query.codes, runs[own], tallies[own]), _tasks(device, runs)))
    return tallies


def rescored(alignments: Alignments, tallies: Ints, gap_open: int, gap_extend: int) -> Alignments:
    gaps = alignments.gaps
    costs = (gap_open * (gaps > 0) + gap_extend * gaps).sum(axis=1)
    return alignments._replace(scores=sums_of(tallies[:, PAIR_SCORES] - costs, alignments.run_counts))


def differences(device: Device, target: Strands, query: Strands, runs: Ints, tallies: Ints) -> tuple[Ints, Ints]:
    """The pairs that are no match, in order: each one's run, and how far into it."""
    counts = runs[:, LENGTH] - tallies[:, MATCHES]
    firsts, offsets = counts.cumsum() - counts, np.empty(counts.sum(), np.int64)

    def find(own: slice) -> None:
        _list_differences(target.codes, query.codes, runs[own], counts[own], offsets[firsts[own.start] :])

    list(device.map(find, _tasks(device, runs)))
    return np.arange(len(runs)).repeat(counts), offsets


def _tasks(device: Device, runs: Ints) -> list[slice]:
    return list(tasks(runs[:, LENGTH], max(int(runs[:, LENGTH].sum()) // device.threads + 1, _LEAST_TASK_PAIRS)))


@compiled
def _tally(target: Bytes, query: Bytes, runs: Ints, tallies: Ints) -> None:
    for run in range(len(runs)):
        row, column, length = runs[run, TARGET], runs[run, QUERY], runs[run, LENGTH]
        matches, unknown, score = 0, 0, 0
        for start in range(0, length, WORD_CODES):
            if start + WORD_CODES <= length and word_matches(target, query, row + start, column + start):
                word = _word_at(target, row + start)
                strong = popcount(uint64((word ^ word >> 1) & _EACH_BYTE))
                matches += WORD_CODES
                score += WORD_CODES * WEAK_MATCH + strong * (STRONG_MATCH - WEAK_MATCH)
                continue
            for at in range(start, min(start + WORD_CODES, length)):
                own, other = target[uint64(row + at)], query[uint64(column + at)]
                matches += is_match(own, other)
                unknown += (own | other) & UNKNOWN != 0
                score += pair_score(own, other)
        tallies[run, MATCHES], tallies[run, MISMATCHES] = matches, length - matches - unknown
        tallies[run, PAIR_SCORES] = score


@compiled
def _list_differences(target: Bytes, query: Bytes, runs: Ints, counts: Ints, offsets: Ints) -> None:
    count = 0
    for run in range(len(runs)):
        row, column, length = runs[run, TARGET], runs[run, QUERY], runs[run, LENGTH]
        at = 0
        for _ in range(counts[run]):
            offsets[count] = at = at + matches_from(target, query, row + at, column + at, length - at)
            count, at = count + 1, at + 1
