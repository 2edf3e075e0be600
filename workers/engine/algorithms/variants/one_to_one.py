"""Alignments take their bases from the best down. One that meets bases already taken, on either side, is cut there."""

from typing import NamedTuple

import numpy as np
from numba import int64, uint64
from numpy.typing import NDArray

from workers.engine.algorithms.seeds.alignments import Alignments
from workers.engine.algorithms.seeds.genome import Strands
from workers.engine.algorithms.seeds.interface import LENGTH, QUERY, TARGET
from workers.engine.device import Device
from workers.engine.device.arrays import Ints
from workers.engine.device.jit import compiled, inlined, trailing_zeros
from workers.engine.device.ordering import sort_order

STRAY_SHARE = 0.75
"""Of its genome's score per pair. In close genomes, that is about 12% more mismatches than the rest have."""

_PARENT, _QUERY_START, _QUERY_END, _TARGET_START, _TARGET_END, _CUT_COLUMNS = range(6)
_GENOME, _FIRST_RUN, _END_RUN, _MIRROR, _LEAST_PAIRS = range(5)
_SHIFT, _LAST_BIT = 6, 63


class OneToOne(NamedTuple):
    pieces: Alignments
    """With their parents' scores."""
    parents: Ints
    are_stray: NDArray[np.bool_]
    """Far weaker than the rest of the genome, as where each side has a phage or a gene that the other lacks, and
    the two are distant relatives."""


def one_to_one(
    device: Device, target: Strands, query: Strands, found: Alignments, genomes: Ints, min_score: int
) -> OneToOne:
    """`genomes` has each alignment's. A piece is kept if its share of its parent's score comes to `min_score`."""
    starts, ends, pairs = found.starts, found.ends, found.pairs
    strands = query.strands_at(starts[:, QUERY])
    # None of these changes if records are reordered or reversed. Only between twins does the first record win.
    ties = starts[:, TARGET], starts[:, QUERY] - query.starts[strands], query.ends[strands] - ends[:, QUERY]
    twins = 2 * query.records[strands] + query.is_reverse[strands]
    order = sort_order(device, genomes, -found.scores, *ties, twins)
    least_pairs = np.ceil(pairs * (min_score / found.scores)).astype(np.int64)
    facts = np.stack([genomes, found.first_runs, found.run_counts.cumsum(), query.mirrors[strands], least_pairs], 1)
    count, cuts = -1, np.empty((0, _CUT_COLUMNS), np.int64)
    while not 0 <= count < len(cuts):
        cuts = np.empty((2 * max(len(cuts), len(order)) + 1, _CUT_COLUMNS), np.int64)
        on_target, on_query = (np.zeros((len(genome.codes) >> _SHIFT) + 1, np.int64) for genome in (target, query))
        count = _select(order, facts, found.runs, on_target, on_query, cuts)
    parents, starts, ends = cuts[:count, :_TARGET_START].T
    pieces, owners, density = found.clip(parents, starts, ends), genomes[parents], (found.scores / pairs)[parents]
    kept_pairs = pieces.pairs
    usual = np.bincount(owners, density * kept_pairs) / np.bincount(owners, kept_pairs).clip(1)
    return OneToOne(pieces, parents, density < STRAY_SHARE * usual[owners])


@compiled
def _select(order: Ints, facts: Ints, runs: Ints, on_target: Ints, on_query: Ints, cuts: Ints) -> int:
    """Stops when `cuts` is full."""
    count, genome, genome_first, taken, clear = 0, -1, 0, int64(1), int64(0)
    for parent in order:
        if facts[parent, _GENOME] != genome:
            for cut in range(genome_first, count):
                _flip(on_target, cuts[cut, _TARGET_START], cuts[cut, _TARGET_END])
            genome, genome_first = facts[parent, _GENOME], count
        run, at, end_run = facts[parent, _FIRST_RUN], 0, facts[parent, _END_RUN]
        while run < end_run:
            row, column, length = runs[run, TARGET], runs[run, QUERY], runs[run, LENGTH]
            skipped = max(
                _stretch(on_target, row + at, row + length, taken),
                _stretch(on_query, column + at, column + length, taken),
            )
            if at == length or skipped:
                run, at = (run + 1, 0) if at + skipped == length else (run, at + skipped)
                continue
            first_row, first_column, pairs = row + at, column + at, 0
            end_row, end_column = first_row, first_column
            while run < end_run:
                row, column, length = runs[run, TARGET], runs[run, QUERY], runs[run, LENGTH]
                free_rows = _stretch(on_target, end_row, row + length, clear) + end_row - row
                free = min(free_rows, _stretch(on_query, end_column, column + length, clear) + end_column - column)
                if free > at:
                    pairs, at, end_row, end_column = pairs + free - at, free, row + free, column + free
                if free < length:
                    break
                run, at = run + 1, 0
            if pairs >= facts[parent, _LEAST_PAIRS]:
                cuts[count, _PARENT] = parent
                cuts[count, _QUERY_START], cuts[count, _QUERY_END] = first_column, end_column
                cuts[count, _TARGET_START], cuts[count, _TARGET_END] = first_row, end_row
                _flip(on_target, first_row, end_row)
                _flip(on_query, first_column, end_column)
                _flip(on_query, facts[parent, _MIRROR] - end_column, facts[parent, _MIRROR] - first_column)
                count += 1
                if count == len(cuts):
                    return count
    return count


@inlined
def _stretch(bits: Ints, start: int, end: int, value: int) -> int:
    """How many bits in a row have the value, from `start` and before `end`."""
    word, last = start >> _SHIFT, end >> _SHIFT
    others = (bits[word] ^ -value) & -1 << (start & _LAST_BIT)
    while not others and word < last:
        word += 1
        others = bits[uint64(word)] ^ -value
    count: int = min((word << _SHIFT) + trailing_zeros(others), end) - start
    return count


@compiled
def _flip(bits: Ints, start: int, end: int) -> None:
    for word in range(start >> _SHIFT, end >> _SHIFT):
        bits[uint64(word)] ^= -1
    for edge in (start, end):
        bits[edge >> _SHIFT] ^= ~(-1 << (edge & _LAST_BIT))
