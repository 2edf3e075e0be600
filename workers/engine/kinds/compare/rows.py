"""The rows of `compare`'s tables."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from workers.engine.algorithms.seeds.alignments import Alignments
from workers.engine.algorithms.seeds.genome import Strands
from workers.engine.algorithms.seeds.interface import QUERY, TARGET
from workers.engine.algorithms.seeds.spelling import Speller, Texts
from workers.engine.algorithms.variants.listing import Regions, Variants
from workers.engine.contract.errors import InputError
from workers.engine.contract.pipeline import Rows
from workers.engine.device import Device
from workers.engine.device.arrays import Ints
from workers.engine.device.ordering import sort_order
from workers.engine.kinds.compare.spec import ALIGNMENTS, LETTERS, REGIONS, SEQUENCES, VARIANTS
from workers.engine.output.formats import strings
from workers.engine.output.rows import STRANDS, picked, table_rows

MAX_TEXT = 2**31 - 2**24
"""Arrow's limit on a batch's strings, less what shares a batch with a long one."""
_TYPES = pa.array(["snp", "insertion", "deletion"])


class Side(NamedTuple):
    genome: Strands
    file_names: pa.StringArray
    files: Ints
    """The number of each record's."""


def sequence_rows(role: str, genome: Strands) -> Rows:
    columns = [pa.repeat(role, len(genome.names)), genome.names, genome.lengths]
    return Rows(SEQUENCES.name, pa.record_batch(columns, schema=SEQUENCES.schema))


def alignment_rows(
    device: Device, targets: Side, queries: Side, found: Alignments, one_to_one: Ints, keep_letters: bool
) -> Iterator[Rows]:
    target, query, starts, ends = targets.genome, queries.genome, found.starts, found.ends
    on_target = target.locate(starts[:, TARGET], ends[:, TARGET])
    on_query = query.locate(starts[:, QUERY], ends[:, QUERY])
    speller = Speller(target, query, found)

    def spell(own: Ints) -> Iterable[Rows]:
        cigars, matches = speller.cigars(own)
        fields = {
            "target": picked(target.names, on_target.records[own]),
            "target_start": on_target.starts[own],
            "target_end": on_target.ends[own],
            "query": picked(query.names, on_query.records[own]),
            "query_start": on_query.starts[own],
            "query_end": on_query.ends[own],
            "strand": STRANDS.take(on_query.reverse[own].astype(np.int8)),
            "score": found.scores[own],
            "identity": (matches / speller.columns[own]).round(6),
            "cigar": _strings(cigars, "use a shorter query"),
            "target_length": target.lengths[on_target.records[own]],
            "query_length": query.lengths[on_query.records[own]],
            "query_file": picked(queries.file_names, queries.files[on_query.records[own]]),
            "target_file": picked(targets.file_names, targets.files[on_target.records[own]]),
            "length": speller.columns[own],
            "one_to_one": one_to_one[own],
        }
        if not keep_letters:
            return table_rows(ALIGNMENTS, fields)
        texts = [_strings(speller.letters(own, side), "set keep_letters=false") for side in (TARGET, QUERY)]
        letters = Rows(LETTERS.name, pa.record_batch(texts, schema=LETTERS.schema))
        return chain(table_rows(ALIGNMENTS, fields), [letters])

    order = sort_order(device, on_query.records, on_query.starts, on_query.ends, on_query.reverse, starts[:, TARGET])
    return chain.from_iterable(device.map(spell, speller.batches(order, keep_letters)))


def variant_rows(target: Strands, queries: Side, variants: Variants) -> Iterable[Rows]:
    query, pairs, (refs, alts) = queries.genome, variants.pairs, variants.alleles(target, queries.genome)
    on_target = target.locate(pairs[:, TARGET], pairs[:, TARGET] + 1)
    on_query = query.locate(pairs[:, QUERY], pairs[:, QUERY] + 1)
    columns = {
        "file": picked(queries.file_names, queries.files[on_query.records]),
        "target": picked(target.names, on_target.records),
        "position": on_target.starts,
        "ref": _strings(refs, "lower ydrop"),
        "alt": _strings(alts, "lower ydrop"),
        "type": picked(_TYPES, (variants.gaps[:, QUERY] > 0) + 2 * (variants.gaps[:, TARGET] > 0)),
        "query": picked(query.names, on_query.records),
        "query_position": on_query.starts,
    }
    return table_rows(VARIANTS, columns)


def region_rows(target: Strands, file_names: pa.StringArray, regions: Regions) -> Iterable[Rows]:
    spans = target.locate(regions.starts, regions.ends)
    names = {"file": picked(file_names, regions.genomes), "target": picked(target.names, spans.records)}
    return table_rows(REGIONS, {**names, "start": spans.starts, "end": spans.ends})


def _strings(texts: Texts, advice: str) -> pa.StringArray:
    if len(texts.letters) > MAX_TEXT:
        raise InputError(f"an alignment is too long to store, with over {MAX_TEXT:,} characters: {advice}")
    return strings(texts.letters, np.append(0, texts.ends))
