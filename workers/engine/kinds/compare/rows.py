"""Alignments, spelt out, as the rows of `compare`'s tables."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numba import uint64

from workers.engine.algorithms.seeds.alignments import Alignments
from workers.engine.algorithms.seeds.columns import WORD_CODES, is_match, word_matches
from workers.engine.algorithms.seeds.genome import Strands
from workers.engine.algorithms.seeds.interface import LENGTH, QUERY, TARGET
from workers.engine.algorithms.seeds.scoring import CODE_LETTERS, WEAK_MATCH
from workers.engine.algorithms.seeds.spans import tasks
from workers.engine.contract.errors import InputError
from workers.engine.contract.pipeline import Rows
from workers.engine.device import Device
from workers.engine.device.arrays import Bytes, Ints
from workers.engine.device.jit import compiled, inlined
from workers.engine.device.ordering import sort_order
from workers.engine.kinds.compare.spec import ALIGNMENTS, LETTERS, SEQUENCES
from workers.engine.output.formats import strings
from workers.engine.output.rows import STRANDS, picked, table_rows

MAX_TEXT = 2**31 - 2**24
"""Arrow's limit on a batch's strings, less what shares a batch with a long one."""
_BATCH_COLUMNS = 1 << 19
_ROW_COLUMNS = 64
"""What a row weighs beside its own columns."""
_MATCHES_PER_COLUMN = 32
_EQUAL, _DIFFERENT, _INSERTION, _DELETION, _GAP, _DIGIT_0 = b"=XID-0"


class Side(NamedTuple):
    genome: Strands
    file_names: pa.StringArray
    files: Ints
    """The number of each record's."""


def sequence_rows(role: str, genome: Strands) -> Rows:
    columns = [pa.repeat(role, len(genome.names)), genome.names, genome.lengths]
    return Rows(SEQUENCES.name, pa.record_batch(columns, schema=SEQUENCES.schema))


def alignment_rows(
    device: Device, targets: Side, queries: Side, found: Alignments, one_to_one: Ints, keep_letters: bool
) -> Iterator[Rows]:
    target, query, starts, ends, columns = targets.genome, queries.genome, found.starts, found.ends, found.columns
    run_starts, run_ends = found.first_runs, found.run_counts.cumsum()
    on_target, on_query = target.locate(starts[:, TARGET], ends[:, TARGET]), query.locate(starts[:, 1], ends[:, 1])

    def spell(own: Ints) -> Iterable[Rows]:
        size = int(columns[own].sum())
        cigars, letters = np.empty(2 * size, np.uint8), np.empty((2, size if keep_letters else 0), np.uint8)
        cigar_ends, matches = np.empty((2, len(own)), np.int64)
        _spell(target.codes, query.codes, found.runs, run_starts[own], run_ends[own], cigars, cigar_ends, matches)
        fields = {
            "target": picked(target.names, on_target.records[own]),
            "target_start": on_target.starts[own],
            "target_end": on_target.ends[own],
            "query": picked(query.names, on_query.records[own]),
            "query_start": on_query.starts[own],
            "query_end": on_query.ends[own],
            "strand": STRANDS.take(on_query.reverse[own].astype(np.int8)),
            "score": found.scores[own],
            "identity": (matches / columns[own]).round(6),
            "cigar": _strings(cigars, cigar_ends, "use a shorter query"),
            "target_length": target.lengths[on_target.records[own]],
            "query_length": query.lengths[on_query.records[own]],
            "query_file": picked(queries.file_names, queries.files[on_query.records[own]]),
            "target_file": picked(targets.file_names, targets.files[on_target.records[own]]),
            "length": columns[own],
            "one_to_one": one_to_one[own],
        }
        rows = []
        if keep_letters:
            for side, codes in ((TARGET, target.codes), (QUERY, query.codes)):
                _write_letters(codes, side, found.runs, run_starts[own], run_ends[own], letters[side])
            texts = [_strings(side, columns[own].cumsum(), "set keep_letters=false") for side in letters]
            rows.append(Rows(LETTERS.name, pa.record_batch(texts, schema=LETTERS.schema)))
        return chain(table_rows(ALIGNMENTS, fields), rows)

    order = sort_order(device, on_query.records, on_query.starts, on_query.ends, on_query.reverse, starts[:, TARGET])
    # Without letters, the time goes where columns differ, and so where they fall short of a match's score.
    work = columns if keep_letters else columns // _MATCHES_PER_COLUMN + (columns - found.scores // WEAK_MATCH).clip(0)
    parts = (order[own] for own in tasks(work[order] + _ROW_COLUMNS, _BATCH_COLUMNS))
    return chain.from_iterable(device.map(spell, parts))


def _strings(text: Bytes, ends: Ints, advice: str) -> pa.StringArray:
    if ends[-1] > MAX_TEXT:
        raise InputError(f"an alignment is too long to store, with over {MAX_TEXT:,} characters: {advice}")
    return strings(text[: ends[-1]], np.append(0, ends))


@inlined
def _gap_before(runs: Ints, run: int, side: int) -> int:
    """The bases of one side between a run and the one before."""
    gap: int = runs[run, side] - runs[run - 1, side] - runs[run - 1, LENGTH]
    return gap


@inlined
def _put(cigars: Bytes, size: int, count: int, operation: int) -> int:
    if not count:
        return size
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
    size = 0
    for row in range(len(starts)):
        count, is_equal, equal = 0, False, 0
        for run in range(starts[row], ends[row]):
            if run > starts[row] and _gap_before(runs, run, TARGET) + _gap_before(runs, run, QUERY):
                size, count = _put(cigars, size, count, _EQUAL if is_equal else _DIFFERENT), 0
                size = _put(cigars, size, _gap_before(runs, run, QUERY), _INSERTION)
                size = _put(cigars, size, _gap_before(runs, run, TARGET), _DELETION)
            first, other, length = runs[run, TARGET], runs[run, QUERY], runs[run, LENGTH]
            for start in range(0, length, WORD_CODES):
                end = min(start + WORD_CODES, length)
                if is_equal & word_matches(target, query, first + start, other + start):
                    count, equal = count + end - start, equal + end - start
                    continue
                for at in range(start, end):
                    own = is_match(target[uint64(first + at)], query[uint64(other + at)])
                    if own != is_equal:
                        size, count, is_equal = _put(cigars, size, count, _EQUAL if is_equal else _DIFFERENT), 0, own
                    count, equal = count + 1, equal + own
        size = _put(cigars, size, count, _EQUAL if is_equal else _DIFFERENT)
        cigar_ends[row], matches[row] = size, equal


@compiled
def _write_letters(codes: Bytes, side: int, runs: Ints, starts: Ints, ends: Ints, letters: Bytes) -> None:
    size = 0
    for row in range(len(starts)):
        for run in range(starts[row], ends[row]):
            inserted = _gap_before(runs, run, QUERY) if run > starts[row] else 0
            deleted = _gap_before(runs, run, TARGET) if run > starts[row] else 0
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
