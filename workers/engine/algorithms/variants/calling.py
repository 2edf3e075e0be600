"""SNPs and indels, from the sound parts of alignments.

Indels are moved as far left as the target allows, which is VCF's normal form (Tan, Abecasis and Kang 2015). A gap is
no indel if it has bases of both genomes, which are then simply unaligned, or if it comes to lie near an unknown base.
"""

from dataclasses import dataclass

import numpy as np

from workers.engine.algorithms.seeds.alignments import Alignments
from workers.engine.algorithms.seeds.columns import MISMATCHES, is_match, tally
from workers.engine.algorithms.seeds.genome import Strands
from workers.engine.algorithms.seeds.interface import LENGTH, QUERY, TARGET
from workers.engine.algorithms.seeds.scoring import UNKNOWN
from workers.engine.device import Device
from workers.engine.device.arrays import Bytes, Ints
from workers.engine.device.jit import compiled, inlined
from workers.engine.device.spans import tasks

UNKNOWN_DISTANCE = 8
_TASK_RUNS = 1 << 15


@dataclass(frozen=True)
class Calls:
    target: Strands
    query: Strands
    runs: Ints
    tallies: Ints
    gaps: Ints
    """Before each run: an indel's bases on each side."""

    @classmethod
    def of(cls, device: Device, target: Strands, query: Strands, sound: Alignments) -> "Calls":
        """Changes their runs."""
        counts, firsts = sound.run_counts, np.append(0, sound.run_counts.cumsum())

        def normalise(own: slice) -> tuple[Ints, Ints]:
            runs = sound.runs[firsts[own.start] : firsts[own.stop]]
            gaps = np.empty((len(runs), 2), np.int64)
            size = _move_left(target.codes, query.codes, runs, counts[own], gaps)
            return runs[:size], gaps[:size]

        parts = device.map(normalise, list(tasks(counts, _TASK_RUNS)) or [slice(0, 0)])
        runs, gaps = map(np.concatenate, zip(*parts, strict=True))
        return cls(target, query, runs, tally(device, target, query, runs), gaps)

    @property
    def counts(self) -> Ints:
        """A row for each run: its SNPs, and the indels before it."""
        return np.stack([self.tallies[:, MISMATCHES], self.gaps[:, TARGET] + self.gaps[:, QUERY] > 0], axis=1)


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
