"""Hits, traced back, as the rows of `search`'s tables."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workers.engine.algorithms.dp import interface as layout
from workers.engine.algorithms.dp.aligner import Spans
from workers.engine.algorithms.dp.scoring import PROTEIN_LETTERS
from workers.engine.algorithms.dp.tasks import align_all
from workers.engine.contract.pipeline import Rows
from workers.engine.device import Device
from workers.engine.device.arrays import Ints
from workers.engine.input.batch import all_names
from workers.engine.kinds.search.candidates import Candidates
from workers.engine.kinds.search.database import Block
from workers.engine.kinds.search.searcher import Searcher
from workers.engine.kinds.search.spec import HITS, LETTERS
from workers.engine.output.formats import strings
from workers.engine.output.rows import picked, table_rows

_SPELT_LETTERS = 1 << 20
"""At a time, as each takes an index of 8 bytes."""


def hit_rows(searcher: Searcher, hits: Candidates) -> Iterator[Rows]:
    """Rows of `hits`, and of `letters` if they are kept."""
    parts, places = defaultdict(list), []
    for block, own, own_places in searcher.by_block(hits):
        places.append(own_places)
        for table, batch in _block_rows(searcher, block, own):
            parts[table].append(batch)
    for spec in HITS, LETTERS:
        if batches := parts[spec.name]:
            yield from table_rows(spec, pa.concat_batches(batches).take(np.argsort(np.concatenate(places))))


def _block_rows(searcher: Searcher, block: Block, hits: Candidates) -> Iterator[Rows]:
    queries, targets = searcher.queries.spans.take(hits.queries), block.targets.take(hits.targets)
    traced, cigars = align_all(searcher.thresholds.tracer, queries, targets)
    results, statistics = traced.astype(np.int64), searcher.thresholds.statistics
    query_span, target_span = (
        results[[layout.QUERY_START, layout.QUERY_END]],
        results[[layout.TARGET_START, layout.TARGET_END]],
    )
    matches, length, query_letters = results[layout.MATCHES], results[layout.COLUMNS], query_span[1] - query_span[0]
    paired = query_letters + target_span[1] - target_span[0] - length
    records, places = np.unique(hits.targets, return_inverse=True)
    names, descriptions = block.headers.split(records)
    columns = {
        "query": picked(all_names([searcher.queries.batch]), hits.queries),
        "target": picked(names, places),
        "score": hits.scores,
        "bits": statistics.bits(hits.scores),
        "evalue": statistics.evalues(hits.scores, queries.lengths, targets.lengths),
        "identity": (matches / length).round(6),
        "length": length,
        "mismatches": paired - matches,
        "gap_opens": pc.count_substring_regex(cigars, "[ID]").cast(pa.int64()),
        "query_start": query_span[0],
        "query_end": query_span[1],
        "target_start": target_span[0],
        "target_end": target_span[1],
        "query_coverage": (query_letters / queries.lengths).round(6),
        "description": picked(descriptions, places),
        "cigar": cigars,
    }
    yield Rows(HITS.name, pa.record_batch(columns))
    if searcher.params.keep_letters:
        cuts = np.flatnonzero(np.diff(length.cumsum() // _SPELT_LETTERS)) + 1
        for own in np.split(np.arange(len(length)), cuts):
            sides = (queries, query_span), (targets, target_span)
            spelt = [_spell(searcher.scorer.device, sequences.take(own), span[:, own]) for sequences, span in sides]
            yield Rows(LETTERS.name, pa.record_batch(spelt, schema=LETTERS.schema))


def _spell(device: Device, sequences: Spans, span: Ints) -> pa.StringArray:
    lengths = span[1] - span[0]
    offsets = np.append(0, lengths.cumsum())
    places = np.arange(offsets[-1]) + (sequences.offsets + span[0] - offsets[:-1]).repeat(lengths)
    letters = PROTEIN_LETTERS[device.download(sequences.codes.take(device.upload(places)))]
    return strings(letters, offsets)
