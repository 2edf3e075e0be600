"""MAF, from the tables `alignments` and `letters`."""

from itertools import chain

import pyarrow as pa
import pyarrow.compute as pc

from workers.engine.output.batches import side_by_side
from workers.engine.output.formats import Chunks, Result, render
from workers.engine.output.text import join


def maf(result: Result) -> Chunks:
    letters = (batch.rename_columns(["target_text", "query_text"]) for batch in result.page("letters"))
    rows = side_by_side(result.page("alignments"), letters)
    return chain([b"##maf version=1 program=seqwarp\n\n"], render(rows, _blocks))


def _blocks(rows: pa.RecordBatch) -> pa.Array:
    def line(side: str, start: pa.Array, strand: pa.Array | str) -> pa.Array:
        # Blanks of any script separate MAF's fields.
        name = pc.replace_substring_regex(rows[side], r"^$|[\pZ\x{85}]", "_")
        size = pc.subtract(rows[f"{side}_end"], rows[f"{side}_start"])
        return join(["s", name, start, size, strand, rows[f"{side}_length"], rows[f"{side}_text"]], " ")

    # On strand -, MAF counts from the start of the reverse complement.
    from_end = pc.subtract(rows["query_length"], rows["query_end"])
    query_start = pc.if_else(pc.equal(rows["strand"], "-"), from_end, rows["query_start"])
    lines = line("target", rows["target_start"], "+"), line("query", query_start, rows["strand"])
    return join([join(["a score=", rows["score"]]), *lines, "\n"], "\n")
