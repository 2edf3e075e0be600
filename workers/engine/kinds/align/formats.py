"""The output formats of `align`."""

from collections.abc import Iterator
from functools import partial
from itertools import chain
from typing import cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workers import __version__
from workers.engine.device.arrays import Ints
from workers.engine.kinds.align.references import references
from workers.engine.kinds.align.sam_flags import NO_MATE, REVERSE, UNMAPPED, Relations, is_unmapped
from workers.engine.kinds.align.sam_names import query_names, target_names
from workers.engine.kinds.align.spec import ALIGNMENTS, LETTERS, AlignParams, AlignSummary
from workers.engine.output.formats import (
    Result,
    join,
    or_else,
    render,
    replace,
    side_by_side,
    text_bytes,
    text_offsets,
)

NO_MAPPING_QUALITY = "255"

_LETTERS = ["query", "qualities"]


def paf(result: Result) -> Iterator[bytes]:
    return render(result.page(ALIGNMENTS.name), _paf_lines)


def sam(result: Result) -> Iterator[bytes]:
    params, summary = cast(AlignParams, result.params), cast(AlignSummary, result.summary)
    targets = references(result.whole if summary.paired else result.page)  # a mate may be on another page
    rows = result.page(ALIGNMENTS.name)
    if params.keep_letters:
        letters = result.page(LETTERS.name, columns=_LETTERS)
        rows = side_by_side(rows, (batch.select(_LETTERS).rename_columns(["SEQ", "QUAL"]) for batch in letters))
    if summary.alignments and (summary.paired or params.pairing == "all"):
        rows = Relations.of(result).mark(rows, result.offset)
    return chain(
        [b"@HD\tVN:1.6\tSO:unsorted\n"],
        render(targets, _header_lines),
        [f"@PG\tID:seqwarp\tPN:seqwarp\tVN:{__version__}\n".encode()],
        render(rows, partial(_sam_lines, summary.alphabet)),
    )


def _paf_lines(rows: pa.RecordBatch) -> pa.Array:
    edits, deleted = _count_edits(rows["cigar"])
    columns = pc.add(pc.subtract(rows["query_end"], rows["query_start"]), deleted)
    place = "query_start", "query_end", "strand", "target", "target_length", "target_start", "target_end"
    tags = join([f"{NO_MAPPING_QUALITY}\tNM:i:", edits, "\tcg:Z:", rows["cigar"]])
    hit = join([*rows.select(place).columns, pc.subtract(columns, edits), columns, tags], "\t")
    no_hit = "0\t0\t*\t*\t0\t0\t0\t0\t0\t0"  # as `minimap2 --paf-no-hit` has it
    hit = _unless(is_unmapped(rows), no_hit, hit)
    return join([rows["query"], "\t", rows["query_length"], "\t", hit, "\tAS:i:", rows["score"], "\n"])


def _header_lines(targets: pa.RecordBatch) -> pa.Array:
    return join(["@SQ\tSN:", target_names(targets["target"]), "\tLN:", targets["target_length"], "\n"])


def _sam_lines(alphabet: str, rows: pa.RecordBatch) -> pa.Array:
    optional = dict(zip(rows.schema.names, rows.columns, strict=True))
    unmapped, reverse = is_unmapped(rows), pc.equal(rows["strand"], "-")
    flag = pc.add(pc.if_else(unmapped, UNMAPPED, 0), pc.if_else(reverse, REVERSE, 0))
    flag = pc.add(flag, optional.get("flags", 0))
    start, rest = rows["query_start"], pc.subtract(rows["query_length"], rows["query_end"])
    cigar = _clip(pc.if_else(reverse, rest, start)), rows["cigar"], _clip(pc.if_else(reverse, start, rest))
    target, position = target_names(rows["target"]), pc.add(rows["target_start"], 1)
    place = join([target, "\t", position, f"\t{NO_MAPPING_QUALITY}\t", *cigar])
    distance = join(["\tNM:i:", _count_edits(rows["cigar"])[0], "\n"])
    # BAM has no U, and SEQ no stop codon.
    legal = {"U": "T"} if alphabet == "dna" else {"*": "X"}
    letters = [or_else(replace(legal, rows["SEQ"]), "*"), or_else(rows["QUAL"], "*")] if "SEQ" in optional else ["*\t*"]
    fields = [
        query_names(rows["query"]),
        flag,
        _unless(unmapped, "*\t0\t0\t*", place),
        optional.get("mate", NO_MATE),
        *letters,
        join(["AS:i:", rows["score"], _unless(unmapped, "\n", distance)]),
    ]
    return join(fields, "\t")


def _clip(length: pa.Array) -> pa.Array:
    coded = length.dictionary_encode()
    return pc.if_else(pc.equal(coded.dictionary, 0), "", join([coded.dictionary, "S"])).take(coded.indices)


def _count_edits(cigars: pa.Array) -> tuple[pa.Array, pa.Array]:
    """Each CIGAR's columns other than `=`, and its `D` columns."""
    text, offsets = np.frombuffer(text_bytes(cigars), np.uint8), text_offsets(cigars)
    operations = np.flatnonzero(text > ord("="))  # digits come before it in ASCII, and letters after
    lengths = (text[operations - 1] - ord("0")).astype(np.int64)
    longer, place = np.flatnonzero(text[operations - 2] <= ord("9")), 1
    while len(longer):
        lengths[longer] += (text[operations[longer] - 1 - place] - ord("0")) * np.int64(10**place)
        longer, place = longer[text[operations[longer] - 2 - place] <= ord("9")], place + 1
    bounds = operations.searchsorted(offsets - offsets[0])

    def add_up(counted: Ints) -> pa.Array:
        return pa.array(np.diff(np.append(0, counted.cumsum())[bounds]))

    return add_up(lengths), add_up(lengths * (text[operations] == ord("D")))


def _unless(is_exception: pa.Array, placeholder: str, text: pa.Array) -> pa.Array:
    """Mostly there is none, and then nothing is copied."""
    return pc.if_else(is_exception, placeholder, text) if is_exception.true_count else text
