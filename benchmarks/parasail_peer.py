"""`align`'s work done by parasail: `python -m benchmarks.parasail_peer QUERIES TARGETS [PARAM=VALUE]...`.

Compiled code calls parasail's C library from a thread on each core, so Python adds nothing to a pair.
The time printed is for reading and aligning. It leaves out start-up and the choice of routine, and
CIGARs are made but not kept. A band is ignored, and the files must have a line for each sequence.
"""

import ctypes
import json
import sys
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from ctypes import c_int, c_ssize_t
from functools import reduce
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import numba
import numpy as np

from benchmarks.host import cores
from benchmarks.workloads import COMPLEMENT, Letters
from workers.engine.device.arrays import Ints
from workers.engine.kinds.align.spec import AlignParams
from workers.engine.kinds.search.spec import SearchParams

SATURATED = np.iinfo(np.int64).min
SCAN_BYTES = 2**24
TASKS_PER_CORE = 64
TRIAL_CELLS = 10**8
SAMPLE_ROWS = 32
NO_GAPS = 100_000, 100_000
"""Penalties that no workload's scores can pay."""


class Routine(NamedTuple):
    vectors: str
    bits: int
    """A pair that saturates them is done again with twice as many."""


SAFEST = Routine("scan", 32)


class Records(NamedTuple):
    text: Letters
    starts: Ints
    lengths: Ints

    @classmethod
    def read(cls, path: Path) -> "Records":
        text = np.asarray(np.memmap(path, np.uint8, "r"))

        def line_ends(at: int) -> Ints:
            return at + np.flatnonzero(text[at : at + SCAN_BYTES] == ord("\n"))

        with ThreadPoolExecutor(cores()) as pool:
            ends = np.concatenate(list(pool.map(line_ends, range(0, len(text), SCAN_BYTES))))
        return cls(text, ends[::2] + 1, ends[1::2] - ends[::2] - 1)

    def reverse_complement(self) -> "Records":
        return Records(COMPLEMENT[self.text[::-1]], len(self.text) - self.starts - self.lengths, self.lengths)

    def named(self, name: str) -> bytes:
        """A workload's names are a letter and the record's number."""
        record = int(name[1:])
        return self.text[self.starts[record] :][: self.lengths[record]].tobytes()

    def addresses(self, records: Ints) -> Ints:
        return np.stack([self.starts[records] + self.text.ctypes.data, self.lengths[records]], axis=1)


class Aligner:
    def __init__(self, queries: Path, targets: Path, params: AlignParams) -> None:
        self._parasail, self._params = import_module("parasail"), params
        forward, self._targets = Records.read(queries), Records.read(targets)
        self._strands = [forward, forward.reverse_complement()] if params.strand == "both" else [forward]
        self._across = len(self._targets.starts) if params.pairing == "all" else int(len(self._targets.starts) == 1)
        self.rows = np.arange(len(forward.starts) * (self._across or 1))
        # seqwarp's default scores. parasail's opening penalty includes the gap's first letter.
        if params.matrix:
            self._matrix, self._gaps = getattr(self._parasail, params.matrix.lower()), (12, 1)
        elif params.scoring == "edit":
            self._matrix, self._gaps = self._parasail.matrix_create("ACGT", 0, -1), (1, 1)
        else:
            self._matrix, self._gaps = self._parasail.matrix_create("ACGT", 2, -4), (6, 2)

    def cells(self, rows: Ints) -> Ints:
        queries, targets = self._records(rows)
        return np.asarray(self._strands[0].lengths[queries] * self._targets.lengths[targets])

    def scores(self, rows: Ints, routine: Routine, trace: bool) -> Ints:
        """On all cores."""
        tasks = np.array_split(rows, min(len(rows), cores() * TASKS_PER_CORE))

        def best(task: Ints) -> Ints:
            return reduce(np.maximum, [self._align(strand, task, routine, trace) for strand in self._strands])

        with ThreadPoolExecutor(cores()) as pool:
            return np.concatenate(list(pool.map(best, tasks)))

    def fastest(self) -> Routine:
        """Of those that get the first rows right: some routines do not for some scores."""
        rows = self.rows[:100_000]
        rows = rows[: 1 + self.cells(rows).cumsum().searchsorted(TRIAL_CELLS)]
        right = self._align(self._strands[0], rows, SAFEST, trace=False)

        def trials() -> Iterator[tuple[float, Routine]]:
            # With linear gaps the striped routines are now and then a point short, as edlib confirms.
            for vectors in ("scan",) if self._gaps[0] == self._gaps[1] else ("striped", "scan"):
                for bits in (8, 16, 32) if self._params.mode == "local" else (16, 32):
                    routine, start = Routine(vectors, bits), time.thread_time()
                    if np.array_equal(self._align(self._strands[0], rows, routine, self._params.cigar), right):
                        yield time.thread_time() - start, routine

        return min(trials())[1]

    def _records(self, rows: Ints) -> tuple[Ints, Ints]:
        return (rows // self._across, rows % self._across) if self._across else (rows, rows)

    def _align(self, strand: Records, rows: Ints, routine: Routine, trace: bool) -> Ints:
        def function(name: str, result: Any, *arguments: Any) -> Any:
            return ctypes.CFUNCTYPE(result, *arguments)((f"parasail_{name}", self._parasail.bindings_v2._lib))

        address = c_ssize_t
        mode = {"local": "sw", "global": "nw"}[str(self._params.mode)] + "_trace" * trace
        queries, targets = self._records(rows)
        scores = np.empty(len(rows), np.int64)
        _compiled_loop(
            function(f"profile_create_{routine.bits}", address, address, c_int, address),
            function("profile_free", None, address),
            function(f"{mode}_{routine.vectors}_profile_{routine.bits}", address, address, address, *[c_int] * 3),
            function("result_is_saturated", c_int, address),
            function("result_get_score", c_int, address),
            function("result_get_cigar", address, address, address, c_int, address, c_int, address),
            function("cigar_free", None, address),
            function("result_free", None, address),
            (ctypes.addressof(self._matrix.pointer.contents), *self._gaps, trace),
            strand.addresses(queries),
            self._targets.addresses(targets),
            scores,
        )
        if (again := scores == SATURATED).any():
            scores[again] = self._align(strand, rows[again], routine._replace(bits=2 * routine.bits), trace)
        return scores


def _loop(*arguments: Any) -> None:
    new_profile, free_profile, align, is_saturated, score, cigar, free_cigar, free_result = arguments[:8]
    (matrix, gap_open, gap_extend, trace), queries, targets, scores = arguments[8:]
    profile = 0
    for i in range(len(scores)):
        query, query_length, target, target_length = (queries[i, 0], queries[i, 1], targets[i, 0], targets[i, 1])
        profile = profile or new_profile(query, query_length, matrix)
        result = align(profile, target, target_length, gap_open, gap_extend)
        scores[i] = SATURATED if is_saturated(result) else score(result)
        if trace and scores[i] != SATURATED:
            free_cigar(cigar(result, query, query_length, target, target_length, matrix))
        free_result(result)
        if i + 1 == len(scores) or queries[i + 1, 0] != query:
            free_profile(profile)
            profile = 0


_compiled_loop = numba.njit(nogil=True)(_loop)


def sample_scores(queries: Path, targets: Path, params: AlignParams) -> dict[int, int]:
    """The scores of evenly spaced rows, and of the largest pair, by row."""
    aligner = Aligner(queries, targets, params)
    spaced = np.linspace(0, aligner.rows[-1], SAMPLE_ROWS, dtype=np.int64)
    rows = np.union1d(spaced, aligner.cells(aligner.rows).argmax())
    return dict(zip(rows.tolist(), aligner.scores(rows, SAFEST, trace=False).tolist(), strict=True))


def sample_hits(
    queries: Path, targets: Path, params: SearchParams, hits: Sequence[tuple[str, str]]
) -> dict[tuple[str, str], int]:
    """The scores of evenly spaced hits of a search."""
    parasail, sides = import_module("parasail"), (Records.read(queries), Records.read(targets))
    gap_open, gap_extend = params.gap_costs(of_dna=False)
    gaps = NO_GAPS if params.mode == "gapless" else (gap_open + gap_extend, gap_extend)
    matrix = getattr(parasail, params.matrix.lower())
    return {
        hit: parasail.sw_scan_32(*map(Records.named, sides, hit), *gaps, matrix).score
        for hit in hits[:: max(len(hits) // SAMPLE_ROWS, 1)]
    }


def main(queries: str, targets: str, *settings: str) -> None:
    params = AlignParams.model_validate(dict(setting.split("=") for setting in settings))
    routine = Aligner(Path(queries), Path(targets), params).fastest()
    start = time.perf_counter()
    aligner = Aligner(Path(queries), Path(targets), params)
    total = int(aligner.scores(aligner.rows, routine, params.cigar).sum())
    print(json.dumps({"total_score": total, "seconds": time.perf_counter() - start, "routine": routine}))


if __name__ == "__main__":
    main(*sys.argv[1:])
