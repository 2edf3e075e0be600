"""Aligns each query on its better strand or, in a job that aligns only one, notices those given on the wrong one.

For that, a sample of the pairs that score badly is tried again with the query's reverse complement. A pair is chosen
by its number and size alone, so the sample is the same on any device and in any shards. Its chance falls with its
number, so a small job is checked whole, and the cost of a large one grows with the logarithm of its pairs.
"""

from dataclasses import replace
from math import log2

import numpy as np
import pyarrow as pa

from workers.engine.algorithms.dp.aligner import Aligner, Alignments, Spans
from workers.engine.algorithms.dp.interface import CODE_SLACK, GLOBAL, LOCAL, SCORE, Results, Scheme
from workers.engine.device.arrays import Ints
from workers.engine.device.jit import compiled
from workers.engine.kinds.align.sides import Side

MISSED = "other_strand"
"""The table in which shards pass their findings on."""

_ALWAYS_PAIRS, _ALWAYS_CELLS, _LEAST_CELLS = 16, 1 << 22, 1 << 14
"""So many of the first pairs are all in the sample: 16 large ones, or up to 256 small ones."""
_MOST_CELLS = 1 << 34
"""Of those pairs together, unless the first has more."""
_GOLDEN = 0.6180339887498949
"""Its multiples spread evenly, and fall in with no pattern of mates or targets."""
_LEAST_GAIN = 8
"""In matches. Chance gives that much about once in 4^8 pairs."""


def better_strand(aligner: Aligner, side: Side, records: Ints, targets: Spans) -> tuple[Alignments, Ints]:
    """The alignments, and 1 for those of the reverse complement."""
    count, queries = len(records), side.spans(records)
    if not side.reverse_end:
        return aligner.align(queries, targets), np.zeros(count, np.int64)
    offsets = np.append(queries.offsets, side.reverse_end - queries.offsets - queries.lengths)
    both = aligner.align(
        Spans(queries.codes, offsets, np.tile(queries.lengths, 2)),
        Spans(targets.codes, np.tile(targets.offsets, 2), np.tile(targets.lengths, 2)),
    )
    reverse = both.results[SCORE].reshape(2, count).argmax(axis=0)
    return both.take(np.arange(count) + count * reverse), reverse


def missed_on_other_strand(
    aligner: Aligner, first_pair: int, queries: tuple[Side, Ints], targets: tuple[Side, Ints], results: Results
) -> pa.RecordBatch | None:
    """The sampled pairs that score far better on the other strand, with both scores."""
    (query_side, query), (target_side, target), scheme = queries, targets, aligner.scheme
    chosen, perfect = np.empty((2, len(query)), np.int64)
    lengths = query_side.lengths, target_side.lengths
    if not (count := _sample(scheme, first_pair, (query, target), lengths, results[SCORE], chosen, perfect)):
        return None
    chosen, perfect = chosen[:count], perfect[:count]
    query, target, scores = query[chosen], target[chosen], results[SCORE, chosen]
    scorer = replace(aligner, scheme=scheme._replace(traceback=0))
    others = scorer.align(_reverse_complements(aligner, query_side, query), target_side.spans(target)).results[SCORE]

    # The more pairs there are, the more chance can give to one.
    matches = _LEAST_GAIN + np.array([int(log2(first_pair + pair + 1)) // 2 for pair in chosen.tolist()])
    if scheme.mode == LOCAL:
        least_gain = np.maximum(scores / 2, matches * scheme.highest)
    else:
        least_gain = np.maximum((perfect - scores) / 2, matches * max((scheme.highest - scheme.lowest) / 3, 1))
    if not len(better := np.flatnonzero(others - scores >= least_gain)):
        return None
    names = {"query": query_side.names.take(query[better]), "target": target_side.names.take(target[better])}
    return pa.record_batch(names | {"score": scores[better], "other": others[better]})


def strand_warning(missed: list[pa.RecordBatch]) -> str:
    [first], more = missed[0][:1].to_pylist(), sum(map(len, missed)) - 1
    return (
        f"{first['query'][:100]!r} fits {first['target'][:100]!r} far better on the other strand, "
        f"scoring {first['other']:,} instead of {first['score']:,}"
        + (f", and the same goes for at least {more:,} more" if more else "")
        + ": set strand=both to align each query on its better strand"
    )


def _reverse_complements(aligner: Aligner, side: Side, records: Ints) -> Spans:
    """Each is followed by its terminator, as in `side`."""
    records, places = np.unique(records, return_inverse=True)
    lengths, terminators = side.lengths[records], side.offsets[records] + side.lengths[records]
    ends = (lengths + 1).cumsum()
    starts = ends - lengths - 1
    sources = (starts + terminators - 1).repeat(lengths + 1) - np.arange(ends[-1])
    sources[ends - 1] = terminators
    codes = side.codes.take(aligner.device.upload(np.pad(sources, (0, CODE_SLACK), "edge")))
    return Spans(aligner.tables.complements.take(codes), starts, lengths).take(places)


@compiled
def _sample(
    scheme: Scheme,
    first_pair: int,
    records: tuple[Ints, Ints],
    lengths: tuple[Ints, Ints],
    scores: Results,
    chosen: Ints,
    perfect: Ints,
) -> int:
    """Fill in the chosen pairs and the most that each could score, and count them."""
    count = 0
    for pair in range(len(scores)):
        rows, columns = lengths[0][records[0][pair]], lengths[1][records[1][pair]]
        shorter = min(rows, columns)
        best = shorter * scheme.highest
        if scheme.mode == LOCAL:
            is_poor = 2 * scores[pair] <= best
        else:
            overhang = abs(rows - columns) if scheme.mode == GLOBAL else rows - shorter
            if overhang:
                best -= scheme.gap_open + overhang * scheme.gap_extend
            is_poor = 6 * (best - scores[pair]) >= shorter * (scheme.highest - scheme.lowest)
        if is_poor and shorter:
            number, cells = first_pair + pair, max(rows * columns, _LEAST_CELLS)
            always = max(min(_ALWAYS_PAIRS, _MOST_CELLS // cells), _ALWAYS_CELLS // cells, 1)
            spread = number * _GOLDEN
            if (spread - int(spread)) * (number + 1) < always:
                chosen[count], perfect[count] = pair, best
                count += 1
    return count
