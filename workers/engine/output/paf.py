"""PAF, with the CIGAR as its `cg` tag."""

import pyarrow as pa
import pyarrow.compute as pc

from workers.engine.output.alignments import ALIGNMENTS, EDITS, NO_MAPPING_QUALITY, count_columns, is_unmapped, unless
from workers.engine.output.formats import Chunks, Result, render
from workers.engine.output.text import join


def paf(result: Result) -> Chunks:
    return render(result.page(ALIGNMENTS), _lines)


def _lines(rows: pa.RecordBatch) -> pa.Array:
    edits, deleted = count_columns(rows["cigar"], EDITS), count_columns(rows["cigar"], b"D")
    columns = pc.add(pc.subtract(rows["query_end"], rows["query_start"]), deleted)
    place = "query_start", "query_end", "strand", "target", "target_length", "target_start", "target_end"
    tags = join([f"{NO_MAPPING_QUALITY}\tNM:i:", edits, "\tcg:Z:", rows["cigar"]])
    hit = join([*rows.select(place).columns, pc.subtract(columns, edits), columns, tags], "\t")
    no_hit = "0\t0\t*\t*\t0\t0\t0\t0\t0\t0"  # as `minimap2 --paf-no-hit` has it
    hit = unless(is_unmapped(rows), no_hit, hit)
    return join([rows["query"], "\t", rows["query_length"], "\t", hit, "\tAS:i:", rows["score"], "\n"])
