"""Loci as rows of `genes`."""

from typing import Any

import numpy as np
import pyarrow as pa

from workers.engine.algorithms.alleles.loci import Loci
from workers.engine.algorithms.alleles.reads import Support
from workers.engine.algorithms.mapping.pieces import forward_spans
from workers.engine.kinds.screen.references import References
from workers.engine.kinds.screen.spec import GENES
from workers.engine.output.rows import STRANDS

_NEARLY_WHOLE = 0.9
_CALLS = pa.array(["ambiguous", "exact", "partial", "variant"])
"""The first that holds is a row's."""


def assembly_rows(references: References, loci: Loci, contigs: pa.StringArray) -> pa.RecordBatch:
    parts, (starts, ends) = loci.parts, forward_spans(loci.parts)
    laps = parts["bases"] * ((starts < 0).astype(np.int64) - (starts >= parts["bases"]))  # across an origin
    starts, ends = starts + laps, ends + laps
    sequences, strands = contigs.take(parts["record"]), STRANDS.take(parts["reverse"])
    return _rows(
        references, loci, sequence=sequences, start=starts, end=ends, strand=strands, pieces=loci.copies["parts"]
    )


def read_rows(references: References, loci: Loci, support: Support) -> pa.RecordBatch:
    depths = support.bases / references.mapper.lengths[loci.copies["reference"]]
    return _rows(references, loci, depth=depths.round(2), reads=support.reads)


def _rows(references: References, loci: Loci, **columns: Any) -> pa.RecordBatch:
    copies, genes = loci.copies, loci.copies["reference"]
    lengths, alternatives = references.mapper.lengths[genes], np.full(len(genes), "", object)
    for locus, others in loci.alternatives.items():
        alternatives[locus] = " ".join(references.names.take(others).to_pylist())
    is_partial = (copies["ends"] < 2) | (copies["parts"] > 1) | (copies["covered"] < _NEARLY_WHOLE * lengths)
    is_exact = ~is_partial & (copies["matches"] == copies["columns"]) & (copies["covered"] == lengths)
    columns |= {
        "gene": references.names.take(genes),
        "call": _CALLS.take(np.argmax([alternatives != "", is_exact, is_partial, np.ones_like(is_exact)], axis=0)),
        "identity": _share(copies["matches"], copies["columns"]),
        "coverage": _share(copies["covered"], lengths),
        "length": lengths,
        "alternatives": alternatives,
        "description": references.descriptions.take(genes),
    }
    arrays = [columns[each.name] if each.name in columns else pa.nulls(len(genes), each.type) for each in GENES.schema]
    return pa.record_batch(arrays, schema=GENES.schema)


def _share(part: Any, whole: Any) -> Any:
    """Rounded down, so that 1 means all."""
    return part * 10**6 // whole / 10**6
