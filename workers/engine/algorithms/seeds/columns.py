"""What the columns of alignments hold. Close genomes are mostly alike, so 64 pairs are compared at once."""

from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import uint64

from workers.engine.algorithms.seeds.alignments import Alignments, gap_before
from workers.engine.algorithms.seeds.genome import Strands
from workers.engine.algorithms.seeds.interface import LENGTH, MARGIN, QUERY, TARGET
from workers.engine.algorithms.seeds.scoring import CLASS_BITS, STRONG_MATCH, UNKNOWN, WEAK_MATCH, pair_score
from workers.engine.device import Device
from workers.engine.device.arrays import Bytes, Ints
from workers.engine.device.jit import compiled, inlined, instruction, popcount, trailing_zeros
from workers.engine.device.spans import tasks

MATCHES, MISMATCHES, PAIR_SCORES, TALLIES = range(4)
"""A pair with an unknown base is neither of the first two."""
WORD_PAIRS = 64
_LEAST_TASK_PAIRS = 1 << 21
_LOW, _HIGH = 1, 2
assert WORD_PAIRS <= MARGIN


@instruction
def _having(_typing: Any, codes: Any, position: Any, bit: Any) -> Any:
    """A word with a 1 for each of the codes from `position` on that has the bit, the first lowest."""

    def load(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = ir.VectorType(ir.IntType(8), WORD_PAIRS)
        first = builder.gep(context.make_array(signature.args[0])(context, builder, args[0]).data, [args[1]])
        own = builder.load(builder.bitcast(first, vector.as_pointer()), align=1)
        bits = builder.and_(own, ir.Constant(vector, [bit.literal_value] * WORD_PAIRS))
        return builder.bitcast(builder.icmp_unsigned("!=", bits, ir.Constant(vector, None)), ir.IntType(WORD_PAIRS))

    return (numba.int64(codes, numba.int64, bit), load) if isinstance(bit, numba.types.IntegerLiteral) else None


@inlined
def is_match(target: int, query: int) -> bool:
    """Of two codes."""
    return (target ^ query | target & UNKNOWN) & CLASS_BITS == 0


@inlined
def differing(target: Bytes, query: Bytes, row: int, column: int) -> int:
    """A word with a 1 for each of the pairs from this one on that is no match."""
    low = _having(target, row, _LOW) ^ _having(query, column, _LOW)
    high = _having(target, row, _HIGH) ^ _having(query, column, _HIGH)
    pairs: int = low | high | _having(target, row, UNKNOWN) | _having(query, column, UNKNOWN)
    return pairs


@inlined
def first_bits(count: int) -> int:
    """A word with its lowest `count` bits set, or all of them. `count` is at least 1."""
    return ~(-2 << min(count, WORD_PAIRS) - 1)


@inlined
def matches_from(target: Bytes, query: Bytes, row: int, column: int, most: int) -> int:
    """How many pairs in a row match, from this one on."""
    count, own = 0, WORD_PAIRS
    while own == WORD_PAIRS and count < most:
        own = trailing_zeros(differing(target, query, row + count, column + count))
        count += own
    return min(count, most)


def tally(device: Device, target: Strands, query: Strands, runs: Ints) -> Ints:
    """A row of `TALLIES` for each run."""
    tallies = np.empty((len(runs), TALLIES), np.int64)
    parts = shares(device, runs[:, LENGTH])
    list(device.map(lambda own: _tally(target.codes, query.codes, runs[own], tallies[own]), parts))
    return tallies


def rescored(alignments: Alignments, tallies: Ints, gap_open: int, gap_extend: int) -> Alignments:
    scores = np.empty(len(alignments.scores), np.int64)
    _rescore(alignments.runs, alignments.run_counts, tallies, gap_open, gap_extend, scores)
    return alignments._replace(scores=scores)


def differences(device: Device, target: Strands, query: Strands, runs: Ints, tallies: Ints) -> tuple[Ints, Ints]:
    """The pairs that are no match, in order: each one's run, and how far into it."""
    counts = runs[:, LENGTH] - tallies[:, MATCHES]
    firsts, offsets = np.append(0, counts.cumsum()), np.empty(counts.sum(), np.int64)

    def find(own: slice) -> None:
        _list_differences(target.codes, query.codes, runs[own], counts[own], offsets[firsts[own.start] :])

    list(device.map(find, shares(device, runs[:, LENGTH])))
    return np.arange(len(runs)).repeat(counts), offsets


def shares(device: Device, pairs: Ints) -> list[slice]:
    """The threads' tasks, for items with so many pairs each. There is always one, so any job compiles what it calls."""
    return list(tasks(pairs, max(int(pairs.sum()) // (2 * device.threads), _LEAST_TASK_PAIRS))) or [slice(0, 0)]


@compiled
def _tally(target: Bytes, query: Bytes, runs: Ints, tallies: Ints) -> None:
    for run in range(len(runs)):
        row, column, length = runs[run, TARGET], runs[run, QUERY], runs[run, LENGTH]
        different, unknown, score = 0, 0, 0
        for at in range(0, length, WORD_PAIRS):
            inside = first_bits(length - at)
            others = differing(target, query, row + at, column + at) & inside
            are_strong = (_having(target, row + at, _LOW) ^ _having(target, row + at, _HIGH)) & inside & ~others
            score += popcount(uint64(are_strong)) * (STRONG_MATCH - WEAK_MATCH)
            while others:
                own = at + trailing_zeros(others)
                code, other = target[uint64(row + own)], query[uint64(column + own)]
                different, unknown = different + 1, unknown + ((code | other) & UNKNOWN != 0)
                score, others = score + pair_score(code, other), others & others - 1
        tallies[run, MATCHES], tallies[run, MISMATCHES] = length - different, different - unknown
        tallies[run, PAIR_SCORES] = score + (length - different) * WEAK_MATCH


@compiled
def _rescore(runs: Ints, run_counts: Ints, tallies: Ints, gap_open: int, gap_extend: int, scores: Ints) -> None:
    first = 0
    for own in range(len(scores)):
        score = 0
        for run in range(first, first + run_counts[own]):
            score += tallies[run, PAIR_SCORES]
            for side in range(2 * (run > first)):
                gap = gap_before(runs, run, side)
                score -= gap_open * (gap > 0) + gap_extend * gap
        scores[own], first = score, first + run_counts[own]


@compiled
def _list_differences(target: Bytes, query: Bytes, runs: Ints, counts: Ints, offsets: Ints) -> None:
    count = 0
    for run in range(len(runs)):
        row, column, length = runs[run, TARGET], runs[run, QUERY], runs[run, LENGTH]
        at = 0
        for _ in range(counts[run]):
            offsets[count] = at = at + matches_from(target, query, row + at, column + at, length - at)
            count, at = count + 1, at + 1
