"""The output formats of `match`."""

from itertools import islice

import numpy as np
import pyarrow as pa

from workers.engine.kinds.match.spec import AMPLICONS, MATCHES
from workers.engine.output.formats import Chunks, Result, delimited, render
from workers.engine.output.text import join, replace

_BED6 = ["sample", "start", "end", "signature", "edits", "strand"]


def bed(result: Result) -> Chunks:
    if any("edits" in rows.schema.names for rows in islice(result.whole(MATCHES.name), 1)):
        return delimited(map(_cut_at_origin, result.page(MATCHES.name, columns=[*_BED6, "past_origin"])), "\t")
    as_stored = [name.replace("edits", "mismatches") for name in _BED6]  # by 0.1.0, which had no gaps or circles
    return delimited((rows.select(as_stored) for rows in result.page(MATCHES.name)), "\t")


def _cut_at_origin(rows: pa.RecordBatch) -> pa.RecordBatch:
    """BED knows no circles, so a match across the origin is two lines."""
    past = rows["past_origin"].to_numpy()
    if not past.any():
        return rows.select(_BED6)
    sources = np.arange(len(rows)).repeat(1 + (past > 0))
    lines, past, is_second = rows.take(sources), past[sources], np.diff(sources, prepend=-1) == 0
    starts, lengths = lines["start"].to_numpy(), lines["end"].to_numpy() - past
    cut = {"start": np.where(is_second, 0, starts), "end": np.where(is_second, np.minimum(past, lengths), lengths)}
    return pa.record_batch({name: cut.get(name, lines[name]) for name in _BED6})


def fasta(result: Result) -> Chunks:
    return render(result.page(AMPLICONS.name), _records)


def _records(rows: pa.RecordBatch) -> pa.Array:
    name = ">", rows["sample"], ":", rows["start"], "-", rows["end"], "|", rows["forward"], "|", rows["reverse"]
    return join([*name, " ", replace(dict.fromkeys("\r\n", " "), rows["file"]), "\n", rows["sequence"], "\n"])
