"""Traced hits as the rows of `search`'s tables."""

from collections.abc import Iterable
from itertools import chain, pairwise

import numpy as np
import pyarrow as pa

from workers.engine.algorithms.hits.columns import count_columns, spell
from workers.engine.algorithms.hits.database import Block
from workers.engine.algorithms.hits.interface import Found
from workers.engine.algorithms.hits.thresholds import Thresholds
from workers.engine.contract.pipeline import Rows
from workers.engine.kinds.search.spec import HITS, LETTERS
from workers.engine.output.rows import BATCH_TEXT, STRANDS, picked, table_rows


def describe(thresholds: Thresholds, keep_letters: bool, block: Block, hits: Found) -> pa.RecordBatch:
    """The columns of `hits`, and then those of `letters` if they are kept. The hits are in order of query."""
    rules, statistics, queries, targets = thresholds.rules, thresholds.statistics, thresholds.queries.side, block.side
    query = queries.places(hits.queries, hits.query_starts, hits.query_ends)
    target = targets.places(hits.targets, hits.target_starts, hits.target_ends)
    is_new = np.diff(query.records, prepend=-1) > 0
    records, places = np.unique(target.records, return_inverse=True)
    names, descriptions = block.headers.split(records)
    length, matches, mismatches, gap_opens = count_columns(hits.cigars)
    query_lengths, target_lengths = queries.lengths[query.records], targets.lengths[target.records]
    frames = target.frames if targets.is_translated else query.frames
    columns = {
        "query": picked(thresholds.queries.names(query.records[is_new]), is_new.cumsum() - 1),
        "target": picked(names, places),
        "score": hits.scores,
        "bits": statistics.bits(hits.scores),
        "evalue": statistics.evalues(
            hits.scores, queries.spans.lengths[hits.queries], targets.spans.lengths[hits.targets]
        ),
        "identity": (matches / length).round(6),
        "length": length,
        "mismatches": mismatches,
        "gap_opens": gap_opens,
        "query_start": query.starts,
        "query_end": query.ends,
        "target_start": target.starts,
        "target_end": target.ends,
        "query_coverage": ((query.ends - query.starts) / query_lengths).round(6),
        "description": picked(descriptions, places),
        "cigar": hits.cigars,
        "target_coverage": ((target.ends - target.starts) / target_lengths).round(6),
        "strand": STRANDS.take((frames < 0).view(np.int8)) if rules.several else pa.nulls(len(length), pa.string()),
        "frame": frames if queries.is_translated or targets.is_translated else pa.nulls(len(length), pa.int64()),
        "query_length": query_lengths,
        "target_length": target_lengths,
    }
    if keep_letters:
        for name, spans in zip(LETTERS.schema.names, thresholds.boxes(targets, hits), strict=True):
            columns[f"{name} letters"] = spell(thresholds.scorer.device, spans, of_dna=not rules.matrix)
    return pa.record_batch(columns)


def tables(rows: pa.RecordBatch) -> Iterable[Rows]:
    hits = table_rows(HITS, rows.select(range(len(HITS.columns))))
    if rows.num_columns == len(HITS.columns):
        return hits
    letters = pa.record_batch(rows.columns[len(HITS.columns) :], LETTERS.schema.names)
    cuts = np.flatnonzero(np.diff(rows["length"].to_numpy().cumsum() // BATCH_TEXT)) + 1
    parts = (letters[start:end] for start, end in pairwise([0, *cuts.tolist(), len(rows)]))
    return chain(hits, (Rows(LETTERS.name, pa.concat_batches([part]).cast(LETTERS.schema)) for part in parts))
