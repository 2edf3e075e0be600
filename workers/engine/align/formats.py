"""The output formats of `align`."""

from collections.abc import Iterator
from itertools import chain
from typing import cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workers import __version__
from workers.engine.align.spec import ALIGNMENTS, LETTERS, AlignParams, AlignSummary
from workers.engine.arrays import Ints
from workers.engine.errors import InputError
from workers.engine.formats import Batches, Result, join, render, side_by_side, text_bytes, text_offsets

UNMAPPED, REVERSE, SECONDARY = 4, 16, 256
NO_MAPPING_QUALITY = "255"
MAX_QUERY_NAME = 254
MAX_TARGET_LENGTH = 2**31 - 1

_NOT_IN_QUERY_NAME = r"[^!-?A-~]"
_NOT_IN_TARGET_NAME = r"^[*=]|[^0-9A-Za-z!#$%&*+./:;=?@^_|~-]"


def paf(result: Result) -> Iterator[bytes]:
    return render(result.page(ALIGNMENTS.name), _paf_lines)


def sam(result: Result) -> Iterator[bytes]:
    params, summary = cast(AlignParams, result.params), cast(AlignSummary, result.summary)
    targets = _distinct_targets(result.page(ALIGNMENTS.name))
    rows = result.page(ALIGNMENTS.name)
    if params.pairing == "all":
        rows = _mark_secondaries(rows, _primaries(result.whole(ALIGNMENTS.name)), result.offset)
    if params.keep_letters:
        letters = result.page(LETTERS.name)
        rows = side_by_side(rows, (_sam_letters(batch, summary.alphabet) for batch in letters))
    return chain(
        [b"@HD\tVN:1.6\tSO:unsorted\n"],
        render([targets], lambda rows: join(["@SQ\tSN:", rows["name"], "\tLN:", rows["length"], "\n"])),
        [f"@PG\tID:seqwarp\tPN:seqwarp\tVN:{__version__}\n".encode()],
        render(rows, _sam_lines),
    )


def _paf_lines(rows: pa.RecordBatch) -> pa.Array:
    equal, columns = _count_columns(rows["cigar"])
    place = "query_start", "query_end", "strand", "target", "target_length", "target_start", "target_end"
    tags = join([_edit_distance_tag(equal, columns), "\tcg:Z:", rows["cigar"]])
    hit = join([*rows.select(place).columns, equal, columns, NO_MAPPING_QUALITY, tags], "\t")
    no_hit = "0\t0\t*\t*\t0\t0\t0\t0\t0\t0"  # as `minimap2 --paf-no-hit` has it
    fields = [rows["query"], rows["query_length"], pc.if_else(_is_mapped(rows), hit, no_hit)]
    return join([*fields, _score_tag(rows, "\n")], "\t")


def _sam_lines(rows: pa.RecordBatch) -> pa.Array:
    optional = dict(zip(rows.schema.names, rows.columns, strict=True))
    mapped, reverse = _is_mapped(rows), pc.equal(rows["strand"], "-")
    flag = pc.add(pc.if_else(mapped, 0, UNMAPPED), pc.if_else(reverse, REVERSE, 0))
    flag = pc.add(flag, pc.if_else(optional.get("secondary", False), SECONDARY, 0))
    before, after = _clip(rows["query_start"]), _clip(pc.subtract(rows["query_length"], rows["query_end"]))
    cigar = join([pc.if_else(reverse, after, before), rows["cigar"], pc.if_else(reverse, before, after)])
    place = [_target_names(rows["target"]), pc.add(rows["target_start"], 1), NO_MAPPING_QUALITY, cigar]
    distance = join(["\t", _edit_distance_tag(*_count_columns(rows["cigar"])), "\n"])
    fields = [
        _query_names(rows["query"]),
        flag,
        pc.if_else(mapped, join(place, "\t"), "*\t0\t0\t*"),
        "*\t0\t0",  # no mate
        optional.get("letters", "*\t*"),
        _score_tag(rows, pc.if_else(mapped, distance, "\n")),
    ]
    return join(fields, "\t")


def _sam_letters(letters: pa.RecordBatch, alphabet: str) -> pa.RecordBatch:
    """SEQ and QUAL. BAM has no U, and SEQ no stop codon."""
    sequence = pc.replace_substring(letters["query"], *("UT" if alphabet == "dna" else "*X"))
    return pa.record_batch({"letters": join([_or(sequence, "*"), _or(letters["qualities"], "*")], "\t")})


def _is_mapped(rows: pa.RecordBatch) -> pa.Array:
    return pc.and_(*(pc.less(rows[f"{side}_start"], rows[f"{side}_end"]) for side in ("query", "target")))


def _clip(length: pa.Array) -> pa.Array:
    return pc.if_else(pc.equal(length, 0), "", join([length, "S"]))


def _score_tag(rows: pa.RecordBatch, rest: pa.Array | str) -> pa.Array:
    return join(["AS:i:", rows["score"], rest])


def _edit_distance_tag(equal: pa.Array, columns: pa.Array) -> pa.Array:
    return join(["NM:i:", pc.subtract(columns, equal)])


def _count_columns(cigars: pa.Array) -> tuple[pa.Array, pa.Array]:
    """Each CIGAR's `=` columns, and all its columns."""
    text, offsets = np.frombuffer(text_bytes(cigars), np.uint8), text_offsets(cigars)
    operations = np.flatnonzero(text > ord("9"))
    digits = np.diff(operations, prepend=-1) - 1
    lengths = np.zeros(len(operations), np.int64)
    for place in range(digits.max(initial=0)):
        longer = np.flatnonzero(digits > place)
        lengths[longer] += (text[operations[longer] - 1 - place] - ord("0")) * np.int64(10**place)
    bounds = operations.searchsorted(offsets - offsets[0])

    def add_up(counted: Ints) -> pa.Array:
        return pa.array(np.diff(np.append(0, counted.cumsum())[bounds]))

    return add_up(lengths * (text[operations] == ord("="))), add_up(lengths)


def _or(text: pa.Array, placeholder: str) -> pa.Array:
    return pc.if_else(pc.equal(text, ""), placeholder, text).fill_null(placeholder)


def _query_names(names: pa.Array) -> pa.Array:
    legal = pc.replace_substring_regex(names, _NOT_IN_QUERY_NAME, "_")
    return _or(pc.utf8_slice_codeunits(legal, 0, MAX_QUERY_NAME), "*")


def _target_names(names: pa.Array) -> pa.Array:
    return _or(pc.replace_substring_regex(names, _NOT_IN_TARGET_NAME, "_"), "_")


def _distinct_targets(alignments: Batches) -> pa.RecordBatch:
    """The `name` and `length` of each @SQ line, in order of first use. SAM has no empty references."""
    seen = [pa.array([], pa.string())]
    unmerged = 0
    for batch in alignments:
        keys = join([batch["target_length"], batch["target"]], " ")
        seen.append(keys.filter(pc.greater(batch["target_length"], 0)))
        unmerged += len(seen[-1])
        if unmerged > len(seen[0]):  # memory follows the targets, and time the rows
            seen, unmerged = [pa.chunked_array(seen).unique()], 0
    parts = pc.split_pattern(pa.chunked_array(seen).unique(), " ", max_splits=1)
    lengths, given = pc.list_element(parts, 0).cast(pa.int64()), pc.list_element(parts, 1)
    names = _target_names(given)

    def describe(chosen: pa.Array) -> Iterator[str]:
        for name, length in zip(given.filter(chosen), lengths.filter(chosen), strict=True):
            yield f"{name.as_py()[:100]!r} of {length.as_py():,} letters"

    if target := next(describe(pc.greater(lengths, MAX_TARGET_LENGTH)), None):
        raise InputError(f"the target {target} is too long for SAM; use paf")
    distinct, uses = names.value_counts().flatten()
    if len(distinct) < len(names):
        first, second, *_ = describe(pc.equal(names, distinct.filter(pc.greater(uses, 1))[0]))
        raise InputError(f"the targets {first} and {second} would share a name in SAM; rename one, or use paf")
    return pa.record_batch({"name": names, "length": lengths})


def _primaries(alignments: Batches) -> Ints:
    """For each run of rows with one query name, the number of its best: mapped, highest, first."""
    found: list[Ints] = []
    carried = pa.RecordBatch.from_pylist([], pa.schema({"query": "string", "merit": "int64", "row": "int64"}))
    start = 0
    for batch in filter(len, alignments):
        merit = pc.if_else(_is_mapped(batch), batch["score"], np.iinfo(np.int64).min)
        numbered = pa.record_batch([batch["query"], merit, np.arange(len(batch)) + start], carried.schema)
        rows = pa.concat_batches([carried, numbered])
        runs = pc.run_end_encode(rows["query"]).run_ends.to_numpy()
        firsts, merits = np.append(0, runs[:-1]), rows["merit"].to_numpy()
        tops = np.flatnonzero(merits == np.maximum.reduceat(merits, firsts).repeat(runs - firsts))
        best = rows.take(tops[tops.searchsorted(firsts)])
        found.append(best["row"].to_numpy()[:-1])
        carried, start = best[-1:], start + len(batch)  # the last run may go on in the next batch
    return np.concatenate([*found, carried["row"].to_numpy()])


def _mark_secondaries(alignments: Batches, primaries: Ints, start: int) -> Iterator[pa.RecordBatch]:
    for batch in alignments:
        secondary = np.ones(len(batch), np.bool_)
        secondary[primaries[slice(*primaries.searchsorted([start, start + len(batch)]))] - start] = False
        yield batch.append_column("secondary", pa.array(secondary))
        start += len(batch)
