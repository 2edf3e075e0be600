"""Alignments, spelt out, as the rows of `compare`'s tables."""

from collections.abc import Iterable, Iterator
from itertools import chain, pairwise

import numpy as np
import pyarrow as pa
from numba import uint64

from workers.engine.algorithms.seeds.alignments import Alignments
from workers.engine.algorithms.seeds.genome import Genome
from workers.engine.algorithms.seeds.interface import LENGTH, QUERY, TARGET
from workers.engine.algorithms.seeds.scoring import CODE_LETTERS, pair_score
from workers.engine.contract.errors import InputError
from workers.engine.contract.pipeline import Rows, totals
from workers.engine.device import Device
from workers.engine.device.arrays import Bytes, Ints
from workers.engine.device.jit import compiled, inlined
from workers.engine.device.ordering import sort_order
from workers.engine.kinds.compare.spec import ALIGNMENTS, LETTERS
from workers.engine.output.rows import STRANDS, picked, strings, table_rows

COVERED = "covered"
"""A shard's table of the stretches of the target genome that its alignments span."""
MAX_TEXT = 2**31 - 2**24
"""Arrow's limit on a batch's strings, less what shares a batch with a long one."""
_BATCH_COLUMNS = 1 << 19
_ROW_COLUMNS = 64
"""What a row weighs beside its own columns."""
_EQUAL, _DIFFERENT, _INSERTION, _DELETION, _GAP, _DIGIT_0 = b"=XID-0"


def alignment_rows(
    device: Device, target: Genome, query: Genome, found: Alignments, keep_letters: bool
) -> Iterator[Rows]:
    run_ends = found.run_counts.cumsum()
    run_starts = run_ends - found.run_counts
    starts = found.runs[run_starts, :LENGTH]
    ends = found.runs[run_ends - 1, :LENGTH] + found.runs[run_ends - 1, LENGTH, None]
    on_target, on_query = target.locate(starts[:, TARGET], ends[:, TARGET]), query.locate(starts[:, 1], ends[:, 1])
    columns = (ends - starts).sum(axis=1) - np.diff(np.append(0, found.runs[:, LENGTH].cumsum()[run_ends - 1]))
    target_lengths, query_lengths = target.lengths, query.lengths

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
            "target_length": target_lengths[on_target.records[own]],
            "query_length": query_lengths[on_query.records[own]],
        }
        rows = [totals(alignments=len(own), matches=int(matches.sum()), columns=size)]
        if keep_letters:
            for side, codes in ((TARGET, target.codes), (QUERY, query.codes)):
                _write_letters(codes, side, found.runs, run_starts[own], run_ends[own], letters[side])
            texts = [_strings(side, columns[own].cumsum(), "set keep_letters=false") for side in letters]
            rows.append(Rows(LETTERS.name, pa.record_batch(texts, schema=LETTERS.schema)))
        return chain(table_rows(ALIGNMENTS, fields), rows)

    order = sort_order(device, on_query.records, on_query.starts, on_query.ends, on_query.reverse, starts[:, TARGET])
    yield from chain.from_iterable(device.map(spell, _batches(order, columns[order] + _ROW_COLUMNS)))

    forward_starts = query.starts[on_query.records] + on_query.starts
    covered = unite(forward_starts, forward_starts + on_query.ends - on_query.starts)
    yield totals(query_covered=int(np.diff(covered, axis=0).sum()))
    yield Rows(COVERED, pa.record_batch([*unite(starts[:, TARGET], ends[:, TARGET])], ["start", "end"]))


def unite(starts: Ints, ends: Ints) -> Ints:
    """The starts and the ends of the stretches that some stretches cover between them."""
    starts, ends = np.sort(starts), np.sort(ends)
    apart = starts[1:] > ends[:-1]
    return np.stack([np.append(starts[:1], starts[1:][apart]), np.append(ends[:-1][apart], ends[-1:])])


def _batches(order: Ints, weights: Ints) -> Iterator[Ints]:
    firsts = np.flatnonzero(np.diff((weights.cumsum() - weights) // _BATCH_COLUMNS, prepend=-1))
    return (order[start:end] for start, end in pairwise([*firsts, len(order)]))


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
            for at in range(runs[run, LENGTH]):
                own = pair_score(target[uint64(runs[run, TARGET] + at)], query[uint64(runs[run, QUERY] + at)]) > 0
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
