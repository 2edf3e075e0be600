"""SNPs and indels, from placed alignments.

An alignment's ends are trimmed to exact matches, since it may have run on by chance. Its indels are moved as far
left as the target allows, which is VCF's normal form (Tan, Abecasis and Kang 2015). A gap is no indel if it has bases
of both genomes, which are then simply unaligned, or if an unknown base is in it or near it.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from workers.engine.algorithms.seeds.alignments import Alignments
from workers.engine.algorithms.seeds.columns import MISMATCHES, is_match, tally
from workers.engine.algorithms.seeds.genome import Strands
from workers.engine.algorithms.seeds.interface import LENGTH, QUERY, TARGET
from workers.engine.algorithms.seeds.scoring import UNKNOWN
from workers.engine.device import Device
from workers.engine.device.arrays import Bytes, Ints
from workers.engine.device.jit import compiled, inlined

END_MATCHES, RECORD_END_MATCHES = 16, 4
"""That an alignment must end with; or that may follow one more SNP, if they take it to the very end of a record."""
UNKNOWN_DISTANCE = 8


@dataclass(frozen=True)
class Calls:
    target: Strands
    query: Strands
    runs: Ints
    tallies: Ints
    gaps: Ints
    """Before each run: an indel's bases on each side."""

    @classmethod
    def of(cls, device: Device, target: Strands, query: Strands, placed: Alignments) -> "Calls":
        placed = placed.take(placed.run_counts > 0)
        ends = np.stack([placed.starts, placed.ends])
        at_record_ends = np.zeros(ends.shape[:2], np.bool_)
        for side, genome in (TARGET, target), (QUERY, query):
            own = genome.strands_at(ends[0, :, side])
            at_record_ends |= ends[:, :, side] == np.stack([genome.starts[own], genome.ends[own]])
        spans = np.empty(ends.shape[:2], np.int64)
        _trim(target.codes, query.codes, placed.runs, placed.run_counts, at_record_ends, spans)
        _, counts, runs = placed.clip(np.arange(len(placed.scores)), *spans)
        gaps = np.zeros((len(runs), 2), np.int64)
        runs = runs[: _move_left(target.codes, query.codes, runs, counts, gaps)]
        return cls(target, query, runs, tally(device, target, query, runs), gaps[: len(runs)])

    @property
    def counts(self) -> Ints:
        """A row for each run: its SNPs, and the indels before it."""
        return np.stack([self.tallies[:, MISMATCHES], self.gaps[:, TARGET] + self.gaps[:, QUERY] > 0], axis=1)


@compiled
def _trim(
    target: Bytes, query: Bytes, runs: Ints, counts: Ints, at_record_ends: NDArray[np.bool_], spans: Ints
) -> None:
    first = 0
    for own in range(len(counts)):
        for side in range(2):
            spans[side, own], matches, mismatches = 0 if side else len(query), 0, 0
            for number in range(counts[own]):
                run, matches = first + (counts[own] - 1 - number if side else number), 0
                for count in range(runs[run, LENGTH]):
                    at = runs[run, LENGTH] - 1 - count if side else count
                    matches += 1
                    if not is_match(target[runs[run, TARGET] + at], query[runs[run, QUERY] + at]):
                        matches, mismatches = 0, mismatches + 1
                    elif matches == END_MATCHES:
                        is_lone_snp = number == 0 and mismatches == 1 and count >= END_MATCHES + RECORD_END_MATCHES
                        back = count if is_lone_snp and at_record_ends[side, own] else END_MATCHES - 1
                        spans[side, own] = runs[run, QUERY] + (at + back + 1 if side else at - back)
                        break
                if matches == END_MATCHES:
                    break
        first += counts[own]


@compiled
def _move_left(target: Bytes, query: Bytes, runs: Ints, counts: Ints, gaps: Ints) -> int:
    """In place. A gap that moves through a whole run joins the gap before it. Returns how many runs are left."""
    size, first = 0, 0
    for count in counts:
        base = size
        for run in range(first, first + count):
            row, column, length = runs[run, TARGET], runs[run, QUERY], runs[run, LENGTH]
            gaps[size, TARGET] = gaps[size, QUERY] = 0
            while size > base:
                before = runs[size - 1, LENGTH]
                end_row, end_column = runs[size - 1, TARGET] + before, runs[size - 1, QUERY] + before
                deleted, inserted = row - end_row, column - end_column
                if deleted and inserted:
                    break
                moved, unpaired = 0 if deleted or inserted else before, target[:row] if deleted else query[:column]
                while moved < before and is_match(target[end_row - 1 - moved], unpaired[-1 - moved]):
                    moved += 1
                row, column, length = row - moved, column - moved, length + moved
                runs[size - 1, LENGTH] -= moved
                if moved < before:
                    if _is_known(target, row - deleted, row) and _is_known(query, column - inserted, column):
                        gaps[size, TARGET], gaps[size, QUERY] = deleted, inserted
                    break
                size -= 1
                gaps[size, TARGET] = gaps[size, QUERY] = 0
            runs[size, TARGET], runs[size, QUERY], runs[size, LENGTH] = row, column, length
            size += 1
        first += count
    return size


@inlined
def _is_known(codes: Bytes, start: int, end: int) -> bool:
    bits = 0
    for at in range(start - UNKNOWN_DISTANCE, end + UNKNOWN_DISTANCE):
        bits |= codes[at]
    return not bits & UNKNOWN
