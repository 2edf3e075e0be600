"""The picture of `compare`."""

from typing import cast

import pyarrow as pa

from workers.engine.kinds.compare.spec import ALIGNMENTS, SEQUENCES, CompareParams
from workers.engine.output.distance_plot import heat_map
from workers.engine.output.dot_plot import dot_plot
from workers.engine.output.formats import Result
from workers.engine.output.phylip import distance_matrix
from workers.engine.output.plotting import Drawing


def picture(result: Result, region: str | None) -> Drawing:
    if region is None and cast(CompareParams, result.params).keep_variants:
        files, matrix = distance_matrix(result)
        if len(files) > 1:
            return heat_map(files, matrix)
    records = pa.Table.from_batches(result.whole(SEQUENCES.name), SEQUENCES.schema)
    return dot_plot(records, result.whole(ALIGNMENTS.name), region)
