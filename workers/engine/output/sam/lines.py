"""SAM's header and lines."""

from functools import partial
from itertools import chain

import pyarrow as pa
import pyarrow.compute as pc

from workers import __version__
from workers.engine.output.alignments import (
    ALIGNMENTS,
    EDITS,
    LETTERS,
    NO_MAPPING_QUALITY,
    count_columns,
    is_unmapped,
    unless,
)
from workers.engine.output.batches import side_by_side
from workers.engine.output.formats import Chunks, Result, render
from workers.engine.output.sam.flags import NO_MATE, REVERSE, UNMAPPED, Relations
from workers.engine.output.sam.names import query_names, target_names
from workers.engine.output.sam.references import references
from workers.engine.output.text import join, or_else, replace

_LETTERS = ["query", "qualities"]


def sam(result: Result, *, alphabet: str, has_letters: bool, has_relations: bool, paired: bool | None) -> Chunks:
    """`has_relations` says that some query may have a mate, or several rows. `paired` is `Relations.of`'s."""
    targets = references(result.whole if paired else result.page)  # a mate may be on another page
    rows = result.page(ALIGNMENTS)
    if has_letters:
        letters = result.page(LETTERS, columns=_LETTERS)
        rows = side_by_side(rows, (batch.select(_LETTERS).rename_columns(["SEQ", "QUAL"]) for batch in letters))
    if has_relations:
        rows = Relations.of(result, paired).mark(result.numbered(rows))
    return chain(
        [b"@HD\tVN:1.6\tSO:unsorted\n"],
        render(targets, _header_lines),
        [f"@PG\tID:seqwarp\tPN:seqwarp\tVN:{__version__}\n".encode()],
        render(rows, partial(_sam_lines, alphabet)),
    )


def _header_lines(targets: pa.RecordBatch) -> pa.Array:
    return join(["@SQ\tSN:", target_names(targets["target"]), "\tLN:", targets["target_length"], "\n"])


def _sam_lines(alphabet: str, rows: pa.RecordBatch) -> pa.Array:
    unmapped, reverse, names = is_unmapped(rows), pc.equal(rows["strand"], "-"), rows.schema.names
    flag = pc.add(pc.if_else(unmapped, UNMAPPED, 0), pc.if_else(reverse, REVERSE, 0))
    place = [target_names(rows["target"]), pc.add(rows["target_start"], 1), NO_MAPPING_QUALITY, _cigars(rows, reverse)]
    distance = join(["\tNM:i:", count_columns(rows["cigar"], EDITS), "\n"])
    # BAM has no U, and SEQ no stop codon.
    legal = {"U": "T"} if alphabet == "dna" else {"*": "X"}
    letters = [or_else(replace(legal, rows["SEQ"]), "*"), or_else(rows["QUAL"], "*")] if "SEQ" in names else ["*\t*"]
    fields = [
        query_names(rows["query"]),
        pc.add(flag, rows["flags"]) if "flags" in names else flag,
        *([unless(unmapped, "*\t0\t0\t*", join(place, "\t"))] if unmapped.true_count else place),
        rows["mate"] if "mate" in names else NO_MATE,
        *letters,
        join(["AS:i:", rows["score"], unless(unmapped, "\n", distance)]),
    ]
    return join(fields, "\t")


def _cigars(rows: pa.RecordBatch, reverse: pa.Array) -> pa.Array:
    """With soft clips."""
    start, rest = rows["query_start"], pc.subtract(rows["query_length"], rows["query_end"])
    if not (start.to_numpy().any() or rest.to_numpy().any()):
        return rows["cigar"]
    return join([_clip(pc.if_else(reverse, rest, start)), rows["cigar"], _clip(pc.if_else(reverse, start, rest))])


def _clip(length: pa.Array) -> pa.Array:
    coded = length.dictionary_encode()
    return pc.if_else(pc.equal(coded.dictionary, 0), "", join([coded.dictionary, "S"])).take(coded.indices)
